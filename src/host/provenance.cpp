#include "host/provenance.hpp"

#include <algorithm>
#include <array>

#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/version.hpp"
#include "model/command_line.hpp"
#include "model/switches.hpp"
#include "model/team.hpp"
#include "platform/background.hpp"

namespace gpuscope {
namespace {

/// These, the switches and the launchers' variables are kept, as docs/reference/privacy.md says. The rest of an
/// environment may hold secrets.
constexpr auto kept_variables = std::to_array<std::string_view>(
    {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
     "HSA_OVERRIDE_GFX_VERSION", "HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL", "PYTORCH_NO_HIP_MEMORY_CACHING",
     "ZE_AFFINITY_MASK", "ZE_FLAT_DEVICE_HIERARCHY", "ONEAPI_DEVICE_SELECTOR", "SLURM_ARRAY_JOB_ID",
     "SLURM_ARRAY_TASK_ID", "SLURM_LOCALID", "SLURM_JOB_END_TIME", "SLURM_CPUS_PER_TASK", "SLURMD_NODENAME"});

std::string field(std::string_view text, std::string_view key, std::string_view surroundings) {
    std::string_view value = value_of(text, key).value_or("");
    value.remove_prefix(std::min(value.find_first_not_of(surroundings), value.size()));
    return std::string(value.substr(0, value.find_last_not_of(surroundings) + 1));
}

std::string processor_name(const HostRoot& root) {
    constexpr std::size_t first_processor_bytes = 8192; // The whole is slow to read on a large machine.
    const std::string text = read_file(root / "/proc/cpuinfo", first_processor_bytes).value_or("");
    const std::string name = field(text, "model name", "\t :");
    return name.empty() ? field(text, "cpu\t", "\t :") : name; // The latter is POWER's. Arm has neither.
}

std::string system_name(const HostRoot& root) {
    const auto own = read_file(root / "/etc/os-release");
    return field(own ? *own : read_value(root / "/usr/lib/os-release"), "PRETTY_NAME=", "\"'");
}

/// These files wait for the process's memory lock, which a hung driver call may hold.
std::string read_patiently(const std::string& path) {
    return Pending<std::string>([path] { return read_file(path).value_or(""); }).take(1s).value_or("");
}

} // namespace

void read_provenance(const HostRoot& root, int pid, bool inherited, RecordingInfo& info) {
    utsname system{};
    uname(&system);
    info.gpuscope_version = version();
    info.hostname = hostname();
    info.machine = {{"processor", processor_name(root)},
                    {"architecture", system.machine},
                    {"cpus", std::to_string(sysconf(_SC_NPROCESSORS_ONLN))},
                    {"kernel", system.release},
                    {"system", system_name(root)}};
    // By these, the recordings of a job's tasks on one machine line up even if its wall clock was set in between.
    info.machine["boot_id"] = read_value(root / "/proc/sys/kernel/random/boot_id");
    info.machine["uptime_seconds"] = formatted("{:.3f}", to_seconds(info.start.instant.time_since_epoch()));
    if (pid == 0) {
        return;
    }
    info.pid = pid;
    const int source = inherited ? getpid() : pid;
    const HostRoot& place = inherited ? HostRoot() : root;
    info.directory = read_link(place.process(source, "cwd"));
    info.machine["cpu_affinity"] = field(read_value(place.process(source, "status")), "Cpus_allowed_list:", "");
    const std::string environment = read_patiently(place.process(source, "environ"));
    for (std::string_view value : split(environment, '\0')) {
        const std::string_view name = take_until(value, '=');
        if (std::ranges::count(kept_variables, name) + std::ranges::count(switch_names, name) > 0 ||
            Assignment::reads(name)) {
            info.environment.emplace(name, value);
        }
    }
    if (!inherited) {
        info.command = masked_command(split_arguments(read_patiently(place.process(source, "cmdline"))));
    }
}

} // namespace gpuscope
