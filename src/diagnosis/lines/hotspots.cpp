#include "diagnosis/lines/hotspots.hpp"

#include <algorithm>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/lines/naming.hpp"
#include "diagnosis/lines/overlap.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::lines {
namespace {

constexpr std::size_t most_hotspots = 10;
/// Of the time. The readings of the GPU and the samples can disagree by this much.
constexpr double least_share = 0.04;
/// That is about five samples.
constexpr double least_sampled_seconds = 0.06;

using LineKey = std::tuple<std::string_view, int, std::string_view>;

/// A comprehension or a lambda is a function of its own, on the same line.
LineKey line_key(const Frame& frame) {
    return {frame.file, frame.line, frame.line > 0 ? std::string_view() : frame.function};
}

/// The key that has the greatest sum.
template <class Items, class KeyOf> auto heaviest(const Items& items, KeyOf key_of) {
    std::map<std::decay_t<std::invoke_result_t<KeyOf&, typename Items::const_reference>>, double> sums;
    for (const auto& item : items) {
        sums[std::invoke(key_of, item)] += item.seconds;
    }
    return *std::ranges::max_element(sums, {}, [](const auto& each) { return each.second; });
}

/// Seconds of the GPU that fall on one stack.
struct Cost {
    Site site;
    std::uint32_t thread = 0;
    std::size_t lane = 0;
    Category category = Category::host_code;
    Basis basis = Basis::sampled;
    ThreadState state = ThreadState::unknown;
    double seconds = 0;
    bool under_loader = false;
    bool is_traced = false;
    bool is_early = false;
};

/// Where the stack does not show why the GPU was idle, it is for the reason that the ledger has most of.
Category likeliest_category(const Charge& charge, const Ledger& ledger) {
    using enum Category;
    const auto largest = [&](std::initializer_list<Category> all) {
        return std::ranges::max(all, {}, [&](Category each) { return ledger[each]; });
    };
    if (charge.role == Role::download || charge.role == Role::upload) {
        const Category copies =
            charge.role == Role::download ? largest({download, pageable_download}) : largest({upload, pageable_upload});
        if (2 * ledger[copies] >= std::min(charge.lost_seconds, ledger[Use::cpu_wait]) && ledger[copies] > 0) {
            return copies;
        }
    }
    if (charge.state == ThreadState::queued) {
        return largest({cores_taken, own_cores});
    }
    return charge.role == Role::host ? largest({host_code, workers, own_cores, sleep, storage})
           : is_on_cpu(charge.state) ? largest({host_code, launches, setup, own_cores})
                                     : largest({host_code, launches, setup, own_cores, sleep});
}

/// Unknown where it would mislead. A GPU library may wait for a thread of its own, as PyTorch does in the backward
/// pass. An event loop waits on a pipe of its own, also for a timer.
ThreadState telling_state(const StackTable& table, const Charge& charge) {
    const bool is_handed_on = charge.state == ThreadState::lock && touches_gpu(charge.role);
    const bool is_event_loop = charge.state == ThreadState::pipe && charge.worker_stack == 0 &&
                               passes_through(site_of(table, charge.stack).below, "asyncio");
    return is_handed_on || is_event_loop ? ThreadState::unknown : charge.state;
}

void add_sampled_costs(const Blame& blame, const Assessment& assessment, std::vector<Cost>& costs) {
    const Ledger& ledger = assessment.ledger;
    std::map<std::pair<StackId, StackId>, Stay> by_stack;
    std::vector<double> lost(blame.lanes);
    for (const Charge& charge : blame.charges) {
        if (blame.counts(charge, ledger)) {
            Stay& stay = by_stack[{charge.stack, charge.worker_stack}];
            stay.seconds += charge.seconds;
            stay.lost_seconds += charge.lost_seconds;
            lost[charge.lane] += charge.lost_seconds;
        }
    }
    // Code that mostly ran beside a busy GPU is not to blame for a small rest, which is the error of the readings.
    const auto is_excused = [&](const Charge& charge) {
        const Stay& stay = by_stack[{charge.stack, charge.worker_stack}];
        const bool is_small = stay.lost_seconds < threshold::notable_wait * ledger.judged();
        return 2 * stay.lost_seconds <= stay.seconds &&
               (assessment.verdict <= Verdict::underfilled || (charge.role <= Role::download && is_small));
    };
    const double most = ledger.judged() - ledger[Use::working];
    for (const Charge& charge : blame.charges) {
        if (!blame.counts(charge, ledger) || (charge.role == Role::peer && blame.lanes > 1) || is_excused(charge) ||
            charge.lost_seconds <= 0) {
            continue;
        }
        const double scale = blame.lanes == 1 ? std::min(most / lost[charge.lane], 1.0) : 1;
        costs.push_back({site_of(*blame.table, charge.stack, charge.worker_stack), charge.thread, charge.lane,
                         charge.category.value_or(likeliest_category(charge, ledger)), Basis::sampled,
                         telling_state(*blame.table, charge), scale * charge.lost_seconds,
                         passes_through(blame.table->frames_of(charge.stack), "torch.utils.data"), false,
                         charge.is_early});
    }
}

/// Shares out the ledger's traced seconds among the calls that made them.
void add_traced_costs(const Blame& blame, const Assessment& assessment, std::vector<Cost>& costs) {
    using enum Category;
    const Ledger& ledger = assessment.ledger;
    const auto share_out = [&](Category category, double seconds, TraceKind kind, std::string_view names,
                               double CallSum::* weight) {
        const auto weight_of = [&](const CallSum& sum) {
            return sum.kind == kind && (names.empty() || is_one_of(sum.name, names)) ? sum.*weight : 0;
        };
        double all = 0;
        for (const CallSum& sum : blame.calls) {
            all += weight_of(sum);
        }
        for (const CallSum& sum : blame.calls) {
            if (weight_of(sum) > 0 && seconds > 0) {
                costs.push_back({site_of(*blame.table, sum.stack), sum.thread, 0, category, ledger.basis(category),
                                 ThreadState::unknown, seconds * weight_of(sum) / all, false, true});
            }
        }
    };
    for (const auto& [category, names] : {std::pair(upload, "in_pinned in_managed"),
                                          {pageable_upload, "in_pageable"},
                                          {download, "out_pinned out_managed"},
                                          {pageable_download, "out_pageable"}}) {
        share_out(category, ledger[category], TraceKind::copy, names, &CallSum::seconds);
    }
    share_out(setup, ledger[setup], TraceKind::setup, "", &CallSum::seconds);
    share_out(collective, ledger[collective], TraceKind::collective, "", &CallSum::seconds);
    if (blame.charges.empty()) {
        share_out(launches, ledger[launches], TraceKind::kernel, "", &CallSum::count);
    }
    if (assessment.verdict <= Verdict::underfilled) {
        share_out(assessment.category, ledger[Use::working], TraceKind::kernel, "", &CallSum::seconds);
    }
}

/// The own lines under which a framework runs the loop, as under `trainer.fit()`: they have most of the time, and most
/// of the calls to the GPU. A line that calls the GPU's library itself is only a long line.
std::set<LineKey> lines_that_run_the_loop(const Blame& blame) {
    std::map<LineKey, std::pair<double, double>> under;
    std::pair<double, double> all;
    for (const Charge& charge : blame.charges) {
        const double seconds = charge.is_set_aside ? 0 : charge.seconds;
        const auto add = [&](std::pair<double, double>& sums) {
            sums = {sums.first + seconds, sums.second + (touches_gpu(charge.role) ? seconds : 0)};
        };
        add(all);
        const std::vector<const Frame*> frames = blame.table->frames_of(charge.stack);
        for (std::size_t i = 0; i + 1 < frames.size(); ++i) {
            if (frames[i]->is_own() && !frames[i + 1]->is_own() && !is_in_gpu_library(*frames[i + 1])) {
                add(under[line_key(*frames[i])]);
            }
        }
    }
    std::set<LineKey> found;
    for (const auto& [line, sums] : under) {
        if (2 * sums.first > all.first && 2 * sums.second > all.second) {
            found.insert(line);
        }
    }
    return found;
}

/// The calls below a line, for as long as one of them has most of the time.
std::vector<const Frame*> main_path(std::vector<Cost> costs, double seconds) {
    std::vector<const Frame*> path;
    for (std::size_t depth = 0;; ++depth) {
        const auto function_at = [&](const Cost& cost) {
            const Frame* const frame = cost.site.below[depth];
            return std::pair<std::string_view, std::string_view>(frame->file, frame->function);
        };
        std::erase_if(costs, [&](const Cost& cost) { return cost.site.below.size() <= depth; });
        if (costs.empty() || 2 * heaviest(costs, function_at).second < seconds) {
            return path;
        }
        const auto function = heaviest(costs, function_at).first;
        std::erase_if(costs, [&](const Cost& cost) { return function_at(cost) != function; });
        path.push_back(heaviest(costs, [&](const Cost& cost) { return cost.site.below[depth]; }).first);
    }
}

/// The job waits for its slowest rank, so a line costs what it costs there. A trace and samples see the same time.
Hotspot hotspot_of(const StackTable& table, std::vector<Cost> costs, const std::string& telling) {
    const auto source = [](const Cost& cost) { return std::pair(cost.lane, cost.is_traced); };
    const auto most = heaviest(costs, source);
    std::erase_if(costs, [&](const Cost& cost) { return source(cost) != most.first; });
    const std::vector<const Frame*> path = main_path(costs, most.second);
    const SampledThread& thread = table.threads[heaviest(costs, &Cost::thread).first];
    const Frame* const awaited = heaviest(costs, [](const Cost& cost) { return cost.site.awaited_at; }).first;
    const Frame& place = *heaviest(costs, [](const Cost& cost) { return place_of(cost.site); }).first;
    const std::string function = telling.empty() ? public_name(called_function(path)) : telling;
    return {.place = place,
            .inside = transformed(path, [](const Frame* frame) { return *frame; }),
            .library_function = function == place.function ? "" : function,
            .seconds = most.second,
            .category = heaviest(costs, &Cost::category).first,
            .basis = heaviest(costs, &Cost::basis).first,
            .state = heaviest(costs, &Cost::state).first,
            .pid = thread.pid,
            .rank = thread.rank,
            .awaited_at = awaited != nullptr ? std::optional(*awaited) : std::nullopt,
            .is_in_loader = heaviest(costs, &Cost::under_loader).first};
}

std::optional<Frame> heaviest_line(const std::vector<Cost>& costs) {
    std::vector<Cost> placed = costs;
    std::erase_if(placed, [](const Cost& cost) { return cost.site.own == nullptr; });
    if (placed.empty()) {
        return std::nullopt;
    }
    const auto line = [](const Cost& cost) { return line_key(*cost.site.own); };
    return *std::ranges::find(placed, heaviest(placed, line).first, line)->site.own;
}

} // namespace

