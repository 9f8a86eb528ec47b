#include "host/proc_stat.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include <unistd.h>

#include "base/text.hpp"

namespace gpuscope {

std::optional<ProcStat> parse_proc_stat(std::string_view text) {
    // The name can hold anything, spaces and parentheses too, so it ends at the last ')'.
    const std::size_t open = text.find('(');
    const std::size_t close = text.rfind(')');
    if (close == std::string_view::npos || close < open) {
        return std::nullopt;
    }
    // Numbered as in proc(5); the first after the name is 3.
    std::array<std::string_view, 53> fields;
    std::string_view rest = text.substr(close + 1);
    for (std::size_t i = 3; i < fields.size(); ++i) {
        fields[i] = take_word(rest);
    }
    const auto parent = parse_number<int>(fields[4]);
    const auto user = parse_number<std::uint64_t>(fields[14]);
    const auto system = parse_number<std::uint64_t>(fields[15]);
    const auto start = parse_number<std::uint64_t>(fields[22]);
    const auto resident = parse_number<std::uint64_t>(fields[24]);
    if (!parent || !user || !system || !start || !resident) {
        return std::nullopt;
    }
    const auto count = [&](std::size_t field) { return parse_number<std::uint64_t>(fields[field]).value_or(0); };
    constexpr std::uint64_t fork_no_exec = 0x40;
    constexpr std::uint64_t exiting = 0x4;
    return ProcStat{.name = std::string(text.substr(open + 1, close - open - 1)),
                    .state = fields[3].front(),
                    .parent_pid = *parent,
                    .group = parse_number<int>(fields[5]).value_or(0),
                    .foreground_group = parse_number<int>(fields[8]).value_or(0),
                    .forked_only = (count(9) & fork_no_exec) != 0,
                    .has_reaped = count(11) > 0, // Its page faults.
                    .cpu_ticks = *user + *system,
                    .system_ticks = *system,
                    .reaped_cpu_ticks = count(16) + count(17),
                    .reaped_system_ticks = count(17),
                    .threads = count(20),
                    .start_ticks = *start,
                    .virtual_bytes = count(23),
                    .resident_pages = *resident,
                    .stack_address = count(28),
                    .minor_faults = count(10),
                    .cpu = static_cast<int>(count(39)),
                    .is_exiting = (count(9) & exiting) != 0,
                    .exit_status = parse_number<int>(fields[52]).value_or(0)};
}

std::optional<ProcStat> read_proc_stat(const HostRoot& root, int pid) {
    return parse_proc_stat(PolledFile(root.process(pid, "stat")).read().value_or(""));
}

std::vector<int> numbers_in(const std::string& folder) {
    std::vector<int> numbers;
    for (const std::string& name : list_directory(folder).value_or(std::vector<std::string>())) {
        if (const auto number = parse_number<int>(name)) {
            numbers.push_back(*number);
        }
    }
    std::ranges::sort(numbers);
    return numbers;
}

double percent_per_tick() {
    static const double percent = 100 / static_cast<double>(sysconf(_SC_CLK_TCK));
    return percent;
}

double page_bytes() {
    static const auto bytes = static_cast<double>(sysconf(_SC_PAGESIZE));
    return bytes;
}

Reading resident_bytes(const ProcStat& stat) {
    if (stat.state == 'Z') {
        return Reason::not_visible;
    }
    return static_cast<double>(stat.resident_pages) * page_bytes();
}

Reading io_counter(const tl::expected<std::string_view, int>& io, std::string_view key) {
    if (!io) {
        return io.error() == EACCES || io.error() == EPERM ? Reason::no_permission : Reason::unsupported;
    }
    return number_after(*io, key);
}

} // namespace gpuscope
