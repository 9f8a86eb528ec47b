#include "cli/snapshot.hpp"

#include <algorithm>
#include <memory>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/hosts.hpp"
#include "cli/output.hpp"
#include "host/device_holders.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "present/json/hosts_json.hpp"
#include "present/json/json.hpp"
#include "present/terminal/hosts_text.hpp"
#include "present/terminal/memory_text.hpp"
#include "present/terminal/snapshot_text.hpp"
#include "remote/hosts.hpp"

namespace gpuscope::cli {
namespace {

Result<int> snapshot_of_hosts(const SnapshotOptions& options) {
    remote::Options remote = remote_options(options.scope);
    remote.counters = options.counters;
    const std::vector<RemoteHost> hosts = remote::read_once(remote);
    const auto views = transformed(hosts, [](const RemoteHost& host) { return HostView{&host}; });
    const std::vector<ShownHost> shown = shown_hosts(views, options.scope.selection);
    TextLines out = output_lines();
    if (options.brief) {
        write_brief_hosts(out, shown);
    } else {
        write_hosts(out, shown, options.counters);
    }
    RETURN_IF_FAILED(options.json ? print(hosts_json(shown, anchor_now().unix_time)) : print(out));
    if (std::ranges::all_of(shown, [](const ShownHost& host) { return host.gpus.empty(); })) {
        return fail("No host has shown a GPU.", "The output gives the reason for each.");
    }
    return exit_ok;
}

} // namespace

Result<int> run_snapshot(const SnapshotOptions& options) {
    if (!options.scope.hosts.empty()) {
        return snapshot_of_hosts(options);
    }
    const auto sample = look_at_selection(options.scope, {.every_metric = options.json || options.counters,
                                                          .counters = options.counters,
                                                          .properties = options.counters});
    RETURN_IF_FAILED(sample);
    if (sample->gpus.empty()) {
        const DeviceVariables& set = options.scope.selection.variables;
        complain(formatted("{} leaves no GPU to show. Drop --visible to see them all.",
                           set.cuda ? "CUDA_VISIBLE_DEVICES"
                                    : set.text(set.level_zero ? Vendor::intel : Vendor::amd) + ", which"));
        if (!options.json) {
            return exit_ok;
        }
    }
    if (const std::string_view option = options.scope.selection.process_option();
        option != "--pid" && sample->unowned_processes > 0) {
        complain(formatted("{} leaves out {} whose owner is not visible from here.", option,
                           counted(sample->unowned_processes, "process", "processes")));
    }
    const bool explain = !options.scope.selection.filters_processes() && (options.json || !options.brief);
    std::optional<std::vector<DeviceHolder>> holders;
    if (explain && std::ranges::any_of(sample->gpus, has_unattributed_memory)) {
        const auto search = [root = options.scope.sampler.root] { return find_device_holders(root); };
        holders = Pending<std::vector<DeviceHolder>>(search).take(2s);
    }
    if (options.json) {
        return print(snapshot_json(*sample, holders));
    }
    TextLines out = output_lines();
    if (options.brief) {
        write_brief_snapshot(out, {&*sample, 1});
    } else {
        write_snapshot(out, *sample, options.counters);
    }
    if (explain) {
        auto gpus = transformed(sample->gpus, [](const GpuSample& gpu) { return &gpu; });
        std::erase_if(gpus, [](const GpuSample* gpu) { return !has_unattributed_memory(*gpu); });
        write_unattributed(out, gpus, holders);
    }
    return print(out);
}

Command snapshot_command() {
    const auto options = std::make_shared<SnapshotOptions>();
    Scope& scope = options->scope;
    return {"snapshot",
            {json_option(options->json),
             flag("-b,--brief", "Print one line for each GPU, with its users", options->brief),
             flag("-c,--counters",
                  "Also measure SM activity (how much of the chip is used), PCIe traffic and CPU use. This takes half "
                  "a second",
                  options->counters),
             hosts_option(scope), gpu_option(scope), visible_option(scope), user_option(scope), pid_option(scope),
             container_option(scope), pod_option(scope), namespace_option(scope), no_gpm_option(scope),
             wake_option(scope), timeout_option(scope)},
            [options] { return run_snapshot(*options); },
            nullptr,
            [options] { return check_scope(options->scope); }};
}

} // namespace gpuscope::cli
