#include "stacks/waiting/last_run.hpp"

#include <sched.h>

#include "base/text.hpp"
#include "platform/clock.hpp"

namespace gpuscope::stacks {
namespace {

/// The clocks drift apart by a percent at most.
constexpr Duration oldest_offset = 10s;

std::optional<Duration> scheduler_time(const std::string& sched_file) {
    const std::string text = read_value(sched_file);
    std::string_view value = value_of(text, "se.exec_start").value_or("");
    take_until(value, ':');
    const double milliseconds = parse_number<double>(trim(value)).value_or(0);
    return milliseconds > 0 ? std::optional(from_seconds(milliseconds / 1000)) : std::nullopt;
}

std::optional<Duration> clock_behind(int cpu) {
    cpu_set_t allowed{};
    cpu_set_t only{};
    CPU_SET(static_cast<std::size_t>(cpu), &only);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || sched_setaffinity(0, sizeof only, &only) != 0) {
        return std::nullopt;
    }
    thread_cpu_time(); // That brings the scheduler's note up to date.
    const Instant time = now();
    const auto theirs = scheduler_time("/proc/thread-self/sched");
    sched_setaffinity(0, sizeof allowed, &allowed);
    return theirs ? std::optional(time.time_since_epoch() - *theirs) : std::nullopt;
}

} // namespace

std::optional<Instant> LastRunClock::last_run(const HostRoot& root, int pid, int tid, int cpu) {
    const auto ran = scheduler_time(root.process(pid, formatted("task/{}/sched", tid)));
    Offset& offset = offsets_[cpu];
    if (ran && now() - offset.measured_at >= oldest_offset) {
        offset = {now(), clock_behind(cpu)};
    }
    return ran && offset.behind ? std::optional(std::min(Instant(*ran + *offset.behind), now())) : std::nullopt;
}

} // namespace gpuscope::stacks
