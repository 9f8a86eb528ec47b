#pragma once

#include <map>

#include "model/sample.hpp"

namespace gpuscope::record {

/// What the job's frameworks say of their GPU memory. python/gpuscope/_memory.py writes it into the marks file:
///
///     0 <tab> pid:PID <tab> memory <tab> GPU_UUID TENSOR_BYTES CACHE_BYTES PEAK_TENSOR_BYTES
///
/// A figure that is not known is -1.
class FrameworkMemory {
public:
    /// False if the line is of another kind.
    bool take(std::string_view line, Instant time);
    /// Gives the job's processes their latest figures. Their owners must be set.
    void apply(Sample& sample);

private:
    struct Figures {
        Instant time;
        ProcessReadings readings;
    };

    std::map<std::pair<std::string, int>, Figures> latest_; ///< by GPU and PID
};

} // namespace gpuscope::record
