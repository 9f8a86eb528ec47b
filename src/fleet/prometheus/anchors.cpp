#include "fleet/prometheus/anchors.hpp"

#include "base/text.hpp"
#include "model/exported_names.hpp"

namespace gpuscope::prometheus {

std::string any_of(const std::set<std::string>& texts) {
    const auto escaped = [](char c) { return std::string(contains("\\.+*?()|[]{}^$", {&c, 1}) ? "\\" : "") + c; };
    return string_literal(join(texts, "|", [&](const std::string& text) { return join(text, "", escaped); }));
}

std::string other_than(const SeriesList& known) {
    constexpr Exporter exporter = Exporter::dcgm;
    std::set<std::string> uuids;
    for (const TimeSeries& series : known) {
        if (exporter_of(series) == exporter) {
            uuids.emplace(series.label(uuid_label(exporter)));
        }
    }
    return uuids.empty() ? "" : formatted("{}!~{}", uuid_label(exporter), any_of(uuids));
}

std::vector<SeriesSpec> anchors_of(const SeriesList& surveyed) {
    std::vector<SeriesSpec> anchors;
    std::map<std::string, std::set<std::string>> names_by_gpu;
    for (const TimeSeries& series : surveyed) {
        const std::string_view name = series.label("__name__");
        if (name == exported::gpu_info.name && anchors.empty()) {
            anchors.push_back({Exporter::gpuscope, SeriesRole::scrapes, std::string(name)});
        } else if (exporter_of(series) == Exporter::dcgm &&
                   name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos) {
            names_by_gpu[key_of(device_of(series, Exporter::dcgm))].emplace(name);
        }
    }
    if (names_by_gpu.empty()) {
        return anchors;
    }
    // The free memory comes first. It is there under MIG too, and unlike the used memory it has no series without a
    // pod while pods have the GPU.
    SeriesSpec anchor = wanted_metric(Exporter::dcgm, "memory_free_bytes");
    anchor.role = SeriesRole::scrapes;
    for (const auto& [key, names] : names_by_gpu) {
        if (std::ranges::none_of(anchor.names(),
                                 [&](const exported::Name& each) { return names.contains(each.name); })) {
            anchor.aliases.push_back({*names.begin()});
        }
    }
    anchors.push_back(std::move(anchor));
    return anchors;
}

} // namespace gpuscope::prometheus
