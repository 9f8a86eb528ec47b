#pragma once

#include "platform/tail.hpp"
#include "record/rprof.hpp"
#include "record/stack_recorder.hpp"

namespace gpuscope::record {

/// Follows the file of `record --code`, to which the R and Python packages append the text of code that is in no file,
/// and R its samples. docs/reference/json.md has the format.
class CodeReader {
public:
    /// R's samples count as those of `main_thread`.
    CodeReader(const HostRoot& root, const std::string& path, SampledThread main_thread,
               std::shared_ptr<StackRecorder> stacks);

    [[nodiscard]] const Tail& tail() const { return tail_; }
    /// Reads all that is there. `python_until` is how far the main thread's time belongs to a Python inside R.
    void read(Instant python_until);

private:
    /// The main thread's time so far.
    struct Times {
        Instant clock;
        Duration running{};
        Duration queued{};
    };

    [[nodiscard]] Times read_times() const;
    void add_samples(const std::vector<std::vector<Frame>>& samples, const Times& before, Instant python_until);

    Tail tail_;
    SampledThread thread_;
    std::shared_ptr<StackRecorder> stacks_;
    RprofParser rprof_;
    bool samples_cpu_time_ = true;
    PolledFile times_file_;
    Times times_; ///< when lines last came
};

/// The part of a stack that belongs to the job. It is none while the Python package starts or stops a recording, and
/// under `%%gpuscope` it begins at the cell.
std::span<const std::shared_ptr<const stacks::python::Place>> places_of_job(const stacks::python::Stack& stack);

} // namespace gpuscope::record
