#pragma once

#include <set>

#include "model/job.hpp"
#include "model/stacks.hpp"

namespace gpuscope::stacks::native {

struct Candidate {
    SampledThread thread;
    std::string program; ///< the name of its process
    bool leads = false;  ///< Of its process's threads, it is the likeliest to feed a GPU.
};

/// The threads whose native stacks would tell most, the most telling first. Their processes may turn out to run Python.
std::vector<Candidate> choose_threads(const JobSample& job, const std::set<int>& on_gpus);

} // namespace gpuscope::stacks::native
