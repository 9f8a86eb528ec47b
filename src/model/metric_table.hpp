#pragma once

// Every metric is one row here. The rows drive the plausibility checks, the history, JSON, the
// properties page and docs/reference/metrics.md. Names are a contract: add rows, never rename one.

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
     "Share of the time in which any kernel or copy ran. A single thread can make it 100%."},
    {"sm_active_percent", "SM activity", Unit::percent, Kind::gauge, 100,
     "Share of the streaming multiprocessors (SMs) that had work. It shows how much of the chip is used. Needs GPM."},
    {"sm_occupancy_percent", "SM occupancy", Unit::percent, Kind::gauge, 100,
     "Resident warps, as a share of the maximum that the chip can hold. Needs GPM."},
    {"tensor_active_percent", "Tensor cores", Unit::percent, Kind::gauge, 100,
     "Share of the time in which the tensor cores were active. Needs GPM."},
    {"fp64_active_percent", "FP64", Unit::percent, Kind::gauge, 100,
     "Activity of the double-precision units, not counting tensor cores. Needs GPM."},
    {"fp32_active_percent", "FP32", Unit::percent, Kind::gauge, 100,
     "Activity of the single-precision units, not counting tensor cores. Needs GPM."},
    {"fp16_active_percent", "FP16", Unit::percent, Kind::gauge, 100,
     "Activity of the half-precision units, not counting tensor cores. Needs GPM."},
    {"dram_active_percent", "Memory bandwidth", Unit::percent, Kind::gauge, 100,
     "Memory traffic as a share of the peak bandwidth. Needs GPM."},
    {"memory_utilization_percent", "Memory busy", Unit::percent, Kind::gauge, 100,
     "Share of the time in which memory was read or written. It does not show how full the memory is."},
    {"memory_used_bytes", "Memory used", Unit::bytes, Kind::level, most_bytes,
     "Allocated memory, as nvidia-smi shows it. It includes reserved memory if the driver does not report that separately. On a GH200 it leaves out the files that Linux caches there."},
    {"memory_free_bytes", "Memory free", Unit::bytes, Kind::gauge, most_bytes,
     "Memory that can still be allocated."},
    {"memory_reserved_bytes", "Memory reserved", Unit::bytes, Kind::level, most_bytes,
     "Memory that the driver and firmware keep for themselves."},
    {"memory_total_bytes", "Memory total", Unit::bytes, Kind::state, most_bytes,
     "Used, free and reserved memory together."},
    {"memory_unattributed_bytes", "Unattributed", Unit::bytes, Kind::level, most_bytes,
     "Used memory that no listed process accounts for. It is the lowest of the last three readings."},
    {"slice_memory_used_bytes", "Slices' memory used", Unit::bytes, Kind::level, most_bytes,
     "Under MIG, the allocated memory of the slices that this user can see."},
    {"slice_memory_total_bytes", "Slices' memory total", Unit::bytes, Kind::state, most_bytes,
     "Under MIG, the total size of the slices that this user can see."},
    {"slice_sm_active_percent", "Slices' SM activity", Unit::percent, Kind::gauge, 100,
     "Under MIG, the combined SM activity of the slices that this user can see. Needs GPM."},
    {.name = "temperature_celsius", .label = "Temperature", .unit = Unit::celsius, .kind = Kind::gauge, .max = 150,
     .help = "Temperature of the chip.", .min = -60},
    {"memory_temperature_celsius", "Memory temperature", Unit::celsius, Kind::gauge, 150,
     "Temperature of the memory, on cards with HBM. Hot memory can lower the clocks even while the chip is cool."},
    {"fan_percent", "Fan", Unit::percent, Kind::gauge, 200,
     "The speed that the fan is set to. It can exceed 100%."},
    {"power_watts", "Power", Unit::watts, Kind::gauge, 5000,
     "Power of the whole board. Recent cards report a one-second mean; the A100 and older cards report an instantaneous value."},
    {"power_limit_watts", "Power limit", Unit::watts, Kind::state, 5000,
     "The power limit that the driver enforces."},
    {"energy_joules", "Energy", Unit::joules, Kind::counter, most_counted,
     "Energy used since gpuscope started reading the GPU. It comes from the card's counter, or is estimated from power."},
    {"energy_counter_joules", "Energy counter", Unit::joules, Kind::counter, most_counted,
     "The card's own count of the energy used since the driver was loaded. On a GH200 it includes the CPU and its memory."},
    {"sm_clock_mhz", "SM clock", Unit::megahertz, Kind::gauge, 10000,
     "Clock of the multiprocessors."},
    {"memory_clock_mhz", "Memory clock", Unit::megahertz, Kind::gauge, 50000,
     "Clock of the memory."},
    {"clock_reasons_mask", "Clock held by", Unit::clock_reasons, Kind::state, most_counted,
     "The reasons why the clocks are lowered, as NVML's bit mask. The power cap is normal under heavy load."},
    {"performance_state", "P-state", Unit::count, Kind::state, 15,
     "Performance state, from 0 (fastest) to 15."},
    {"pcie_rx_bytes_per_second", "PCIe to GPU", Unit::bytes_per_second, Kind::gauge, 1e12,
     "PCIe traffic into the GPU. Without GPM it is measured over only 20 ms of each interval."},
    {"pcie_tx_bytes_per_second", "PCIe from GPU", Unit::bytes_per_second, Kind::gauge, 1e12,
     "PCIe traffic out of the GPU. Without GPM it is measured over only 20 ms of each interval."},
    {.name = "pcie_generation", .label = "PCIe generation", .unit = Unit::count, .kind = Kind::state, .max = 10,
     .help = "The PCIe link's current generation. An idle card lowers it to save power.", .min = 1},
    {.name = "pcie_width_lanes", .label = "PCIe lanes", .unit = Unit::count, .kind = Kind::state, .max = 32,
     .help = "The PCIe link's current number of lanes.", .min = 1},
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
     "The action that the driver asks for: 0 none, 1 reset the GPU, 2 reboot, 3 stop traffic with other GPUs, 4 drain and reset the GPU, 5 recover IMEX, 6 reset its bus, 7 reboot."},
    {"fabric_state", "NVLink fabric", Unit::count, Kind::state, 2,
     "On a machine with NVSwitch: 0 if the GPU has joined the fabric, 1 if it has not yet, 2 after an error."},
    {"unlicensed", "Unlicensed", Unit::count, Kind::state, 1,
     "For a virtual GPU: 1 if it has no licence, else 0."},
    {"confidential_not_ready", "Not set ready", Unit::count, Kind::state, 1,
     "In confidential computing mode: 1 until the GPU is set to the ready state and accepts work, else 0."},
});