std::vector<Hotspot> find_hotspots(const Blame& blame, const Assessment& assessment) {
    std::vector<Cost> costs;
    add_sampled_costs(blame, assessment, costs);
    add_traced_costs(blame, assessment, costs);
    const std::set<LineKey> loops = lines_that_run_the_loop(blame);
    std::map<std::pair<LineKey, std::string>, std::vector<Cost>> by_line;
    for (Cost& cost : costs) {
        if (const Frame* const place = place_of(cost.site)) {
            const bool is_loop = cost.site.own == nullptr || loops.contains(line_key(*place));
            by_line[{line_key(*place), is_loop ? public_name(telling_function(cost.site.below)) : ""}].push_back(
                std::move(cost));
        }
    }
    // In a healthy job, neither a small cost nor that of warming up is worth a word.
    const double share = is_healthy(assessment.verdict) ? threshold::notable_cost : least_share;
    std::vector<Hotspot> hotspots;
    for (auto& [key, own] : by_line) {
        if (is_healthy(assessment.verdict) && std::ranges::all_of(own, &Cost::is_early)) {
            continue;
        }
        Hotspot hotspot = hotspot_of(*blame.table, std::move(own), key.second);
        if (hotspot.seconds >= std::max(share * assessment.ledger.judged(), least_sampled_seconds)) {
            hotspots.push_back(std::move(hotspot));
        }
    }
    std::ranges::stable_sort(hotspots, std::greater(), &Hotspot::seconds);
    hotspots.resize(std::min(hotspots.size(), most_hotspots));
    return hotspots;
}

std::optional<Frame> line_of_calls(const Blame& blame, TraceKind kind, std::string_view names) {
    std::vector<Cost> costs;
    for (const CallSum& sum : blame.calls) {
        if (sum.kind == kind && (names.empty() || is_one_of(sum.name, names))) {
            costs.push_back({.site = site_of(*blame.table, sum.stack), .seconds = sum.seconds});
        }
    }
    return heaviest_line(costs);
}

std::optional<Frame> line_of_samples(const Blame& blame, std::initializer_list<Role> roles) {
    std::vector<Cost> costs;
    for (const Charge& charge : blame.charges) {
        if (!charge.is_set_aside && std::ranges::count(roles, charge.role) > 0) {
            costs.push_back(
                {.site = site_of(*blame.table, charge.stack, charge.worker_stack), .seconds = charge.seconds});
        }
    }
    return heaviest_line(costs);
}

} // namespace gpuscope::lines
