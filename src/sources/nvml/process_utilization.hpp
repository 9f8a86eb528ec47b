#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "model/process.hpp"
#include "model/time.hpp"
#include "sources/nvml/api.hpp"

namespace gpuscope::nvml {

/// Each process's share of a GPU's time. The call is dear, so the last answer is kept between reads.
class ProcessUtilization {
public:
    /// Reads the shares over the last `window`, and returns how many were implausible.
    std::uint32_t read(const Api& api, nvmlDevice_t device, Duration window, const std::vector<Process>& processes,
                       Reading gpu_utilization);

    /// Gives each process its share, and forgets those that are gone.
    void apply(std::vector<Process>& processes);

private:
    void note_arrivals(const std::vector<Process>& processes);

    bool has_listed_ = false;
    std::optional<Instant> joined_at_; ///< when a process last came
    std::map<int, Reading> shares_;
    Reason refusal_ = Reason::none;
    bool has_worked_ = false;
};

} // namespace gpuscope::nvml
