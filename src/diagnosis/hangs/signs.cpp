#include "diagnosis/hangs/signs.hpp"

#include <algorithm>
#include <span>

namespace gpuscope::hangs {
namespace {

constexpr Duration shortest_tick = 250ms;
constexpr std::int64_t most_ticks = 1 << 22;
constexpr Duration shortest_pause = 1s;
/// A job that has done less has only set itself up.
constexpr Duration least_work = 750ms;
/// Processes that are being ended print, raise errors and exit for this long at most.
constexpr Duration winding_up = 5s;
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
    if (to < from_ || from > to_) {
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

std::vector<Pause> Signs::pauses(bool ignoring_cpu) const {
    const auto is_observed = [](unsigned signs) { return (signs & observed) != 0; };
    const auto is_still = [&](std::size_t tick) {
        return is_observed(ticks_[tick]) && !shows_progress(ticks_[tick], ignoring_cpu);
    };
    const auto begin = static_cast<std::size_t>(std::ranges::find_if(ticks_, is_observed) - ticks_.begin());
    const auto end =
        static_cast<std::size_t>(ticks_.rend() - std::find_if(ticks_.rbegin(), ticks_.rend(), is_observed));
    std::vector<Pause> found;
    std::vector<Duration> busy_before; // each of them
    Duration busy{};
    Duration worked{};
    Duration longest{};
    bool has_moved = false;
    Instant gpu_worked_at;
    for (std::size_t tick = begin; tick < end;) {
        const std::size_t first = tick;
        while (tick < end && is_still(tick)) {
            ++tick;
        }
        if (tick == first) {
            busy += tick_;
            has_moved = has_moved || (ticks_[tick] & own_work) != 0;
            worked += shows_work(ticks_[tick]) ? tick_ : 0s;
            gpu_worked_at =
                (ticks_[tick] & gpu_works) != 0 && (ticks_[tick] & awaits_gpu) != 0 ? start_of(tick) : gpu_worked_at;
            ++tick;
        } else if (const Duration length = start_of(tick) - start_of(first); length >= shortest_pause) {
            const bool lasts = tick == end && to_ - start_of(tick) <= winding_up;
            const bool is_first = found.empty() && !has_moved && start_of(first) - from_ <= settling;
            found.push_back({start_of(first), start_of(tick), longest, worked >= least_work, is_first, false, lasts,
                             usual_signs(first, tick)});
            busy_before.push_back(busy);
            longest = worked >= least_work ? std::max(longest, length) : longest;
        }
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
        found[i].is_last = busy - busy_before[i] <= winding_up && gpu_worked_at < found[i].to + shortest_pause;
    }
    return found;
}

} // namespace gpuscope::hangs
