#pragma once

// Every metric is one row here. The rows drive the plausibility checks, the history, JSON, the
// properties page and docs/metrics.md. Names are a contract: add rows, never rename one.

#include <array>
#include <cstdint>
#include <string_view>

#include "base/units.hpp"

namespace gpuscope {

enum class Unit : std::uint8_t {
    percent,
    bytes,
    bytes_per_second,
    celsius,
    watts,
    joules,
    megahertz,
    seconds,
    count,
    clock_reasons,
};

/// How a metric behaves over time, and so how several readings fold into one.
enum class Kind : std::uint8_t {
    gauge,   ///< the time-weighted mean
    level,   ///< the peak: an average would hide the moment that matters
    counter, ///< the last
    state,   ///< the last
};

struct MetricInfo {
    std::string_view name;
    std::string_view label;
    Unit unit = Unit::count;
    Kind kind = Kind::gauge;
    double max = 0; ///< A reading outside min..max is dropped as implausible, never clamped.
    std::string_view help;
    double min = 0;
};

inline constexpr double most_counted = 0x1p53;

// clang-format off
inline constexpr auto gpu_metrics = std::to_array<MetricInfo>({
    {"utilization_percent", "Utilisation", Unit::percent, Kind::gauge, 100,
     "Share of the time in which any kernel or copy ran. One thread is enough for 100%."},
    {"sm_active_percent", "SM activity", Unit::percent, Kind::gauge, 100,
     "Share of the multiprocessors that had work: how much of the chip is used. Needs GPM."},
    {"sm_occupancy_percent", "SM occupancy", Unit::percent, Kind::gauge, 100,
     "Resident warps as a share of the most that the chip holds. Needs GPM."},
    {"tensor_active_percent", "Tensor cores", Unit::percent, Kind::gauge, 100,
     "Share of the time in which the tensor cores worked. Needs GPM."},
    {"fp64_active_percent", "FP64", Unit::percent, Kind::gauge, 100,
     "Activity of the double-precision units, tensor cores apart. Needs GPM."},
    {"fp32_active_percent", "FP32", Unit::percent, Kind::gauge, 100,
     "Activity of the single-precision units, tensor cores apart. Needs GPM."},
    {"fp16_active_percent", "FP16", Unit::percent, Kind::gauge, 100,
     "Activity of the half-precision units, tensor cores apart. Needs GPM."},
    {"dram_active_percent", "Memory bandwidth", Unit::percent, Kind::gauge, 100,
     "Memory traffic as a share of the peak bandwidth. Needs GPM."},
    {"memory_utilization_percent", "Memory busy", Unit::percent, Kind::gauge, 100,
     "Share of the time in which memory was read or written. It says nothing of how full it is."},
    {"memory_used_bytes", "Memory used", Unit::bytes, Kind::level, most_bytes,
     "Allocated memory, as nvidia-smi shows it. On a driver that cannot tell the reserved part, that is included."},
    {"memory_free_bytes", "Memory free", Unit::bytes, Kind::gauge, most_bytes,
     "Memory that can still be allocated."},
    {"memory_reserved_bytes", "Memory reserved", Unit::bytes, Kind::level, most_bytes,
     "Memory that the driver and firmware keep for themselves."},
    {"memory_total_bytes", "Memory total", Unit::bytes, Kind::state, most_bytes,
     "Used, free and reserved memory together."},
    {"memory_unattributed_bytes", "Unattributed", Unit::bytes, Kind::level, most_bytes,
     "Used memory that no listed process accounts for: the least of the last three readings."},
    {"slice_memory_used_bytes", "Slices' memory used", Unit::bytes, Kind::level, most_bytes,
     "Under MIG, the allocated memory of the slices that this user can see."},
    {"slice_memory_total_bytes", "Slices' memory total", Unit::bytes, Kind::state, most_bytes,
     "Under MIG, the size of those slices together."},
    {"slice_sm_active_percent", "Slices' SM activity", Unit::percent, Kind::gauge, 100,
     "Under MIG, the SM activity of those slices together. Needs GPM."},
    {.name = "temperature_celsius", .label = "Temperature", .unit = Unit::celsius, .kind = Kind::gauge, .max = 150,
     .help = "Temperature of the chip.", .min = -60},
    {"memory_temperature_celsius", "Memory temperature", Unit::celsius, Kind::gauge, 150,
     "Temperature of the memory, on cards with HBM. It can hold the clocks down while the chip is cool."},
    {"fan_percent", "Fan", Unit::percent, Kind::gauge, 200,
     "Intended fan speed. It can pass 100%."},
    {"power_watts", "Power", Unit::watts, Kind::gauge, 5000,
     "Board power: a one-second mean on recent cards, an instant's on the A100 and older ones."},
    {"power_limit_watts", "Power limit", Unit::watts, Kind::state, 5000,
     "The limit that the driver enforces."},
    {"energy_joules", "Energy", Unit::joules, Kind::counter, most_counted,
     "Energy since gpuscope began to watch: from the card's counter, or estimated from power."},
    {"energy_counter_joules", "Energy counter", Unit::joules, Kind::counter, most_counted,
     "The card's own count since the driver was loaded. On a GH200 it covers the CPU and its memory too."},
    {"sm_clock_mhz", "SM clock", Unit::megahertz, Kind::gauge, 10000,
     "Clock of the multiprocessors."},
    {"memory_clock_mhz", "Memory clock", Unit::megahertz, Kind::gauge, 50000,
     "Clock of the memory."},
    {"clock_reasons_mask", "Clock held by", Unit::clock_reasons, Kind::state, most_counted,
     "What holds the clocks down, as NVML's bits. The power cap is normal under heavy load."},
    {"performance_state", "P-state", Unit::count, Kind::state, 15,
     "Performance state, from 0 (fastest) to 15."},
    {"pcie_rx_bytes_per_second", "PCIe to GPU", Unit::bytes_per_second, Kind::gauge, 1e12,
     "PCIe traffic into the GPU. Without GPM it is a 20 ms spot check."},
    {"pcie_tx_bytes_per_second", "PCIe from GPU", Unit::bytes_per_second, Kind::gauge, 1e12,
     "PCIe traffic out of the GPU. Without GPM it is a 20 ms spot check."},
    {.name = "pcie_generation", .label = "PCIe generation", .unit = Unit::count, .kind = Kind::state, .max = 10,
     .help = "The link's present generation. An idle card lowers it to save power.", .min = 1},
    {.name = "pcie_width_lanes", .label = "PCIe lanes", .unit = Unit::count, .kind = Kind::state, .max = 32,
     .help = "The link's present width.", .min = 1},
    {"pcie_replays", "PCIe replays", Unit::count, Kind::counter, most_counted,
     "Packets that the link had to send again. A count that keeps rising points to a bad slot, riser or cable."},
    {"nvlink_rx_bytes_per_second", "NVLink to GPU", Unit::bytes_per_second, Kind::gauge, 1e13,
     "NVLink traffic into the GPU, over all links."},
    {"nvlink_tx_bytes_per_second", "NVLink from GPU", Unit::bytes_per_second, Kind::gauge, 1e13,
     "NVLink traffic out of the GPU, over all links."},
    {"encoder_percent", "Encoder", Unit::percent, Kind::gauge, 100,
     "Utilisation of the video encoder."},
    {"decoder_percent", "Decoder", Unit::percent, Kind::gauge, 100,
     "Utilisation of the video decoder."},
    {"ecc_corrected_errors", "ECC corrected", Unit::count, Kind::counter, most_counted,
     "Memory errors corrected since the driver was loaded."},
    {"ecc_uncorrected_errors", "ECC uncorrected", Unit::count, Kind::counter, most_counted,
     "Memory errors that could not be corrected, since the driver was loaded."},
    {"recovery_action", "Recovery action", Unit::count, Kind::state, 15,
     "What the driver says that the GPU needs: 0 nothing, 1 a reset, 2 a reboot, 3 no traffic with other GPUs, 4 to be drained and reset, 5 a recovery of IMEX, 6 a reset of its bus, 7 a reboot."},
    {"fabric_state", "NVLink fabric", Unit::count, Kind::state, 2,
     "On a machine with NVSwitch: 0 if the GPU has joined the fabric, 1 if it has not yet, 2 after an error."},
    {"unlicensed", "Unlicensed", Unit::count, Kind::state, 1,
     "Of a virtual GPU: 1 if it has no licence, else 0."},
    {"confidential_not_ready", "Not set ready", Unit::count, Kind::state, 1,
     "In confidential computing mode: 1 until the GPU is set ready to take work, else 0."},
});

inline constexpr auto process_metrics = std::to_array<MetricInfo>({
    {"memory_bytes", "GPU memory", Unit::bytes, Kind::level, most_bytes,
     "The process's memory on this GPU. The driver leaves managed (unified) memory out."},
    {"utilization_percent", "GPU utilisation", Unit::percent, Kind::gauge, 100,
     "Share of the last two to five seconds in which the GPU ran this process's kernels."},
    {"cpu_percent", "CPU", Unit::percent, Kind::gauge, 1e6,
     "CPU time of all its threads; 100 is one core."},
    {"host_memory_bytes", "Host memory", Unit::bytes, Kind::level, most_bytes,
     "Its resident set."},
    {"read_bytes_per_second", "Reading", Unit::bytes_per_second, Kind::gauge, 1e13,
     "What it and its reaped children read by system calls, from the cache too. Known for your own processes."},
    {"write_bytes_per_second", "Writing", Unit::bytes_per_second, Kind::gauge, 1e13,
     "What it and its reaped children write by system calls. Known for your own processes."},
    {"elapsed_seconds", "Elapsed", Unit::seconds, Kind::counter, 1e10,
     "Time since it started."},
    {"managed_mapped_bytes", "Managed mappings", Unit::bytes, Kind::level, most_bytes,
     "What it has mapped from /dev/nvidia-uvm: the most managed memory that it can have on all GPUs together."},
    {"children_cpu_percent", "Children's CPU", Unit::percent, Kind::gauge, 1e6,
     "CPU time of its child processes, such as a data loader's workers. Read only while its GPU waits."},
    {"blocked_processes", "Blocked", Unit::count, Kind::gauge, 1e7,
     "How many of it and those children are in uninterruptible sleep, mostly for storage. A spot check."},
});

inline constexpr auto host_metrics = std::to_array<MetricInfo>({
    {"cpu_percent", "CPU", Unit::percent, Kind::gauge, 100,
     "Busy share of all cores together."},
    {"memory_used_bytes", "Memory used", Unit::bytes, Kind::level, most_bytes,
     "Memory that is not available to new programs."},
    {"memory_total_bytes", "Memory total", Unit::bytes, Kind::state, most_bytes,
     "The machine's memory."},
    {"disk_read_bytes_per_second", "Disk read", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Reads from local disks, each counted once."},
    {"disk_write_bytes_per_second", "Disk write", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Writes to local disks, each counted once."},
    {"network_rx_bytes_per_second", "Network in", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Bytes received by the network interfaces. RDMA bypasses this count."},
    {"network_tx_bytes_per_second", "Network out", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Bytes sent by the network interfaces. RDMA bypasses this count."},
    {"cpu_pressure_percent", "CPU pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task waited for a core. Needs the kernel's pressure stall information."},
    {"io_pressure_percent", "I/O pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task waited for storage."},
    {"memory_pressure_percent", "Memory pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task waited for memory to be freed or swapped in."},
});

inline constexpr auto job_metrics = std::to_array<MetricInfo>({
    {"cpu_percent", "CPU", Unit::percent, Kind::gauge, 1e6,
     "CPU time of all its processes, however short they lived; 100 is one core."},
    {"system_cpu_percent", "CPU in the kernel", Unit::percent, Kind::gauge, 1e6,
     "The part of that which was spent in the kernel."},
    {"host_memory_bytes", "Host memory", Unit::bytes, Kind::level, most_bytes,
     "The memory that its processes have resident. A page that several of them share counts once."},
    {"read_bytes_per_second", "Reading", Unit::bytes_per_second, Kind::gauge, 1e13,
     "What it reads through system calls, from the cache, pipes and network file systems too."},
    {"write_bytes_per_second", "Writing", Unit::bytes_per_second, Kind::gauge, 1e13,
     "What it writes through system calls."},
    {"disk_read_bytes_per_second", "Disk read", Unit::bytes_per_second, Kind::gauge, 1e13,
     "What it makes the kernel fetch from storage, for mapped files too."},
    {"disk_write_bytes_per_second", "Disk write", Unit::bytes_per_second, Kind::gauge, 1e13,
     "What it makes the kernel send to storage."},
    {"process_count", "Processes", Unit::count, Kind::level, 1e7,
     "Its living processes."},
    {"thread_count", "Threads", Unit::count, Kind::level, 1e7,
     "Their threads."},
    {"blocked_threads", "Threads blocked", Unit::count, Kind::gauge, 1e7,
     "Threads in uninterruptible sleep, which mostly means waiting for storage. A spot check."},
    {"allowed_cpus", "CPUs allowed", Unit::count, Kind::state, 1e5,
     "The CPUs that any of its processes may run on."},
    {"cpu_limit_percent", "CPU quota", Unit::percent, Kind::state, 1e8,
     "The tightest CPU quota of its cgroup and those above; 100 is one core. Unknown where there is none."},
    {"throttled_percent", "Throttled", Unit::percent, Kind::gauge, 100,
     "Share of the scheduler's periods in which that quota stopped it."},
    {"memory_limit_bytes", "Memory limit", Unit::bytes, Kind::state, most_bytes,
     "The tightest memory limit of its cgroup and those above. Unknown where there is none."},
    {"cgroup_memory_bytes", "Cgroup's memory", Unit::bytes, Kind::level, most_bytes,
     "What counts against that limit, the file cache included."},
    {"oom_kills", "OOM kills", Unit::count, Kind::counter, most_counted,
     "Processes of its cgroup that the out-of-memory killer has ended since the recording began."},
    {"cpu_pressure_percent", "CPU pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task of its cgroup waited for a core. Needs cgroup v2."},
    {"io_pressure_percent", "I/O pressure", Unit::percent, Kind::gauge, 100,
     "The same for storage."},
    {"memory_pressure_percent", "Memory pressure", Unit::percent, Kind::gauge, 100,
     "The same for memory."},
    {"prompt_percent", "At a prompt", Unit::percent, Kind::gauge, 100,
     "100 while it may be waiting for a person: its terminal shows a prompt, or it is a notebook's kernel. A spot check."},
});

inline constexpr auto task_metrics = std::to_array<MetricInfo>({
    {"cpu_percent", "CPU", Unit::percent, Kind::gauge, 1e6,
     "Its CPU time; 100 is one core."},
    {"system_cpu_percent", "CPU in the kernel", Unit::percent, Kind::gauge, 1e6,
     "The part of that which was spent in the kernel."},
    {"host_memory_bytes", "Host memory", Unit::bytes, Kind::level, most_bytes,
     "A process's resident set."},
    {"read_bytes_per_second", "Reading", Unit::bytes_per_second, Kind::gauge, 1e13,
     "What a process reads through system calls. A child's reading is added when it is reaped."},
    {"write_bytes_per_second", "Writing", Unit::bytes_per_second, Kind::gauge, 1e13,
     "What a process writes through system calls, likewise."},
    {"thread_count", "Threads", Unit::count, Kind::level, 1e7,
     "A process's threads."},
    {"allowed_cpus", "CPUs allowed", Unit::count, Kind::state, 1e5,
     "The CPUs that a process's first thread may run on."},
    {"driver_percent", "In the CUDA driver", Unit::percent, Kind::gauge, 100,
     "Share of a busy thread's sampled instructions that were in the CUDA driver or its clock. Sampled now and then."},
});
// clang-format on

} // namespace gpuscope
