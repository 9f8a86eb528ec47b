#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "gpu/nvml/api.hpp"
#include "model/process.hpp"

namespace gpuscope::nvml {

/// Each process's share of a GPU's time. The call is dear, so the last answer is kept between reads, and it is not
/// made where the GPU's own utilisation settles the shares: while it stays idle, or has one process. That the two
/// figures count the same work is not taken on trust. The driver must have shown it once.
class ProcessUtilization {
public:
    /// At every reading of the GPU, before the other two. `alone` says that its one process can have no hidden peer.
    void notice(Instant time, Reading gpu_utilization, const std::vector<Process>& processes, bool alone);

    /// Reads the shares over the last `window`, and returns how many were implausible.
    std::uint32_t read(const Api& api, nvmlDevice_t device, Duration window, const std::vector<Process>& processes);

    /// Gives each process its share.
    void apply(std::vector<Process>& processes);

private:
    void note_arrivals(const std::vector<Process>& processes);
    [[nodiscard]] bool stays_idle(const std::vector<Process>& processes) const;

    Instant time_; ///< of the latest reading
    Reading gpu_utilization_;
    Instant idle_since_ = never;
    bool alone_ = false;
    std::size_t readings_not_alone_ = 0;
    std::optional<Instant> left_at_; ///< when a process last went, listed or hidden
    bool agrees_ = false;            ///< a working process that was alone has had the GPU's utilisation for its share
    bool follows_gpu_ = false;
    struct ProcessLoad {
        double sum = 0;
        double count = 0;
        bool idle = true;
    } load_; ///< of the GPU since the last `read`
    bool has_listed_ = false;
    std::optional<Instant> joined_at_; ///< when a process last came
    std::map<int, Reading> shares_;
    Reason refusal_ = Reason::none;
    bool has_worked_ = false;
};

} // namespace gpuscope::nvml
