#pragma once

#include "base/text.hpp"
#include "system/recording.hpp"

namespace gpuscope::test {

/// Runs a Python script as three ranks. Its argument is the kind of job, which also names the folder of its recordings.
class ThreeRanks : public Recorded {
protected:
    explicit ThreeRanks(const char* script) {
        sandbox.write("/job.py", script);
        environment["JOB"] = SOURCE_FOLDER "/build/pythons/3.13/bin/python " + sandbox.path("/job.py");
    }

    /// Its standard error is in its output. The ranks have one `run` together, or one each.
    [[nodiscard]] bench::Launch job(const std::string& kind, bool run_each = false) const {
        const auto ranks = [&](const std::string& wrapper) {
            return formatted("for r in 0 1 2; do RANK=$r WORLD_SIZE=3 {} $JOB {} & done; wait", wrapper, kind);
        };
        const std::string recorder = formatted("gpuscope run --quiet -o $S/{}/ --", kind);
        bench::Launch launched = launch({});
        launched.command = {
            "sh", "-c", "exec 2>&1; " + (run_each ? ranks(recorder) : formatted("{} sh -c '{}'", recorder, ranks("")))};
        return launched;
    }
};

} // namespace gpuscope::test
