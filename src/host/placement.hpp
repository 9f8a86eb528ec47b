#pragma once

#include <string>
#include <string_view>

namespace gpuscope {

/// The container and batch job that a process runs in; empty for none.
struct Placement {
    std::string container; ///< such as docker:3f4e8a1b2c5d
    std::string slurm_job;
};

/// From the texts of /proc/PID/cgroup (v1 or v2) and /proc/PID/environ. Anyone may read the first.
/// The second is empty for other users' processes, and adds what cgroups do not show: Apptainer, and
/// Slurm without its cgroup plug-in. Nothing else of it is kept. `daemons_job` is the number that the slurmstepd above
/// the process shows. A job whose number none of them gives is known by its SLUID, which Slurm's commands take too.
Placement parse_placement(std::string_view cgroup, std::string_view environment, std::string_view daemons_job = "");

} // namespace gpuscope
