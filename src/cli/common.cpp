#include "cli/common.hpp"

#include <algorithm>
#include <ranges>

#include "base/units.hpp"
#include "cli/output.hpp"
#include "compare/gate.hpp"
#include "health/doctor.hpp"
#include "host/users.hpp"

namespace gpuscope::cli {
namespace {

Result<std::string> parse_gpu(const std::string& name) {
    const std::string lower = lower_case(name);
    if (parse_label(name) || lower.starts_with("gpu-") || lower.starts_with("mig-")) {
        return name;
    }
    return fail(formatted("'{}' is not a GPU index or UUID.", name),
                "Give indices or UUIDs, such as 0,1 or GPU-5e3c; a MIG slice is 0:2.");
}

Result<int> parse_pid(const std::string& text) {
    if (const auto pid = parse_number<int>(text); pid && *pid > 0) {
        return *pid;
    }
    return fail(formatted("'{}' is not a PID.", text), "`gpuscope snapshot` lists the PIDs on the GPUs.");
}

Result<std::string> parse_owner_name(const std::string& name) {
    if (name.empty()) {
        return fail("A name is empty.", "Give one name, or several with commas between them.");
    }
    return name;
}

bool has_process_of(const std::string& user, const Sample& sample) {
    const Selection selection{.users = {user}};
    return std::ranges::any_of(sample.gpus, [&](const GpuSample& gpu) {
        return std::ranges::any_of(gpu.processes, [&](const Process& process) { return selection.includes(process); });
    });
}

} // namespace

Option flag(std::string names, std::string help, bool& target, bool value) {
    const auto parse = [value](const std::string& /*nothing*/) { return Result<bool>(value); };
    return parsed_option(std::move(names), "", std::move(help), target, parse);
}

Option duration_option(std::string names, std::string help, Duration& target, Duration least, Duration most) {
    const auto parse = [least, most](const std::string& text) {
        const auto duration = parse_duration(text);
        return duration && (*duration < least || *duration > most)
                   ? fail(formatted("{} is out of range.", text),
                          formatted("Give a time between {:g}s and {:g}s.", to_seconds(least), to_seconds(most)))
                   : duration;
    };
    return parsed_option(std::move(names), "TIME", std::move(help), target, parse);
}

std::vector<Option> together(const std::vector<std::vector<Option>>& groups) {
    const auto all = std::views::join(groups);
    return {all.begin(), all.end()};
}

std::vector<Option> under_heading(std::string_view group, std::vector<Option> options) {
    for (Option& option : options) {
        option.group = group;
    }
    return options;
}

Option gpu_option(Scope& scope) {
    return list_option("-g,--gpu",
                       "Only these GPUs, by index (as in nvidia-smi) or UUID. A MIG slice is written as 0:2",
                       scope.selection.gpus, parse_gpu);
}

Option visible_option(Scope& scope) {
    return flag("--visible", "Only the GPUs in CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES or ZE_AFFINITY_MASK",
                scope.selection.only_visible);
}

Option user_option(Scope& scope) {
    return list_option("-u,--user", "Only these users' processes, by login name, uid or JupyterHub name",
                       scope.selection.users, parse_owner_name);
}

Option container_option(Scope& scope) {
    return list_option("--container", "Only the processes in these containers, by name or id",
                       scope.selection.containers, parse_owner_name);
}

Option pod_option(Scope& scope) {
    return list_option("--pod", "Only the processes in these Kubernetes pods", scope.selection.pods, parse_owner_name);
}

Option namespace_option(Scope& scope) {
    return list_option("--namespace", "Only the processes in these Kubernetes namespaces", scope.selection.namespaces,
                       parse_owner_name);
}

Option pid_option(Scope& scope) {
    return list_option("-p,--pid", "Only these processes", scope.selection.pids, parse_pid);
}

Option interval_option(Scope& scope) {
    Duration& interval = scope.sampler.interval;
    return duration_option("-i,--interval", formatted("Time between readings (default: {:g}s)", to_seconds(interval)),
                           interval, 50ms, 1h);
}

Option no_gpm_option(Scope& scope) {
    return flag("--no-gpm", "Do not read the GPU's performance counters, so that a profiler can use them",
                scope.sampler.gpm, false);
}

Option wake_option(Scope& scope) {
    const auto all = [](const std::string& /*nothing*/) { return Result<Vendors>(Vendors::all()); };
    return parsed_option("--wake", "", "Also read GPUs that are asleep to save power. This wakes them",
                         scope.sampler.wake, all);
}

Option timeout_option(Scope& scope) {
    return duration_option("--timeout",
                           "How long to wait for the driver to start, or for a host to answer (default: 10s)",
                           scope.sampler.start_timeout, 100ms, 10min);
}

Option fail_on_option(std::vector<std::string>& conditions) {
    return list_option("--fail-on",
                       "Exit with status 3 if the report shows one of these ids, such as cpu-spin or host-cpu. "
                       "`warning` or `critical` matches every finding that is at least that severe",
                       conditions, parse_condition);
}

Option json_option(bool& json) {
    return flag("--json", "Print JSON", json);
}

Option force_option(bool& force) {
    return flag("-f,--force", "Overwrite the output if it exists", force);
}

Option text_option(std::string names, std::string value, std::string help, std::string& target,
                   const std::optional<Failure>& if_empty) {
    const auto parse = [if_empty](const std::string& text) {
        return text.empty() && if_empty ? tl::unexpected(*if_empty) : Result<std::string>(text);
    };
    return parsed_option(std::move(names), std::move(value), std::move(help), target, parse);
}

Option noted(Option option, std::string& given) {
    const std::string name(split(option.names, ',').back());
    option.set = [set = option.set, name, &given](const std::string& text) {
        given = name;
        return set(text);
    };
    return option;
}

Option arguments(std::string name, std::string help, std::vector<std::string>& target) {
    return {std::move(name), "...", std::move(help),
            [&target](const std::string& text) -> Result<void> {
                target.push_back(text);
                return {};
            },
            true};
}

Result<void> find_local_users(Scope& scope) {
    std::optional<Sample> sample;
    for (const std::string& user : scope.selection.users) {
        const auto uid = look_up_uid(user);
        if (uid) {
            scope.selection.uids.push_back(*uid);
        } else if (!has_process_of(user, sample ? *sample : sample.emplace(take_snapshot(scope.sampler, {})))) {
            return tl::unexpected(uid.error());
        }
    }
    return {};
}

Result<Sample> look(const Scope& scope, SnapshotExtras extras) {
    extras.cuda = extras.cuda || scope.selection.needs_cuda();
    Sample sample = take_snapshot(scope.sampler, extras);
    if (sample.failure) {
        if (std::ranges::none_of(sample.gpus, [](const GpuSample& gpu) {
                return gpu.device.vendor != Vendor::nvidia && !gpu.device.integrated && gpu.read_at;
            })) {
            return fail(sample.failure->cause, sample.failure->remedy + doctor_hint);
        }
        complain(formatted("Some GPUs are missing. {}{}", sample.failure->message(), doctor_hint));
    }
    std::vector<std::string> models;
    for (const GpuSample& gpu : sample.gpus) {
        if (gpu.device.vendor == Vendor::nvidia) {
            models.push_back(gpu.device.name);
        }
    }
    if (scope.selection.needs_cuda() && models.size() > 1 && (!sample.cuda || sample.cuda->failure) &&
        environment_variable("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
        const std::string cause =
            "The CUDA driver did not report its order of the GPUs, which the numbers in CUDA_VISIBLE_DEVICES refer to.";
        // CUDA puts the fastest first, and equal GPUs in the order of the bus.
        if (std::ranges::adjacent_find(models, std::not_equal_to()) != models.end()) {
            return fail(cause,
                        std::string("Put UUIDs in that variable, or set CUDA_DEVICE_ORDER=PCI_BUS_ID.") + doctor_hint);
        }
        complain(cause + " The GPUs are all the same model, so the order of the PCI bus is assumed.");
    }
    return sample;
}

tl::unexpected<Failure> none_visible(const Selection& selection, Vendor vendor, std::string_view purpose) {
    return fail(formatted("{}, which leaves no GPU {}{}.", selection.variables.text(vendor), purpose,
                          selection.gpus.empty() ? "" : " among those named by --gpu"),
                "In a cluster job, ask the scheduler for a GPU. Otherwise change or unset the variable.");
}

Result<Sample> look_at_selection(Scope scope, SnapshotExtras extras) {
    // GPUs that are named by index can be read without waiting for the others.
    for (const std::string& name : scope.selection.gpus) {
        scope.sampler.only_gpus.push_back(parse_number<int>(name).value_or(-1));
    }
    if (scope.selection.only_visible || std::ranges::count(scope.sampler.only_gpus, -1) > 0) {
        scope.sampler.only_gpus.clear();
    }

    return look(scope, extras).and_then([&](Sample sample) { return narrowed(scope.selection, std::move(sample)); });
}

} // namespace gpuscope::cli
