#include "record/neighbours.hpp"

#include <algorithm>

#include <unistd.h>

#include "platform/environment.hpp"
#include "record/files.hpp"

namespace gpuscope::record {

std::vector<int> left_to_others(const Sample& sample) {
    static const Assignment own = own_assignment();
    std::vector<int> gpus;
    if (!own.has_many_neighbours() || own.rank.value_or(0) % own.neighbours == 0) {
        return gpus;
    }
    const auto is_own =
        std::ranges::any_of(sample.gpus, &GpuSample::used_by_job) ? &GpuSample::used_by_job : &GpuSample::given_to_job;
    for (const GpuSample& gpu : sample.gpus) {
        if (!(gpu.*is_own) && std::ranges::any_of(sample.gpus, is_own)) {
            gpus.push_back(gpu.device.index);
        }
    }
    return gpus;
}

void forget_outsiders(const RecordingInfo& info, Sample& sample) {
    static const auto slurm_job = environment_variable("SLURM_JOB_ID");
    static const bool scheduled = own_assignment().scheduled;
    // Only Slurm's jobs can be told apart. Under other schedulers, the user stands for the job.
    const auto of_another_job = [](const ProcessIdentity& identity) {
        return slurm_job ? identity.slurm_job != slurm_job : scheduled && identity.uid != getuid();
    };
    for (GpuSample& gpu : sample.gpus) {
        for (Process& process : gpu.processes) {
            if (process.identity && (info.is_outsider(process.owner) ||
                                     (info.subject == Subject::machine && of_another_job(*process.identity)))) {
                process.identity = process.identity->as_outsider();
            }
        }
    }
}

} // namespace gpuscope::record
