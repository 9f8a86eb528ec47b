#include "model/selection.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope {
namespace {

Result<DeviceRef> find_named(const std::string& name, const Sample& sample) {
    const auto labelled = parse_label(name);
    const GpuSample* const found = labelled ? find_gpu(sample, labelled->gpu_index) : nullptr;
    if (found != nullptr &&
        (!labelled->slice || std::ranges::count(found->slices, *labelled->slice, &Slice::index) > 0)) {
        return *labelled;
    }
    if (const auto device = find_by_uuid(name, sample)) {
        return *device;
    }
    const auto index_of = [](const GpuSample& gpu) { return std::to_string(gpu.device.index); };
    return fail(formatted("--gpu {} matches no GPU, or more than one.", name),
                formatted("Give an index ({}) or a UUID from `gpuscope info`.", join(sample.gpus, ", ", index_of)));
}

/// By its name, or by its id: as we show it, short or whole.
bool names_container(std::string_view name, const ProcessIdentity& who) {
    constexpr std::size_t whole_id_length = 64;
    const std::string_view id = std::string_view(who.container).substr(who.container.find(':') + 1);
    return !id.empty() && (name == who.container_name || name == who.container || name == id ||
                           (name.size() == whole_id_length && name.starts_with(id)));
}

} // namespace

std::optional<DeviceRef> parse_label(std::string_view label) {
    const bool has_slice = contains(label, ":");
    const auto gpu = parse_number<std::uint16_t>(take_until(label, ':'));
    const auto slice = parse_number<std::uint16_t>(label);
    if (!gpu || (has_slice && !slice)) {
        return std::nullopt;
    }
    return DeviceRef{*gpu, slice ? std::optional<int>(*slice) : std::nullopt};
}

bool Selection::includes(const Process& process) const {
    static const ProcessIdentity nobody;
    const ProcessIdentity& who = process.identity ? *process.identity : nobody;
    const auto allows = [](const auto& list, const auto& value) {
        return list.empty() || std::ranges::count(list, value) > 0;
    };
    const auto is_user = [&](const std::string& name) {
        return name == who.user || name == who.jupyterhub_user || (who.uid && parse_number<unsigned>(name) == who.uid);
    };
    const auto is_container = [&](const std::string& name) { return names_container(name, who); };
    return allows(pids, process.pid) && allows(namespaces, who.pod_namespace) && allows(pods, who.pod) &&
           (containers.empty() || std::ranges::any_of(containers, is_container)) &&
           ((users.empty() && uids.empty()) || std::ranges::any_of(users, is_user) ||
            (who.uid && std::ranges::count(uids, *who.uid) > 0));
}

std::string_view Selection::process_option() const {
    for (const auto& [option, is_given] : {std::pair{"--user", !users.empty() || !uids.empty()},
                                           {"--namespace", !namespaces.empty()},
                                           {"--pod", !pods.empty()},
                                           {"--container", !containers.empty()},
                                           {"--pid", !pids.empty()}}) {
        if (is_given) {
            return option;
        }
    }
    return "";
}

Result<VisibleDevices> selected_devices(const Selection& selection, const Sample& sample) {
    VisibleDevices named;
    for (const std::string& name : selection.gpus) {
        const auto device = find_named(name, sample);
        RETURN_IF_FAILED(device);
        named.devices.push_back(*device);
    }
    if (selection.only_visible && selection.variables != DeviceVariables()) {
        VisibleDevices visible = unhidden_devices(selection.variables, sample);
        std::erase_if(visible.devices,
                      [&](DeviceRef each) { return !selection.gpus.empty() && !named.includes(each); });
        return visible;
    }
    if (selection.gpus.empty()) {
        for (const GpuSample& gpu : sample.gpus) {
            named.devices.push_back({.gpu_index = gpu.device.index});
        }
    }
    return named;
}

Result<Sample> narrowed(const Selection& selection, Sample sample) {
    const auto selected = selected_devices(selection, sample);
    RETURN_IF_FAILED(selected);
    std::erase_if(sample.gpus, [&](const GpuSample& gpu) { return !selected->includes({gpu.device.index}); });
    std::erase_if(sample.events, [&](const Event& event) { return !selected->includes({event.gpu_index}); });
    for (GpuSample& gpu : sample.gpus) {
        const int index = gpu.device.index;
        std::erase_if(gpu.slices, [&](const Slice& slice) { return !selected->includes({index, slice.index}); });
        std::erase_if(gpu.processes, [&](const Process& process) {
            sample.unowned_processes += !process.identity && !selection.includes(process) ? 1U : 0U;
            return !selection.includes(process) || !selected->includes({index, process.slice});
        });
    }
    return sample;
}

} // namespace gpuscope
