#include "fleet/prometheus/gaps.hpp"

#include "base/text.hpp"
#include "fleet/prometheus/fleet_builder.hpp"

namespace gpuscope::prometheus {
namespace {

std::string some_of(const std::set<std::string>& names) {
    constexpr std::size_t most = 8;
    return first_few({names.begin(), names.end()}, most);
}

} // namespace

std::vector<std::string> gap_notes(const Fleet& fleet, const SeriesList& seen, const SeriesList& down) {
    const auto is_asked_for = [&](const Device& device) {
        return fleet.host.empty() || short_name(device.host) == short_name(fleet.host);
    };
    const auto slot_of = [](const Device& device) { return std::pair(short_name(device.host), device.host_index); };
    std::set<std::string> keys;
    std::set<std::pair<std::string, std::optional<int>>> slots;
    std::set<std::string> unreadable;
    for (const FleetGpu& gpu : fleet.gpus) {
        keys.insert(key_of(gpu.device));
        slots.insert(slot_of(gpu.device));
        if (!gpu.by_gpuscope && !gpu.mig && gpu.metrics["utilization_percent"].values.empty()) {
            unreadable.insert(gpu.device.host);
        }
    }
    std::set<std::string> vanished;
    std::set<std::string_view> instances; // whose GPUs are listed, or are in another note
    for (const TimeSeries& series : seen) {
        instances.insert(series.label("instance"));
        // A card that was replaced by another is not missing.
        if (const Device device = device_of(series, exporter_of(series));
            is_asked_for(device) && !keys.contains(key_of(device)) && !slots.contains(slot_of(device))) {
            vanished.insert(device.label());
        }
    }
    std::set<std::string> failing;
    for (const TimeSeries& series : down) {
        if (!instances.contains(series.label("instance")) && is_asked_for(device_of(series, Exporter::gpuscope))) {
            failing.emplace(series.label("instance"));
        }
    }

    std::vector<std::string> notes;
    if (!unreadable.empty()) {
        notes.push_back(
            formatted("dcgm-exporter on {} reports no utilisation metric that gpuscope knows, so waste there is "
                      "unknown. Configure it to export DCGM_FI_DEV_GPU_UTIL or DCGM_FI_DEV_GPU_UTIL_RATIO.",
                      some_of(unreadable)));
    }
    if (!vanished.empty()) {
        notes.push_back(
            formatted("These GPUs stopped reporting before this range, and are left out: {}.", some_of(vanished)));
    }
    if (!failing.empty()) {
        notes.push_back(formatted("These exporters are down or cannot read their driver, so any GPUs there are left "
                                  "out: {}.",
                                  some_of(failing)));
    }
    return notes;
}

} // namespace gpuscope::prometheus
