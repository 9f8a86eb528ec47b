#include "host/placement.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t container_id_length = 64;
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

/// From "podUID" or "kubepods-burstable-podUID.slice", where systemd has underscores for hyphens. A static pod's has
/// neither.
std::string pod_uid_in(std::string_view part) {
    part = take_until(part, '.');
    if (const std::size_t start = part.find("-pod"); start != std::string_view::npos) {
        part.remove_prefix(start + 1);
    }
    std::string uid(part.starts_with("pod") ? part.substr(3) : "");
    std::ranges::replace(uid, '_', '-');
    const bool has_its_length = uid.size() == 32 || uid.size() == 36;
    return has_its_length && uid.find_first_not_of("0123456789abcdef-") == std::string::npos ? uid : "";
}

/// It stands alone, or as in docker-<id>.scope or <pod>.slice:cri-containerd:<id>.
std::string_view container_id_in(std::string_view part) {
    if (contains(part, "conmon-")) { // It watches the container from outside.
        return "";
    }
    part = part.substr(part.rfind(':') + 1);
    part = take_until(part, '.');
    part = part.substr(part.rfind('-') + 1);
    return is_container_id(part) ? part : "";
}

void read_cgroup_path(std::string_view line, Placement& placement, std::string& sluid) {
    constexpr std::string_view lxc = "lxc.payload.";
    constexpr std::string_view service = ".service";
    take_until(line, ':');
    take_until(line, ':');
    // Seen from another cgroup namespace, the path has lost its beginning.
    const bool of_slurm = contains(line, "slurm") || contains(line, "/step_");
    ContainerRef outer; // what the parts so far have shown
    bool is_nested = false;
    bool in_service = false;
    for (const std::string_view part : split(line, '/')) {
        if (part.starts_with("job_") && of_slurm && parse_number<std::uint64_t>(part.substr(4))) {
            placement.slurm_job = part.substr(4);
        } else if (is_sluid(part) && of_slurm) {
            sluid = part;
        } else if (part.starts_with(lxc)) {
            placement.container = formatted("lxc:{}", part.substr(lxc.size(), longest_name));
            is_nested = true;
        } else if (part.ends_with(service) && !is_nested && !std::exchange(in_service, true)) {
            const std::string_view name = part.substr(0, part.size() - service.size());
            outer.rootless_uid =
                name.starts_with("user@") ? parse_number<unsigned>(name.substr(name.find('@') + 1)) : std::nullopt;
            placement.service = name.substr(0, longest_container_name);
        }
        if (outer.pod_uid.empty()) {
            outer.pod_uid = pod_uid_in(part);
        }
        if (const std::string_view id = container_id_in(part); !id.empty()) {
            const std::string_view runtime = outer.pod_uid.empty() ? runtime_in(line) : "k8s";
            placement.container = formatted("{}:{}", runtime, id.substr(0, short_id_length));
            if (!std::exchange(is_nested, true)) {
                outer.id = id;
                outer.of_docker = outer.pod_uid.empty() && contains(line.substr(0, line.find(id)), "docker");
                placement.ref = outer;
            }
        }
    }
}

/// What Apptainer and Singularity call `variable`.
std::string apptainers(std::string_view environment, std::string_view variable) {
    const std::string value = name_in_variable(environment, formatted("APPTAINER_{}", variable));
    return value.empty() ? name_in_variable(environment, formatted("SINGULARITY_{}", variable)) : value;
}

} // namespace

Placement parse_placement(std::string_view cgroup, std::string_view environment, std::string_view daemons_job) {
    Placement placement{.slurm_job = std::string(daemons_job)};
    std::string sluid;
    for (const std::string_view line : split(cgroup, '\n')) {
        read_cgroup_path(line, placement, sluid);
    }
    if (const std::string job = name_in_variable(environment, "SLURM_JOB_ID");
        placement.slurm_job.empty() && parse_number<std::uint64_t>(job)) {
        placement.slurm_job = job;
    }
    if (const std::string image = apptainers(environment, "CONTAINER"); !image.empty() && placement.container.empty()) {
        const std::string instance = apptainers(environment, "INSTANCE");
        placement.container = formatted("apptainer:{}", image.substr(0, longest_name));
        placement.names.container = instance.empty() ? image : instance;
    }
    placement.claimed_hub_user = name_in_variable(environment, "JUPYTERHUB_USER");
    placement.slurm_job = placement.slurm_job.empty() ? sluid : placement.slurm_job;
    return placement;
}

std::string name_in_variable(std::string_view environment, std::string_view variable) {
    while (!environment.empty()) {
        std::string_view value = take_until(environment, '\0');
        if (take_until(value, '=') == variable) {
            return std::string(base_name(value).substr(0, longest_container_name));
        }
    }
    return "";
}

bool is_container_id(std::string_view text) {
    return text.size() == container_id_length && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

} // namespace gpuscope
