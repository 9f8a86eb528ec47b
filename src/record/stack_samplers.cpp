#include "record/stack_samplers.hpp"

#include <sys/wait.h>

#include "base/lists.hpp"
#include "model/switches.hpp"
#include "model/team.hpp"

namespace gpuscope::record {
namespace {

void take_switches(const stacks::Variables& variables, std::map<std::string, std::string>& environment) {
    for (const std::string_view each : switch_names) {
        const std::string name(each);
        if (variables.contains(name) || environment.contains(name)) { // It may have been unset.
            environment[name] = find_value(variables, name).value_or("");
        }
    }
}

} // namespace

StackSamplers::StackSamplers(const Plan& plan, Descriptor ancestor, JobTree& tree,
                             const std::shared_ptr<StackRecorder>& recorder)
    : tree_(tree) {
    const int pid = plan.root.pid;
    const HostRoot& root = plan.sampler.root;
    if (!plan.code_path.empty()) {
        // As the sampler of Python describes it, so that R and a Python inside it count as one thread.
        const ProcStat stat = read_proc_stat(root, pid).value_or(ProcStat());
        code_ = std::make_unique<CodeReader>(root, plan.code_path, SampledThread{pid, stat.parent_pid, pid, stat.name},
                                             recorder);
        code_->read(Instant()); // Cells have their names before the first sample.
    }
    stacks::Access access(root, std::move(ancestor));
    access.take_memory(pid, plan.lent_memory);
    native_ = std::make_unique<stacks::native::NativeSampler>(
        access, [recorder](const auto&... parts) { recorder->add_sample(parts...); });
    waits_ = std::make_shared<stacks::WaitWatcher>(access,
                                                   [recorder](const auto&... parts) { recorder->add_wait(parts...); });
    const auto take_sample = [pid, recorder, waits = waits_,
                              until = in_python_until_](const SampledThread& thread, const stacks::python::Stack& stack,
                                                        const stacks::Origin& origin, const StackSample& sample) {
        if (thread.tid == pid) {
            *until = sample.time + sample.span;
        }
        const auto take = [&](const stacks::python::Stack& of_job) {
            recorder->add_sample(thread, of_job, origin, sample);
            waits->see(thread, of_job, sample);
        };
        if (const auto places = places_of_job(stack); places.size() == stack.places.size()) {
            take(stack);
        } else if (!places.empty()) {
            take({{places.begin(), places.end()}, stack.holds_gil, {}, stack.count});
        }
    };
    stacks::EndWatch ends(root, pid, [recorder](const auto&... parts) { recorder->add_end(parts...); });
    python_ = std::make_unique<stacks::StackSampler>(std::move(access), std::move(ends), take_sample);
    waits_->follow(tree_.pids());
    python_->follow(tree_.pids(), {});
}

void StackSamplers::watch(PollSet& poll) const {
    if (code_) {
        code_->tail().watch(poll);
    }
}

void StackSamplers::advance(const PollSet& poll) {
    if (code_ && code_->tail().due(poll)) {
        code_->read(*in_python_until_);
    }
}

std::set<int> StackSamplers::pids_on_gpus(const Sample& sample) const {
    std::set<int> on_gpus;
    for (const int pid : tree_.pids()) {
        // In a container the driver's PIDs may mean nothing.
        if (tree_.has_context(pid)) {
            on_gpus.insert(pid);
        }
    }
    for (const GpuSample& gpu : sample.gpus) {
        for (const Process& process : gpu.processes) {
            if (process.owner == Owner::job) {
                on_gpus.insert(process.pid);
            }
        }
    }
    return on_gpus;
}

std::vector<std::string> StackSamplers::follow(const Sample& sample, std::map<std::string, std::string>& environment) {
    const std::set<int> on_gpus = pids_on_gpus(sample);
    native_->follow(tree_.sample(), on_gpus);
    waits_->follow(tree_.pids());
    python_->follow(tree_.pids(), on_gpus);
    for (const auto& [pid, variables] : python_->take_variables()) {
        tree_.learn(pid, Assignment::of(variables));
        if (on_gpus.contains(pid)) {
            take_switches(variables, environment);
        }
    }
    return python_->take_notes();
}

void StackSamplers::finish(const Ending& ending) {
    python_->finish(ending.exit_code ? std::optional(ending.signal.value_or(W_EXITCODE(*ending.exit_code, 0)))
                                     : std::nullopt);
}

} // namespace gpuscope::record
