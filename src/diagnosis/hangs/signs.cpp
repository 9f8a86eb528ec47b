#include "diagnosis/hangs/signs.hpp"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

namespace gpuscope::hangs {
namespace {

constexpr Duration shortest_tick = 250ms;
constexpr std::int64_t most_ticks = 1 << 22;
constexpr Duration shortest_pause = 1s;
/// A job that has done less has only set itself up.
constexpr Duration least_work = 750ms;
constexpr Duration longest_blip = 2s;
constexpr Duration quiet_before_blip = 8s;
/// Before the end of a recording.
constexpr Duration latest_reading = 5s;
/// The first readings of a job that is already running take this long to agree.
constexpr Duration settling = 2s;

bool shows_progress(unsigned signs, bool ignoring_cpu) {
    const auto has = [&](Sign sign) { return (signs & sign) != 0; };
    if (has(advances) || (has(gpu_works) && (has(awaits_gpu) || !has(seen)))) {
        return true;
    }
    // Beside a kernel that spins, a busy core is most likely a thread that waits for it.
    const bool may_spin = has(runs_in_place) || (has(cpu_busy) && !has(seen));
    return !ignoring_cpu && (has(computes) || (may_spin && !has(gpu_spins)) || (has(child_busy) && has(awaits_child)) ||
                             (has(library_busy) && has(awaits_library)));
}

bool shows_work(unsigned signs) {
    return (signs & (own_work | gpu_works)) != 0 || ((signs & seen) == 0 && (signs & occupies) != 0);
}

} // namespace

Signs::Signs(Instant from, Instant to)
    : from_(from), to_(std::max(from, to)), tick_(std::max(shortest_tick, (to_ - from_) / most_ticks)),
      ticks_(static_cast<std::size_t>((to_ - from_) / tick_) + 1) {}

void Signs::add(unsigned signs, Instant from, Instant to) {
    if (signs == 0 || to < from_ || from > to_) {
        return;
    }
    const auto last = (std::max(from, std::min(to, to_) - 1us) - from_) / tick_;
    for (auto tick = (std::max(from, from_) - from_) / tick_; tick <= last; ++tick) {
        ticks_[static_cast<std::size_t>(tick)] |= static_cast<std::uint16_t>(signs);
    }
}

Instant Signs::start_of(std::size_t tick) const {
    return std::min(from_ + (static_cast<std::int64_t>(tick) * tick_), to_);
}

unsigned Signs::usual_signs(std::size_t first, std::size_t end) const {
    const auto ticks = std::span(ticks_).subspan(first, end - first);
    unsigned usual = 0;
    for (const Sign sign : {serves, occupies, gpu_spins, cpu_busy}) {
        const auto count = std::ranges::count_if(ticks, [&](unsigned signs) { return (signs & sign) != 0; });
        usual |= 2 * count > std::ssize(ticks) ? sign : 0U;
    }
    return usual;
}

/// A logger's upload or one odd reading of a GPU does not end a long pause.
bool Signs::is_blip(const Run& before, std::size_t end) const {
    if (start_of(before.end) - start_of(before.first) < quiet_before_blip ||
        start_of(end) - start_of(before.end) > longest_blip) {
        return false;
    }
    const bool spun = (ticks_[before.end - 1] & gpu_spins) != 0;
    return std::ranges::none_of(std::span(ticks_).subspan(before.end, end - before.end), [&](unsigned signs) {
        return (signs & own_work) != 0 || (signs & observed) == 0 ||
               ((signs & (gpu_works | seen)) == gpu_works && !spun);
    });
}

std::vector<Signs::Run> Signs::still_runs(bool ignoring_cpu, std::size_t end) const {
    std::vector<Run> runs;
    for (std::size_t tick = 0; tick <= end; ++tick) {
        if (tick < end && ((ticks_[tick] & observed) == 0 || shows_progress(ticks_[tick], ignoring_cpu))) {
            continue;
        }
        if (runs.empty() || (runs.back().end < tick && !is_blip(runs.back(), tick))) {
            runs.push_back({tick});
        }
        runs.back().end = std::min(tick + 1, end);
    }
    std::erase_if(runs, [&](const Run& run) { return start_of(run.end) - start_of(run.first) < shortest_pause; });
    return runs;
}

std::vector<Pause> Signs::pauses(bool ignoring_cpu) const {
    const auto last =
        std::ranges::find_if(ticks_ | std::views::reverse, [](unsigned signs) { return (signs & observed) != 0; });
    const auto end = static_cast<std::size_t>(ticks_.rend() - last);
    const auto work_in = [&](std::size_t from, std::size_t to) {
        return tick_ * std::ranges::count_if(std::span(ticks_).subspan(from, to - from), [&](unsigned signs) {
                   return shows_progress(signs, ignoring_cpu) && shows_work(signs);
               });
    };
    std::vector<Pause> found;
    Duration worked{};
    Duration longest{};
    std::size_t done = 0;
    for (const Run& run : still_runs(ignoring_cpu, end)) {
        worked += work_in(std::exchange(done, run.end), run.first);
        const bool is_first = start_of(run.first) - from_ <= settling &&
                              std::ranges::none_of(std::span(ticks_).first(run.first),
                                                   [](unsigned signs) { return (signs & own_work) != 0; });
        found.push_back({.from = start_of(run.first),
                         .to = start_of(run.end),
                         .longest_before = longest,
                         .work_after = -worked,
                         .follows_work = worked >= least_work,
                         .is_from_the_start = is_first,
                         .lasts = run.end == end && to_ - start_of(end) <= latest_reading,
                         .usual = usual_signs(run.first, run.end)});
        longest = worked >= least_work ? std::max(longest, found.back().length()) : longest;
    }
    worked += work_in(done, end);
    for (Pause& pause : found) {
        pause.work_after += worked;
    }
    return found;
}

} // namespace gpuscope::hangs
