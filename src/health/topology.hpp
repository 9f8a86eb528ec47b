#pragma once

#include <cstddef>
#include <string_view>

#include "model/sample.hpp"

namespace gpuscope {

/// How one GPU reaches another.
struct GpuConnection {
    std::size_t nvlinks = 0; ///< direct ones, and those through NVSwitches
    PciePath pcie = PciePath::unknown;
};

GpuConnection connection(const GpuSample& from, const GpuSample& to);

struct PcieEnd {
    const Device& device;
    const Properties* properties; ///< null until it has been described
};

PciePath pcie_path(const PcieEnd& from, const PcieEnd& to);

struct PciePathName {
    std::string_view code; ///< as nvidia-smi's topology matrix has it
    std::string_view id;
    std::string_view meaning;
};

PciePathName pcie_path_name(PciePath path);

} // namespace gpuscope
