#include "host/placement.hpp"

#include <array>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t container_id_length = 64;
constexpr std::size_t short_id_length = 12;
constexpr std::size_t longest_name = 64;

std::string_view runtime_in(std::string_view path) {
    constexpr auto runtimes = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"kubepods", "k8s"}, {"libpod", "podman"}, {"docker", "docker"}});
    for (const auto& [marker, runtime] : runtimes) {
        if (contains(path, marker)) {
            return runtime;
        }
    }
    return "container";
}

/// As s5K1KKYAYG5D00.
bool is_sluid(std::string_view part) {
    constexpr std::size_t length = 14;
    return part.size() == length && part.starts_with('s') &&
           part.find_first_not_of("0123456789ABCDEFGHJKMNPQRSTVWXYZ", 1) == std::string_view::npos;
}

void read_cgroup_path(std::string_view path, Placement& placement, std::string& sluid) {
    constexpr std::string_view lxc = "lxc.payload.";
    // Seen from another cgroup namespace, the path has lost its beginning.
    const bool of_slurm = contains(path, "slurm") || contains(path, "/step_");
    for (std::string_view part : split(path, '/')) {
        if (part.starts_with("job_") && of_slurm && parse_number<std::uint64_t>(part.substr(4))) {
            placement.slurm_job = part.substr(4);
        } else if (is_sluid(part) && of_slurm) {
            sluid = part;
        } else if (part.starts_with(lxc)) {
            placement.container = formatted("lxc:{}", part.substr(lxc.size(), longest_name));
        }
        // The id stands alone, or as in docker-<id>.scope.
        part = take_until(part, '.');
        const std::string_view id = part.substr(part.find_last_of("-:") + 1);
        if (id.size() == container_id_length && id.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
            placement.container = formatted("{}:{}", runtime_in(path), id.substr(0, short_id_length));
        }
    }
}

} // namespace

Placement parse_placement(std::string_view cgroup, std::string_view environment, std::string_view daemons_job) {
    Placement placement{.slurm_job = std::string(daemons_job)};
    std::string sluid;
    for (const std::string_view line : split(cgroup, '\n')) {
        read_cgroup_path(line, placement, sluid);
    }
    for (std::string_view value : split(environment, '\0')) {
        const std::string_view name = take_until(value, '=');
        if (name == "SLURM_JOB_ID" && placement.slurm_job.empty() && parse_number<std::uint64_t>(value)) {
            placement.slurm_job = value;
        } else if ((name == "APPTAINER_CONTAINER" || name == "SINGULARITY_CONTAINER") && placement.container.empty()) {
            placement.container = formatted("apptainer:{}", base_name(value).substr(0, longest_name));
        }
    }
    placement.slurm_job = placement.slurm_job.empty() ? sluid : placement.slurm_job;
    return placement;
}

} // namespace gpuscope
