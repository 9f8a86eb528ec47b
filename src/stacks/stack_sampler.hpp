#pragma once

#include <set>

#include "stacks/end_watch.hpp"

namespace gpuscope::stacks {

/// Samples the Python threads of a job. Reading another process's memory can block, so it has a thread of its own, for
/// which nothing waits.
class StackSampler {
public:
    /// `take` and what `ends` was given are called on that thread, perhaps once more after this has been destroyed.
    StackSampler(Access access, EndWatch ends, TakeSample take);
    StackSampler(const StackSampler&) = delete;
    StackSampler& operator=(const StackSampler&) = delete;
    ~StackSampler();

    /// The job's living processes, and those of them that use a GPU.
    void follow(std::vector<int> pids, std::set<int> on_gpus);
    /// Sentences for the user, on what cannot be read. Each is given once.
    std::vector<std::string> take_notes();
    /// By PID, of the processes whose variables were read since the last call.
    std::map<int, Variables> take_variables();
    /// Stops, and waits a moment for EndWatch::finish.
    void finish(std::optional<int> root_status);

private:
    struct Shared;
    std::shared_ptr<Shared> shared_;
};

} // namespace gpuscope::stacks
