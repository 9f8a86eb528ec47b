#include "diagnosis/ledger/traced_time.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/lists.hpp"
#include "base/units.hpp"
#include "diagnosis/polling/estimator.hpp"
#include "diagnosis/thresholds.hpp"
#include "stats/trace_reader.hpp"

namespace gpuscope {
namespace {

using evidence::Load;

/// A framework needs 5 to 25 µs to launch a kernel.
constexpr double launch_seconds = 25e-6;
/// The slowest, such as JAX without `jit`, need this long. It counts only where polling saw a thread launching.
constexpr double slowest_launch_seconds = 200e-6;
/// A smaller copy takes the time of its call, whatever memory it comes from.
constexpr double least_staged_bytes = 64 * kibibyte;
/// In one window. Further processes are summed by GPU.
constexpr std::size_t most_lanes_apart = 64;

using LanePart = std::pair<std::string_view, double LaneTime::*>;

constexpr auto lane_parts = std::to_array<LanePart>({{"kernels", &LaneTime::kernels},
                                                     {"device_copies", &LaneTime::kernels},
                                                     {"collectives", &LaneTime::collectives},
                                                     {"copies_in", &LaneTime::uploads},
                                                     {"copies_out", &LaneTime::downloads},
                                                     {"setup", &LaneTime::setup},
                                                     {"gaps", &LaneTime::gaps},
                                                     {"untraced", &LaneTime::untraced}});

/// The copies in one direction that the driver passed through its own buffer.
TracedItem staged_copies(const TraceFigures& sums, const std::string& way) {
    const TracedItem copies = sums.of(TraceKind::copy, way + "_pageable");
    return copies.mean_amount().value_or(0) >= least_staged_bytes ? copies : TracedItem();
}

void add_traced_copies(const TraceFigures& sums, const std::string& way, double seconds, Category plain,
                       Category pageable, Ledger& ledger) {
    const auto seconds_of = [&](const char* memory) { return sums.of(TraceKind::copy, way + memory).totals.seconds; };
    const double paged = sums.of(TraceKind::migration, way).totals.seconds;
    const double all = paged + seconds_of("_pageable") + seconds_of("_pinned") + seconds_of("_managed");
    const double slow = staged_copies(sums, way).totals.seconds;
    const double scale = all > 0 ? seconds / all : 0;
    ledger.add(pageable, slow * scale, Basis::measured);
    ledger.add(Category::paging, paged * scale, Basis::measured);
    ledger.add(plain, seconds - ((slow + paged) * scale), Basis::measured);
}

/// A grid can be large while its blocks are tiny or soon done, so SM counters know better where there are some.
void add_traced_kernels(const Ledger& polled, const Load& load, const TraceFigures& sums, double seconds,
                        Ledger& ledger) {
    const double filled = sums.sum(TraceKind::kernel).totals.filled_seconds;
    const bool small_grids = filled > 0 && filled < evidence::small_fill * sums.seconds("kernels");
    const double seen = polled[Category::small_kernels] + polled[Category::kernels];
    double small = small_grids ? 1 : 0;
    if (!small_grids && evidence::has_counters(load) && seen > 0) {
        small = polled[Category::small_kernels] / std::max(seen, seconds);
    }
    ledger.add(Category::small_kernels, seconds * small, small_grids ? Basis::measured : Basis::sampled);
    ledger.add(Category::kernels, seconds * (1 - small), Basis::measured);
}

/// What polling saw of the host, fitted to the `gaps` seconds that the trace leaves. `busy` is a share of `seconds`.
Ledger explain_gaps(const Ledger& polled, const Load& load, const TraceFigures& sums, double seconds, double busy,
                    double gaps) {
    Ledger idle;
    // A core stages a pageable copy before the copy itself begins. If the copies were pinned, it did something else.
    for (const auto& [way, staging] :
         {std::pair("in", Category::pageable_upload), {"out", Category::pageable_download}}) {
        const double pageable = staged_copies(sums, way).totals.amount;
        const double pinned = sums.of(TraceKind::copy, std::string(way) + "_pinned").totals.amount;
        idle.add(pageable > pinned ? staging : Category::host_code, polled[staging], Basis::sampled);
    }
    for (const CategoryInfo& each : categories) {
        if ((each.use > Use::copying && each.use < Use::unknown) || each.category == Category::video ||
            each.category == Category::unexplained) {
            idle.add(each.category, polled[each.category], polled.basis(each.category));
        }
    }
    // Utilisation counts short gaps as work, so polling has mostly explained too little.
    if (const double more = gaps - idle.total(); more > 0) {
        Ledger shares = evidence::explain_idle(load, busy, gaps / seconds);
        shares.move(Category::prompt, Category::sleep, Basis::inferred);
        shares.move(Category::requests, Category::host_code, Basis::inferred); // These gaps are within bursts.
        shares.add(Category::host_code, shares.take(Use::copying, 1), Basis::sampled);
        idle.add(shares, more / shares.total());
    }
    // What the trace has found to be copies or set-up looked like staging or CPU work to polling.
    idle.take(Use::copying, idle.total() - gaps);
    idle.take(Use::cpu_wait, idle.total() - gaps);
    Ledger fitted;
    fitted.add(idle, idle.total() > 0 ? gaps / idle.total() : 0);
    return fitted;
}

/// Launching runs beside the kernels, so it keeps the GPU waiting only if most of them are over before the next launch.
void find_launches(const TraceFigures& sums, double kernel_seconds, Ledger& ledger) {
    const TracedItem kernels = sums.sum(TraceKind::kernel);
    const double all = kernels.totals.count;
    const double count = kernels.median_seconds().value_or(1) > launch_seconds
                             ? 0
                             : all * std::min(kernel_seconds / std::max(sums.seconds("kernels"), 1e-9), 1.0);
    const double polled = ledger[Category::launches];
    ledger.move(Category::launches, Category::host_code, Basis::sampled);
    const double most = std::max(count * launch_seconds, std::min(polled, all * slowest_launch_seconds));
    const Basis basis =
        2 * polled >= std::min(most, ledger[Use::cpu_wait]) && polled > 0 ? Basis::measured : Basis::sampled;
    ledger.rebook({Category::host_code, Category::unexplained}, Category::launches, most, basis);
}

} // namespace

void LaneTime::add(const LaneTime& other, double weight) {
    is_scaled = is_scaled || other.is_scaled;
    for (double LaneTime::* const part :
         {&LaneTime::kernels, &LaneTime::collectives, &LaneTime::uploads, &LaneTime::downloads, &LaneTime::setup,
          &LaneTime::gaps, &LaneTime::untraced, &LaneTime::waited, &LaneTime::wavering}) {
        this->*part += weight * std::max(other.*part, 0.0); // A late record takes time from earlier sums.
    }
}

std::map<std::string, LaneTime> sum_by_gpu(const TracedTime& traced) {
    std::map<std::string, LaneTime> sums;
    for (const LaneTime& time : traced) {
        sums.try_emplace(time.lane.gpu_uuid, TraceLane{.gpu_uuid = time.lane.gpu_uuid}).first->second.add(time);
    }
    return sums;
}

Result<std::vector<TracedTime>> read_traced_time(Recording& recording, Instant from, Instant to,
                                                 std::span<const TraceWindow> windows) {
    // For each lane, what was traced throughout, and what in short windows.
    std::vector<std::map<TraceLane, std::array<LaneTime, 2>>> sums(windows.size());
    std::multimap<std::optional<std::string_view>, std::size_t> by_step;
    for (std::size_t i = 0; i < windows.size(); ++i) {
        by_step.emplace(windows[i].step, i);
    }
    const auto add = [&](const TraceSum& sum, double LaneTime::* part, std::optional<std::string_view> step) {
        const bool is_work = part != &LaneTime::setup && part != &LaneTime::gaps && part != &LaneTime::untraced;
        for (auto [each, end] = by_step.equal_range(step); each != end; ++each) {
            const TraceWindow& window = windows[each->second];
            const double share = share_between(sum, std::max(from, window.from), std::min(to, window.to));
            if (share <= 0) {
                continue;
            }
            const double room = share * to_seconds(sum.to - sum.from);
            auto& lanes = sums[each->second];
            const bool is_apart = lanes.size() < most_lanes_apart || lanes.contains(sum.lane);
            lanes[is_apart ? sum.lane : TraceLane{.gpu_uuid = sum.lane.gpu_uuid}]
                 [sum.sampled && part != &LaneTime::untraced ? 1 : 0].*
                part += window.has_all_work && is_work && share < 1
                            ? std::clamp(sum.totals.seconds * share_between(sum, from, to), -room, room)
                            : sum.totals.seconds * share;
        }
    };
    return recording
        .read_trace([&](const TraceSum& sum) {
            double LaneTime::* const part =
                sum.kind == TraceKind::budget ? look_up(lane_parts, sum.name).value_or(nullptr) : nullptr;
            if (part != nullptr && std::abs(sum.totals.seconds) < most_counted) {
                add(sum, part, std::nullopt);
                for (const std::string& step : sum.steps) {
                    add(sum, part, step);
                }
            }
        })
        .map([&] {
            std::vector<TracedTime> answers(windows.size());
            for (std::size_t i = 0; i < windows.size(); ++i) {
                for (const auto& [lane, times] : sums[i]) {
                    const auto& [throughout, in_windows] = times;
                    LaneTime& time = answers[i].emplace_back(lane);
                    time.add(throughout);
                    time.is_scaled = in_windows.traced() > 0 && time.untraced > threshold::least_traced_seconds;
                    time.add(in_windows,
                             time.is_scaled ? 1 + (std::exchange(time.untraced, 0) / in_windows.traced()) : 1);
                }
            }
            return answers;
        });
}

Ledger with_traced_time(const Ledger& polled, const Load& load, const LaneTime& time, const TraceFigures& sums) {
    const double coverage = time.traced() / (time.traced() + time.untraced);
    const double seconds = polled.judged() * coverage;
    // Processes that share a GPU take turns, and each counts the others' turns as part of its own kernels.
    const double scale = std::min(seconds / std::max(time.useful() + time.collectives, 1e-9), 1.0);
    const double busy = (time.useful() + time.collectives) * scale;
    const double setup = std::clamp(time.setup, 0.0, std::max(seconds - busy, 0.0));

    Ledger part;
    part.add(polled, coverage);
    Ledger ledger = explain_gaps(part, load, sums, seconds, busy / seconds, std::max(seconds - busy - setup, 0.0));
    find_launches(sums, time.kernels * scale, ledger);
    add_traced_kernels(polled, load, sums, time.kernels * scale, ledger);
    add_traced_copies(sums, "in", time.uploads * scale, Category::upload, Category::pageable_upload, ledger);
    add_traced_copies(sums, "out", time.downloads * scale, Category::download, Category::pageable_download, ledger);
    ledger.add(Category::collective, time.collectives * scale, Basis::measured);
    ledger.add(Category::setup, setup, Basis::measured);
    ledger.limit_basis(time.is_scaled ? Basis::sampled : Basis::measured);
    for (const CategoryInfo& each : categories) {
        ledger.add(each.category, polled[each.category] * (each.use < Use::startup ? 1 - coverage : 1),
                   polled.basis(each.category));
    }
    return ledger;
}

} // namespace gpuscope
