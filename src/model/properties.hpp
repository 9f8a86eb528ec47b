#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "model/reading.hpp"

namespace gpuscope {

enum class ComputeMode : std::uint8_t { unknown, shared, exclusive_thread, prohibited, exclusive_process };

/// What two GPUs' PCIe traffic has to cross, nearest first.
enum class PciePath : std::uint8_t {
    unknown,
    same_board,
    one_switch,
    several_switches,
    host_bridge,
    numa_node,
    system
};

struct PciePeer {
    std::string pci_address;
    PciePath path = PciePath::unknown;
};

/// One active NVLink.
struct NvLink {
    std::string remote_pci_address;
    bool to_switch = false;
};

/// What NVML knows of a GPU that seldom changes. Flags are readings of 0 or 1.
struct Properties {
    Reading minor_number;
    Reading capability_major;
    Reading capability_minor;
    std::string driver_model;
    std::string vbios;
    ComputeMode compute_mode = ComputeMode::unknown;
    Reading persistence;
    Reading max_sm_clock_mhz;
    Reading max_memory_clock_mhz;
    Reading slowdown_celsius;
    Reading max_pcie_generation;
    Reading max_pcie_width_lanes;
    Reading ecc_enabled;
    Reading rows_remapped;
    Reading rows_remapped_uncorrectable; ///< those of them that an uncorrectable error caused
    Reading repair_pending;              ///< a row or page waits for a reset to be replaced
    Reading remapping_failed;
    Reading mig_pending; ///< the MIG mode after the next reset
    std::string local_cpus;
    Reading numa_node;
    std::vector<NvLink> nvlinks;
    std::vector<PciePeer> pcie_peers;
};

/// What only the CUDA driver knows of a GPU.
struct CudaDevice {
    std::string uuid;
    Reading sm_count;
    Reading clock_khz;
    Reading warp_size;
    Reading max_threads_per_block;
    Reading max_threads_per_sm;
    std::array<Reading, 3> max_block_size;
    std::array<Reading, 3> max_grid_size;
    Reading shared_memory_per_block_bytes;
    Reading shared_memory_per_block_optin_bytes;
    Reading l2_cache_bytes;
    Reading memory_bus_bits;
    Reading single_to_double_ratio;
    Reading copy_engines;
    Reading kernel_timeout;
    Reading can_map_host_memory;
};

/// The CUDA driver's answer: every GPU in CUDA's order, as if CUDA_VISIBLE_DEVICES were not set.
struct CudaInventory {
    std::vector<CudaDevice> devices;
    std::optional<Failure> failure;
    bool refused = false;   ///< The real driver was found and would not start, so a job here would fail too.
    bool not_ready = false; ///< The failure is that the machine takes no CUDA work yet, whoever asks.
};

} // namespace gpuscope
