#pragma once

#include <string>

#include "model/counter_rate.hpp"
#include "platform/file.hpp"

namespace gpuscope {

/// The kernel's pressure stall information, of the machine or of a cgroup.
class Pressure {
public:
    /// The files are named `folder`, then cpu, io or memory, then `ending`.
    Pressure(const std::string& folder, const std::string& ending);

    /// Into a host's or a job's readings.
    void read(Instant time, auto& readings) {
        readings["cpu_pressure_percent"] = cpu_.read(time);
        readings["io_pressure_percent"] = io_.read(time);
        readings["memory_pressure_percent"] = memory_.read(time);
    }

private:
    struct Resource {
        PolledFile file;
        CounterRate stalled;

        Reading read(Instant time);
    };

    Resource cpu_;
    Resource io_;
    Resource memory_;
};

} // namespace gpuscope
