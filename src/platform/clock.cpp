#include "platform/clock.hpp"

#include <ctime>

#include "base/text.hpp"

namespace gpuscope {
namespace {

Duration read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec / 1000);
}

std::string time_of_day(const std::tm& parts) {
    return formatted("{:02}:{:02}:{:02}", parts.tm_hour, parts.tm_min, parts.tm_sec);
}

} // namespace

Instant now() {
    return Instant(read_clock(CLOCK_BOOTTIME));
}

Anchor anchor_now() {
    return {.instant = now(), .unix_time = read_clock(CLOCK_REALTIME)};
}

Duration cpu_time(int pid) {
    clockid_t clock{};
    return clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : Duration();
}

Duration thread_cpu_time() {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

std::string utc_text(Duration unix_time) {
    const std::time_t seconds = unix_time / 1s;
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    return formatted("{}-{:02}-{:02}T{}.{:03}Z", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                     time_of_day(parts), unix_time % 1s / 1ms);
}

std::string local_time_text(Duration unix_time) {
    const std::time_t seconds = unix_time / 1s;
    std::tm parts{};
    localtime_r(&seconds, &parts);
    return time_of_day(parts);
}

} // namespace gpuscope
