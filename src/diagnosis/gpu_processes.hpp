#pragma once

#include "diagnosis/lines/feeders.hpp"
#include "diagnosis/setting.hpp"

namespace gpuscope {

/// Finds which of a job's processes were on which GPU.
class GpuProcessFinder {
public:
    void add(const Sample& sample);
    /// Those that the driver listed. In a container its PIDs may mean nothing. Then these are the processes that had a
    /// context, if the card of each is known, and otherwise none.
    [[nodiscard]] lines::GpuProcesses finish(const Setting& setting) const;

private:
    std::map<ProcessKey, int> listed_;                      ///< each with a Device::index
    std::map<ProcessKey, std::optional<int>> with_context_; ///< each with its rank
    std::optional<Instant> processes_read_at_;
};

} // namespace gpuscope
