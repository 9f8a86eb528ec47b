#pragma once

#include <span>

#include "host/proc_stat.hpp"
#include "model/process.hpp"

namespace gpuscope {

struct LivingProcess {
    const ProcessIdentity* identity;
    const ProcStat* stat;
};

/// Whether it is the process of a notebook or an IDE.
bool is_session(const ProcessIdentity& process);

/// Whether a job may be waiting for a person: 100 or 0, and unknown if it has no terminal and is no notebook or IDE.
/// `pid` is the first of its processes.
Reading read_prompt(const HostRoot& root, int pid, std::span<const LivingProcess> job);

} // namespace gpuscope
