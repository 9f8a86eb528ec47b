#pragma once

#include <map>
#include <vector>

#include "gpu/nvml/api.hpp"
#include "gpu/nvml/gpm.hpp"
#include "gpu/nvml/process_list.hpp"
#include "model/device.hpp"

namespace gpuscope::nvml {

/// How a GPU is divided into MIG slices.
class MigLayout {
public:
    /// Reads the mode and the slices. True if the mode changed, and with it what the GPU supports.
    bool refresh(const Api& api, nvmlDevice_t device);

    [[nodiscard]] bool enabled() const { return enabled_; }

    /// The slices with their present memory. Their processes go into `processes`: a user may ask a
    /// slice, but only an administrator its parent.
    std::vector<Slice> read(const Api& api, ProcessList& processes) const;
    /// Gives those slices their SM activity, or `without_gpm` as the reason why not. Returns that of all together.
    Reading read_activity(std::vector<Slice>& slices, Reason without_gpm, Instant time);

private:
    struct SliceHandle {
        nvmlDevice_t handle;
        Slice slice;
    };

    struct Instance {
        std::unique_ptr<Gpm> gpm;
        Reading sm_active_percent;
    };

    bool supported_ = true;
    bool enabled_ = false;
    std::vector<SliceHandle> entries_;
    std::map<unsigned, Instance> instances_;
};

} // namespace gpuscope::nvml
