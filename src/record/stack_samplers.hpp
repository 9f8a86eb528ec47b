#pragma once

#include <atomic>

#include "record/code_reader.hpp"
#include "record/plan.hpp"
#include "stacks/native/native_sampler.hpp"
#include "stacks/stack_sampler.hpp"
#include "stacks/waiting/wait_watcher.hpp"

namespace gpuscope::record {

/// All that reads a job's stacks from outside: those of Python, R and native code, what they wait on, and how their
/// processes end.
class StackSamplers {
public:
    /// `ancestor` is as in stacks::Access.
    StackSamplers(const Plan& plan, Descriptor ancestor, JobTree& tree, const std::shared_ptr<StackRecorder>& recorder);

    void watch(PollSet& poll) const;
    void advance(const PollSet& poll);
    /// Tells them of the job's processes. The tree learns those processes' ranks, and `environment` the switches that
    /// they have set. Gives sentences for the user, on what cannot be read.
    std::vector<std::string> follow(const Sample& sample, std::map<std::string, std::string>& environment);
    /// Records the last ends.
    void finish(const Ending& ending);

private:
    [[nodiscard]] std::set<int> pids_on_gpus(const Sample& sample) const;

    JobTree& tree_;
    /// When the next look at the root's main thread is due, if the last one found it in Python.
    std::shared_ptr<std::atomic<Instant>> in_python_until_ = std::make_shared<std::atomic<Instant>>();
    std::unique_ptr<CodeReader> code_;
    std::unique_ptr<stacks::native::NativeSampler> native_;
    std::shared_ptr<stacks::WaitWatcher> waits_;
    std::unique_ptr<stacks::StackSampler> python_;
};

} // namespace gpuscope::record