inline constexpr auto process_metrics = std::to_array<MetricInfo>({
    {"memory_bytes", "GPU memory", Unit::bytes, Kind::level, most_bytes,
     "The process's memory on this GPU. The driver does not count managed (unified) memory."},
    {"utilization_percent", "GPU utilisation", Unit::percent, Kind::gauge, 100,
     "Share of the last two to five seconds in which the GPU ran this process's kernels."},
    {"cpu_percent", "CPU", Unit::percent, Kind::gauge, 1e6,
     "CPU time of all its threads; 100 is one core."},
    {"host_memory_bytes", "Host memory", Unit::bytes, Kind::level, most_bytes,
     "The host memory that the process has resident (RSS)."},
    {"read_bytes_per_second", "Reading", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Data read through system calls by the process and its finished children, including from the page cache. Known only for your own processes."},
    {"write_bytes_per_second", "Writing", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Data written through system calls by the process and its finished children. Known only for your own processes."},
    {"elapsed_seconds", "Elapsed", Unit::seconds, Kind::counter, 1e10,
     "Time since the process started."},
    {"managed_mapped_bytes", "Managed mappings", Unit::bytes, Kind::level, most_bytes,
     "Memory that the process has mapped from /dev/nvidia-uvm. This is an upper bound on its managed memory, on all GPUs together."},
    {"children_cpu_percent", "Children's CPU", Unit::percent, Kind::gauge, 1e6,
     "CPU time of its child processes, such as a data loader's workers. It is read only while the GPU is waiting for work."},
    {"blocked_processes", "Blocked", Unit::count, Kind::gauge, 1e7,
     "How many of the process and its children are in uninterruptible sleep, which usually means waiting for storage. Counted at the moment of each reading."},
    {"cpu_seconds", "CPU time", Unit::seconds, Kind::counter, 1e12,
     "CPU time that the process has used since it started."},
    {"tensor_bytes", "Live tensors", Unit::bytes, Kind::level, most_bytes,
     "The memory of its PyTorch tensors and its CuPy and JAX arrays on this GPU. Known only under `--trace` and in the Python package's recordings."},
    {"cache_bytes", "Framework's cache", Unit::bytes, Kind::level, most_bytes,
     "Memory that those frameworks keep for later tensors. Other processes cannot use it."},
    {"peak_tensor_bytes", "Tensors' peak", Unit::bytes, Kind::level, most_bytes,
     "The most memory that live tensors have needed so far, as PyTorch or JAX counts it. The job can reset that count."},
});

inline constexpr auto host_metrics = std::to_array<MetricInfo>({
    {"cpu_percent", "CPU", Unit::percent, Kind::gauge, 100,
     "Share of the time in which the cores were busy, averaged over all cores."},
    {"memory_used_bytes", "Memory used", Unit::bytes, Kind::level, most_bytes,
     "Memory that is not available to new programs."},
    {"memory_total_bytes", "Memory total", Unit::bytes, Kind::state, most_bytes,
     "The machine's memory."},
    {"disk_read_bytes_per_second", "Disk read", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Reads from local disks, each counted once."},
    {"disk_write_bytes_per_second", "Disk write", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Writes to local disks, each counted once."},
    {"network_rx_bytes_per_second", "Network in", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Bytes received by the network interfaces. RDMA traffic is not counted."},
    {"network_tx_bytes_per_second", "Network out", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Bytes sent by the network interfaces. RDMA traffic is not counted."},
    {"cpu_pressure_percent", "CPU pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task waited for a core. Needs the kernel's pressure stall information."},
    {"io_pressure_percent", "I/O pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task waited for storage."},
    {"memory_pressure_percent", "Memory pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task waited for memory to be freed or swapped in."},
});

inline constexpr auto job_metrics = std::to_array<MetricInfo>({
    {"cpu_percent", "CPU", Unit::percent, Kind::gauge, 1e6,
     "CPU time of all the job's processes, including short-lived ones; 100 is one core."},
    {"system_cpu_percent", "CPU in system calls", Unit::percent, Kind::gauge, 1e6,
     "The part of the CPU time that was spent in the Linux kernel."},
    {"host_memory_bytes", "Host memory", Unit::bytes, Kind::level, most_bytes,
     "The host memory that the job's processes have resident. A page that several of them share counts once."},
    {"heap_bytes", "Heap", Unit::bytes, Kind::level, most_bytes,
     "The part of its host memory that is neither a mapped file nor shared memory. A page that a worker got by forking counts once."},
    {"read_bytes_per_second", "Reading", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Data that the job reads through system calls, including from the page cache, pipes and network file systems."},
    {"write_bytes_per_second", "Writing", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Data that the job writes through system calls."},
    {"disk_read_bytes_per_second", "Disk read", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Data that is actually read from storage for the job, including for memory-mapped files."},
    {"disk_write_bytes_per_second", "Disk write", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Data that is actually written to storage for the job."},
    {"process_count", "Processes", Unit::count, Kind::level, 1e7,
     "The number of processes in the job."},
    {"thread_count", "Threads", Unit::count, Kind::level, 1e7,
     "The number of threads in the job."},
    {"blocked_threads", "Threads blocked", Unit::count, Kind::gauge, 1e7,
     "Threads in uninterruptible sleep, which usually means waiting for storage. Counted at the moment of each reading."},
    {"cpu_wait_percent", "Waiting for a CPU", Unit::percent, Kind::gauge, 1e8,
     "The time in which its busy threads were ready to run but had no CPU. 100% is one thread all the time."},
    {"allowed_cpus", "CPUs allowed", Unit::count, Kind::state, 1e5,
     "The number of CPUs that any of the job's processes may run on."},
    {"cpu_limit_percent", "CPU quota", Unit::percent, Kind::state, 1e8,
     "The lowest CPU quota of the job's cgroup and its parents; 100 is one core. Unknown if there is no quota."},
    {"throttled_percent", "Throttled", Unit::percent, Kind::gauge, 100,
     "Share of the scheduler's periods in which the job was paused for exceeding its CPU quota."},
    {"memory_limit_bytes", "Memory limit", Unit::bytes, Kind::state, most_bytes,
     "The lowest memory limit of the job's cgroup and its parents. Unknown if there is no limit."},
    {"cgroup_memory_bytes", "Cgroup's memory", Unit::bytes, Kind::level, most_bytes,
     "The memory that counts against the cgroup's limit, including the page cache."},
    {"oom_kills", "OOM kills", Unit::count, Kind::counter, most_counted,
     "Processes in the job's cgroup that the out-of-memory killer has ended since the recording began."},
    {"cpu_pressure_percent", "CPU pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task in the job's cgroup waited for a core. Needs cgroup v2."},
    {"io_pressure_percent", "I/O pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task in the job's cgroup waited for storage. Needs cgroup v2."},
    {"memory_pressure_percent", "Memory pressure", Unit::percent, Kind::gauge, 100,
     "Share of the time in which some task in the job's cgroup waited for memory. Needs cgroup v2."},
    {"prompt_percent", "At a prompt", Unit::percent, Kind::gauge, 100,
     "100 while the job may be waiting for a person, because its terminal shows a prompt or it is a notebook's kernel. Checked at the moment of each reading."},
});

inline constexpr auto task_metrics = std::to_array<MetricInfo>({
    {"cpu_percent", "CPU", Unit::percent, Kind::gauge, 1e6,
     "CPU time of the process or thread; 100 is one core."},
    {"system_cpu_percent", "CPU in system calls", Unit::percent, Kind::gauge, 1e6,
     "The part of the CPU time that was spent in the Linux kernel."},
    {"host_memory_bytes", "Host memory", Unit::bytes, Kind::level, most_bytes,
     "The host memory that a process has resident (RSS)."},
    {"read_bytes_per_second", "Reading", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Data that a process reads through system calls. A child's reads are added when the child has ended and is reaped."},
    {"write_bytes_per_second", "Writing", Unit::bytes_per_second, Kind::gauge, 1e13,
     "Data that a process writes through system calls. A child's writes are added when the child has ended and is reaped."},
    {"thread_count", "Threads", Unit::count, Kind::level, 1e7,
     "The number of threads in a process."},
    {"allowed_cpus", "CPUs allowed", Unit::count, Kind::state, 1e5,
     "The number of CPUs that a process's main thread may run on."},
    {"driver_percent", "In the CUDA driver", Unit::percent, Kind::gauge, 100,
     "Share of a busy thread's sampled instructions that were in the CUDA driver, or in the clock calls that it makes. It is sampled only occasionally."},
});
// clang-format on

} // namespace gpuscope
