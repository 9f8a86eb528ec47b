#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/reading.hpp"
#include "model/vendor.hpp"

namespace gpuscope {

enum class GpuStatus : std::uint8_t { ok, lost, stale, asleep };

constexpr Reason reason_for(GpuStatus status) {
    constexpr std::array reasons{Reason::none, Reason::lost, Reason::stale, Reason::asleep};
    return reasons.at(static_cast<std::size_t>(status));
}

inline std::string_view status_id(GpuStatus status) {
    return status == GpuStatus::ok ? "ok" : reason_id(reason_for(status));
}

/// Which GPU this is. Text that the driver has not given is empty.
struct Device {
    /// NVML's index when the GPU was first seen. Other vendors' GPUs follow. It stays even if the driver renumbers.
    /// Where a recording has several hosts, their GPUs are numbered through, so that no two have the same.
    int index = 0;
    std::string uuid;
    std::string name;
    std::string pci_address;       ///< as sysfs writes it: 0000:3b:00.0
    std::string host;              ///< empty for the recording's own
    std::optional<int> host_index; ///< NVML's index there, if `index` is not
    std::vector<int> ranks;        ///< of the job, that used it; sorted
    Vendor vendor = Vendor::nvidia;
    /// A processor's built-in graphics, which is there to draw the screen. A Jetson or an MI300A is built to compute,
    /// and does not count.
    bool integrated = false;
    /// An AMD or Intel GPU's numbers in its `VendorInfo::variable`: one for each partition, or none if this user may
    /// not compute on it.
    std::vector<int> runtime_indices;

    [[nodiscard]] int index_on_host() const { return host_index.value_or(index); }
    /// For tables and lists: "0", or with a host "node2:0".
    [[nodiscard]] std::string label() const {
        return (host.empty() ? "" : host + ":") + std::to_string(index_on_host());
    }
    [[nodiscard]] std::string display_name() const {
        if (!name.empty()) {
            return name;
        }
        return pci_address.empty() ? "unknown GPU" : "GPU at " + pci_address;
    }
    /// On Grace Hopper the energy counter also covers the CPU and its memory, though the power reading does not.
    [[nodiscard]] bool counts_module_energy() const { return name.find("GH200") != std::string::npos; }
    /// These reach the host's memory through NVLink-C2C. The PCIe link that they report has one lane, and carries no
    /// data.
    [[nodiscard]] bool bypasses_pcie() const {
        const auto has = [&](const char* chip) { return name.find(chip) != std::string::npos; };
        return has("GH200") || has("GB200") || has("GB300") || name.ends_with("GB10");
    }
    bool operator==(const Device&) const = default;
};

/// One MIG device: a part of a GPU with memory of its own.
struct Slice {
    int index = 0;
    std::string uuid;
    std::string profile; ///< such as 1g.10gb
    Reading gpu_instance;
    Reading compute_instance;
    Reading memory_used_bytes;
    Reading memory_total_bytes;
    Reading sm_active_percent; ///< of its GPU instance

    bool operator==(const Slice&) const = default;
};

} // namespace gpuscope
