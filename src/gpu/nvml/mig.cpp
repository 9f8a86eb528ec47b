#include "gpu/nvml/mig.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "gpu/nvml/memory.hpp"

namespace gpuscope::nvml {
namespace {

constexpr double most_slices = 64;

/// "NVIDIA A100-SXM4-40GB MIG 1g.5gb" has the profile 1g.5gb.
std::string profile_in(const std::string& name) {
    constexpr std::string_view marker = "MIG ";
    const std::size_t at = name.rfind(marker);
    return at == std::string::npos ? name : name.substr(at + marker.size());
}

/// The profiles 3g.40gb and 1c.3g.40gb are both of a GPU instance with three of the chip's seven parts.
double parts_in(std::string_view profile) {
    profile = profile.substr(0, profile.find("g."));
    return parse_number<double>(profile.substr(profile.rfind('.') + 1)).value_or(1);
}

} // namespace

bool MigLayout::refresh(const Api& api, nvmlDevice_t device) {
    if (!supported_) {
        return false;
    }
    const Reading mode = two_numbers(api.mig_mode, device)[0];
    supported_ = enabled_ || !is_lasting(mode.reason());
    if (!mode.known()) {
        return false;
    }
    const bool was_enabled = std::exchange(enabled_, mode.value() == NVML_DEVICE_MIG_ENABLE);
    entries_.clear();
    const double count = enabled_ ? std::min(number(api.most_slices, device).value_or(0), most_slices) : 0;
    for (unsigned i = 0; i < static_cast<unsigned>(count); ++i) {
        nvmlDevice_t handle{};
        if (api.slice_handle(device, i, &handle) == NVML_SUCCESS) {
            entries_.push_back({handle, Slice{.index = static_cast<int>(i),
                                              .uuid = text(api.uuid, handle),
                                              .profile = profile_in(text(api.name, handle)),
                                              .gpu_instance = number(api.gpu_instance, handle),
                                              .compute_instance = number(api.compute_instance, handle)}});
        }
    }
    std::map<unsigned, Instance> before = std::exchange(instances_, {});
    for (const SliceHandle& entry : entries_) {
        const auto id = static_cast<unsigned>(entry.slice.gpu_instance.value_or(0));
        if (entry.slice.gpu_instance.known() && !instances_.contains(id)) {
            instances_[id] =
                before.contains(id) ? std::move(before[id]) : Instance{std::make_unique<Gpm>(api, device, id)};
        }
    }
    return enabled_ != was_enabled;
}

std::vector<Slice> MigLayout::read(const Api& api, ProcessList& processes) const {
    std::vector<Slice> slices;
    for (const SliceHandle& entry : entries_) {
        Slice& slice = slices.emplace_back(entry.slice);
        const Memory memory = read_memory(api, entry.handle);
        slice.memory_used_bytes = memory.used;
        slice.memory_total_bytes = memory.total;
        ProcessList own = read_processes(api, entry.handle, memory.total);
        processes.dropped += own.dropped;
        processes.unknown = own.unknown != Reason::none ? own.unknown : processes.unknown;
        for (Process& process : own.processes) {
            process.slice = slice.index;
            process.readings["utilization_percent"] = Reason::mig;
            processes.processes.push_back(std::move(process));
        }
    }
    return slices;
}

Reading MigLayout::read_activity(std::vector<Slice>& slices, Reason without_gpm, Instant time) {
    Reading unknown = Reason::unsupported;
    double active_parts = 0;
    double parts = 0;
    for (auto& [id, instance] : instances_) {
        Reading& percent = instance.sm_active_percent;
        if (without_gpm != Reason::none) {
            percent = without_gpm;
        } else if (const auto readings = instance.gpm->read(time)) {
            percent = gpm_counters.front().metric.checked(readings->front());
        }
        double own_parts = 0;
        for (Slice& slice : slices) {
            if (slice.gpu_instance == Reading(id)) {
                slice.sm_active_percent = percent;
                own_parts = parts_in(slice.profile);
            }
        }
        if (!percent.known()) {
            unknown = percent;
        }
        active_parts += percent.value_or(0) * own_parts;
        parts += own_parts;
    }
    const bool all_known = std::ranges::all_of(slices, &Reading::known, &Slice::sm_active_percent);
    return all_known && parts > 0 ? Reading(active_parts / parts) : unknown;
}

} // namespace gpuscope::nvml
