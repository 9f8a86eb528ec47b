#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace gpuscope {

inline constexpr std::size_t short_id_length = 12;
/// Kubernetes's limit for a pod's name. Other names are cut to it.
inline constexpr std::size_t longest_container_name = 253;

/// The container of a cgroup, as far as the machine vouches for it. Where containers are nested it is the outermost,
/// because a container can name the cgroups inside it as it likes.
struct ContainerRef {
    std::string id; ///< all 64 digits; empty for none
    std::string pod_uid;
    bool of_docker = false;
    /// Whose part of the cgroup tree it is in, if not the system's. That user can make up any id there.
    std::optional<unsigned> rootless_uid;

    auto operator<=>(const ContainerRef&) const = default;
};

/// What is unknown is empty.
struct ContainerNames {
    std::string container;
    std::string pod;
    std::string pod_namespace;

    bool operator==(const ContainerNames&) const = default;
    [[nodiscard]] bool empty() const { return container.empty() && pod.empty(); }
};

/// The container and batch job that a process runs in; empty for none.
struct Placement {
    std::string container; ///< such as docker:3f4e8a1b2c5d
    ContainerRef ref;
    ContainerNames names; ///< those that /proc tells, which count for less than a ContainerDirectory's
    std::string slurm_job;
    std::string service;          ///< the system's systemd service, without ".service"
    std::string claimed_hub_user; ///< JUPYTERHUB_USER, which a process can set as it likes
};

/// From the texts of /proc/PID/cgroup (v1 or v2) and /proc/PID/environ. Anyone may read the first.
/// The second is empty for other users' processes, and adds what cgroups do not show: Apptainer, JupyterHub, and
/// Slurm without its cgroup plug-in. Nothing else of it is kept. `daemons_job` is the number that the slurmstepd above
/// the process shows. A job whose number none of them gives is known by its SLUID, which Slurm's commands take too.
Placement parse_placement(std::string_view cgroup, std::string_view environment, std::string_view daemons_job = "");

/// A variable of /proc/PID/environ, without any folders, and cut to the longest name. Empty if it is not set.
std::string name_in_variable(std::string_view environment, std::string_view variable);

/// Whether it is 64 hexadecimal digits.
bool is_container_id(std::string_view text);

} // namespace gpuscope
