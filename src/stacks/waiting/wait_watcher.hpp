#pragma once

#include "model/stacks.hpp"
#include "stacks/access.hpp"
#include "stacks/python/interpreter.hpp"

namespace gpuscope::stacks {

/// Finds out what a job's threads wait on, once they have stood in one place for two seconds. It tells each wait once,
/// and again when it changes. Of a process that gives no samples, it watches the main thread.
///
/// Searching /proc is slow and can block, so it has a thread of its own, for which nothing waits. Any thread may use
/// it.
class WaitWatcher {
public:
    /// It takes a wait whose `thread` and `stack` are not set yet. The stack is empty if it is unknown.
    using Take = std::function<void(const SampledThread&, const python::Stack&, const Wait&)>;

    /// `take` is called on that thread, perhaps once more after this has been destroyed.
    WaitWatcher(Access access, Take take);
    WaitWatcher(const WaitWatcher&) = delete;
    WaitWatcher& operator=(const WaitWatcher&) = delete;
    ~WaitWatcher();

    /// The job's living processes.
    void follow(std::vector<int> pids);
    void see(const SampledThread& thread, const python::Stack& stack, const StackSample& sample);

private:
    class Watch;
    std::shared_ptr<Watch> watch_;
};

} // namespace gpuscope::stacks
