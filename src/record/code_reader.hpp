#pragma once

#include "platform/tail.hpp"
#include "record/rprof.hpp"
#include "record/stack_recorder.hpp"

namespace gpuscope::record {

/// Follows the file of `record --code`, to which the R and Python packages append the text of code that is in no file,
/// and R its samples. docs/json.md has the format.
class CodeReader {
public:
    /// R's samples count as those of `main_thread`.
    CodeReader(const std::string& path, SampledThread main_thread, std::shared_ptr<StackRecorder> stacks);

    [[nodiscard]] const Tail& tail() const { return tail_; }
    /// Reads all that is there. `python_until` is how far the main thread's time belongs to a Python inside R.
    void read(Instant python_until);

private:
    Tail tail_;
    SampledThread thread_;
    std::shared_ptr<StackRecorder> stacks_;
    RprofParser rprof_;
    ThreadState state_ = ThreadState::unknown; ///< of R's thread at a sample
    Instant read_at_;
};

/// The part of a stack that belongs to the job. It is none while the Python package starts or stops a recording, and
/// under `%%gpuscope` it begins at the cell.
std::span<const std::shared_ptr<const stacks::python::Place>> places_of_job(const stacks::python::Stack& stack);

} // namespace gpuscope::record
