#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/reading.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// The fields of /proc/PID/stat that we use.
struct ProcStat {
    std::string name;
    char state = 'R';
    int parent_pid = 0;
    int group = 0;
    int foreground_group = 0;    ///< of its controlling terminal
    bool forked_only = false;    ///< it has not run a program of its own
    bool has_reaped = false;     ///< any child
    std::uint64_t cpu_ticks = 0; ///< user and system
    std::uint64_t system_ticks = 0;
    std::uint64_t reaped_cpu_ticks = 0; ///< of its children that have ended, and theirs
    std::uint64_t reaped_system_ticks = 0;
    std::uint64_t threads = 0;
    std::uint64_t start_ticks = 0;
    std::uint64_t virtual_bytes = 0;
    std::uint64_t resident_pages = 0;
    std::uint64_t stack_address = 0; ///< a new one with each program that it runs
    std::uint64_t minor_faults = 0;
    int cpu = 0; ///< on which it last ran
    bool is_exiting = false;
    int exit_status = 0; ///< as `wait` gives it; of a stopped process, the signal that stopped it
};

std::optional<ProcStat> parse_proc_stat(std::string_view text);
std::optional<ProcStat> read_proc_stat(const HostRoot& root, int pid);
/// The numbers among the names in a folder of /proc, in order.
std::vector<int> numbers_in(const std::string& folder);

/// What a rate of one tick a second is, where 100 is one core.
double percent_per_tick();
/// The size of a page of memory.
double page_bytes();
/// Unknown once the first thread has left, since the kernel then gives 0 while the others work on.
Reading resident_bytes(const ProcStat& stat);

/// A counter of /proc/PID/io, such as "rchar:", from what reading that file gave.
Reading io_counter(const tl::expected<std::string_view, int>& io, std::string_view key);

} // namespace gpuscope
