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
    const auto owns = [&](unsigned uid) { return process.identity && process.identity->uid == uid; };
    return (pids.empty() || std::ranges::count(pids, process.pid) > 0) &&
           (uids.empty() || std::ranges::any_of(uids, owns));
}

Result<VisibleDevices> selected_devices(const Selection& selection, const Sample& sample) {
    VisibleDevices named;
    for (const std::string& name : selection.gpus) {
        const auto device = find_named(name, sample);
        RETURN_IF_FAILED(device);
        named.devices.push_back(*device);
    }
    if (selection.only_visible && selection.cuda_visible_devices) {
        VisibleDevices visible = resolve_visible_devices(selection.cuda_visible_devices, sample);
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
