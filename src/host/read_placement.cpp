#include "host/read_placement.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t longest_title = 4096;
/// Of a label in DNS. Kubernetes cuts a pod's host name here.
constexpr std::size_t longest_label = 63;

std::string title_of(const HostRoot& root, const Ancestor& ancestor) {
    return read_file(root.process(ancestor.pid, "cmdline"), longest_title).value_or("");
}

/// From Slurm 26.05 a cgroup does not show its job's number. The title of the step's daemon does, and anyone may read
/// it.
std::string slurm_job_of(const HostRoot& root, const std::vector<Ancestor>& ancestors) {
    const auto daemon = std::ranges::find(ancestors, "slurmstepd", &Ancestor::name);
    const std::string title = daemon == ancestors.end() ? "" : title_of(root, *daemon);
    std::string_view rest = title; // slurmstepd: [1234.batch]
    take_until(rest, '[');
    const std::string_view job = take_until(rest, '.');
    return parse_number<std::uint64_t>(job) ? std::string(job) : "";
}

/// Podman and CRI-O run a container under `conmon -c ID -n NAME`.
void add_conmon(const HostRoot& root, const Ancestor& conmon, Placement& placement) {
    const std::string title = title_of(root, conmon);
    const std::vector<std::string_view> words = split(title, '\0');
    const auto value = [&](std::string_view option) {
        const auto found = std::ranges::find(words, option);
        return words.end() - found > 1 ? *(found + 1) : "";
    };
    const std::string_view id = value("-c");
    const ContainerRef& ref = placement.ref;
    if (!is_container_id(id)) {
        return;
    }
    if (placement.container.empty()) { // Rootless Podman makes no cgroup where it may not.
        placement.container = formatted("podman:{}", id.substr(0, short_id_length));
    } else if (id != ref.id || parse_placement(read_value(root.process(conmon.pid, "cgroup")), "").ref.id == id) {
        return; // The real one runs outside its container.
    }
    const std::vector<std::string_view> parts = split(value("-n"), '_'); // k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT
    if (ref.pod_uid.empty() || ref.rootless_uid) {
        placement.names = {.container = std::string(value("-n").substr(0, longest_container_name))};
    } else if (parts.size() == 6 && parts[0] == "k8s") {
        placement.names = {std::string(parts[1]), std::string(parts[2]), std::string(parts[3])};
    }
}

/// Its title is "Apptainer runtime parent: IMAGE" or "Apptainer instance: USER [NAME]". Singularity's is alike, but may
/// lack the image.
void add_apptainer(const HostRoot& root, const Ancestor& starter, Placement& placement) {
    const std::string title = title_of(root, starter);
    std::string_view name = std::string_view(title).substr(0, title.find('\0'));
    std::string_view kind = take_until(name, ':');
    const bool is_apptainer = is_one_of(take_until(kind, ' '), "Apptainer Singularity");
    if (!is_apptainer || (kind != "instance" && kind != "runtime parent")) {
        return;
    }
    if (kind == "instance") {
        take_until(name, '[');
        name = take_until(name, ']');
    }
    name = trim(name).substr(0, longest_container_name);
    if (placement.container.empty()) {
        placement.container = name.empty() ? "apptainer" : formatted("apptainer:{}", name);
    }
    if (placement.container.starts_with("apptainer") && !name.empty()) {
        placement.names.container = name;
    }
}

/// What a pod can tell of itself. Its host name is its name, unless that was cut or it uses the node's network.
ContainerNames own_pod(const HostRoot& root, int pid, std::string_view environment) {
    constexpr std::size_t enough_bytes = 256;
    const auto start_of = [&](std::string_view path) {
        return std::string(trim(read_file(root / path, enough_bytes).value_or("")));
    };
    const std::string hosts = start_of("/etc/hosts");
    if (!hosts.starts_with("# Kubernetes-managed hosts file")) {
        return {};
    }
    ContainerNames names{.container = container_name_in_pod(root, pid),
                         .pod = name_in_variable(environment, "POD_NAME"),
                         .pod_namespace = start_of("/var/run/secrets/kubernetes.io/serviceaccount/namespace")};
    if (const std::string host = start_of("/etc/hostname");
        names.pod.empty() && !contains(hosts, "(host network)") && host.size() < longest_label) {
        names.pod = host.substr(0, host.find('.'));
    }
    if (names.pod_namespace.empty()) {
        names.pod_namespace = name_in_variable(environment, "POD_NAMESPACE");
    }
    return names.pod.empty() ? ContainerNames() : names;
}

} // namespace

Placement read_placement(const HostRoot& root, const ProcessIdentity& process, std::string_view environment) {
    const std::string cgroup = read_value(root.process(process.key.pid, "cgroup"));
    Placement placement = parse_placement(cgroup, environment, slurm_job_of(root, process.ancestors));
    // The outermost runtime counts: what runs inside a container can call itself anything.
    for (const Ancestor& ancestor : std::views::reverse(process.ancestors)) {
        const std::string& name = ancestor.name;
        if (name == "conmon") {
            add_conmon(root, ancestor, placement);
            break;
        }
        if (is_one_of(name.substr(0, name.find(' ')), "starter starter-suid Apptainer Singularity")) {
            add_apptainer(root, ancestor, placement);
            break;
        }
    }
    if (placement.names.empty() && !cgroup.empty() && cgroup == read_value(root / "/proc/self/cgroup")) {
        placement.names = own_pod(root, process.key.pid, environment);
    }
    return placement;
}

std::string container_name_in_pod(const HostRoot& root, int pid) {
    // 1536 1519 8:1 /var/lib/kubelet/pods/UID/containers/NAME/e3d5dec7 /dev/termination-log rw - ext4 /dev/sda1 rw
    const std::string mounts = read_file(root.process(pid, "mountinfo")).value_or("");
    for (const std::string_view line : split(mounts, '\n')) {
        const std::vector<std::string_view> fields = split(line, ' ');
        if (fields.size() > 4 && fields[4] == "/dev/termination-log") {
            const std::vector<std::string_view> path = split(fields[3], '/');
            const bool is_kubelets = path.size() > 3 && path[path.size() - 3] == "containers";
            return is_kubelets ? std::string(path[path.size() - 2].substr(0, longest_label)) : "";
        }
    }
    return "";
}

} // namespace gpuscope
