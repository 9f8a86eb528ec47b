#include "stacks/native/choice.hpp"

#include <algorithm>

namespace gpuscope::stacks::native {
namespace {

/// Until a process uses a GPU, any busy one may be about to. In a larger job, finding that out would cost too much.
constexpr std::size_t most_guessed_processes = 16;
constexpr std::size_t most_chosen_processes = 16;
/// Of a pool of equal workers, a few tell the story.
constexpr std::size_t most_threads_of_a_process = 4;

} // namespace

std::vector<Candidate> choose_threads(const JobSample& job, const std::set<int>& on_gpus) {
    std::vector<Candidate> chosen;
    std::size_t processes = 0;
    for (const JobProcess& process : job.processes) {
        const ProcessIdentity& identity = *process.identity;
        const int pid = identity.key.pid;
        const bool is_guessed =
            on_gpus.empty() && job.processes.size() <= most_guessed_processes && !process.threads.empty();
        // R's native frames are only those of its interpreter.
        if (!(on_gpus.contains(pid) || is_guessed) || identity.frameworks.has(Framework::r) ||
            ++processes > most_chosen_processes) {
            continue;
        }
        const bool main_leads =
            process.threads.empty() || std::ranges::count(process.threads, pid, &BusyThread::tid) > 0;
        const std::size_t first = chosen.size();
        chosen.push_back({{.pid = pid, .tid = pid}, identity.name, main_leads});
        for (const BusyThread& thread : process.threads) {
            if (thread.tid != pid && chosen.size() - first < most_threads_of_a_process) {
                chosen.push_back(
                    {{.pid = pid, .tid = thread.tid}, identity.name, !main_leads && chosen.size() == first + 1});
            }
        }
    }
    std::ranges::stable_partition(chosen, &Candidate::leads);
    return chosen;
}

} // namespace gpuscope::stacks::native
