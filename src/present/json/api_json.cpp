#include "present/json/api_json.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "model/clock_reasons.hpp"
#include "model/selection.hpp"
#include "present/json/diagnosis_json.hpp"
#include "present/json/document_json.hpp"
#include "present/json/json.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/panels.hpp"
#include "present/wording/property_list.hpp"
#include "stats/series_reader.hpp"

namespace gpuscope::api {
namespace {

using namespace json;

constexpr auto unit_ids = std::to_array<std::string_view>({"percent", "bytes", "bytes_per_second", "celsius", "watts",
                                                           "joules", "megahertz", "seconds", "count", "clock_reasons"});
static_assert(unit_ids.size() == static_cast<std::size_t>(Unit::clock_reasons) + 1);
constexpr auto mode_ids = std::to_array<std::string_view>({"live", "recording", "fleet", "hosts"});
constexpr auto kind_ids = std::to_array<std::string_view>({"gauge", "level", "counter", "state"});
static_assert(kind_ids.size() == static_cast<std::size_t>(Kind::state) + 1);

Json metrics_json(std::span<const MetricInfo> metrics) {
    return array_of(metrics, [](const MetricInfo& metric) {
        return Json{{"name", metric.name},
                    {"label", metric.label},
                    {"unit", unit_ids.at(static_cast<std::size_t>(metric.unit))},
                    {"kind", kind_ids.at(static_cast<std::size_t>(metric.kind))},
                    {"help", metric.help}};
    });
}

/// From the id of each value of an enumeration to its words.
template <class Enum> Json glossary(Enum first, Enum last, const auto& id, const auto& words) {
    Json object = Json::object();
    for (auto value = static_cast<int>(first); value <= static_cast<int>(last); ++value) {
        object[id(static_cast<Enum>(value))] = words(static_cast<Enum>(value));
    }
    return object;
}

Json panel_json(const plots::Panel& panel) {
    const auto curve_json = [](const plots::Curve& curve) {
        constexpr auto scopes = std::to_array<std::string_view>({"gpu", "host", "job"});
        constexpr auto colours =
            std::to_array<std::string_view>({"utilization", "sm", "memory", "temperature", "power"});
        return Json{
            {"scope", scopes.at(static_cast<std::size_t>(curve.scope()))},
            {"metric", curve.info().name},
            {"colour", colours.at(static_cast<std::size_t>(curve.tone) - static_cast<std::size_t>(Tone::utilization))},
            {"is_area", curve.is_area}};
    };
    return {{"id", panel.id},
            {"title", panel.title},
            {"limit", panel.limit ? Json(panel.limit->info().name) : Json()},
            {"curves", array_of(panel.curves, curve_json)}};
}

Json labelled(std::vector<Property> properties) {
    std::erase_if(properties, [](const Property& property) { return property.label.empty(); });
    return array_of(properties, [](const Property& property) {
        return Json{{"key", property.key}, {"label", property.label}, {"text", property.text}};
    });
}

} // namespace

std::string one_line(std::string_view document) {
    std::string line;
    line.reserve(document.size());
    while (!document.empty()) { // No string holds a raw line break.
        line += trim(take_until(document, '\n'));
    }
    return line;
}

std::string meta_json(const Excerpt& excerpt, Mode mode, std::string_view name) {
    const RecordingInfo& info = excerpt.info();
    const auto use_json = [](const UseInfo& use) {
        return Json{{"key", use.key}, {"label", wording::label(use.use)}, {"set_aside", use.use >= Use::startup}};
    };
    const auto clock_reason_json = [](const ClockReason& reason) {
        return Json{{"bit", reason.bit}, {"id", reason.id}, {"label", reason.text}};
    };
    return line_of({{"schema", schema},
                    {"gpuscope_version", version()},
                    {"mode", mode_ids.at(static_cast<std::size_t>(mode))},
                    {"name", name},
                    {"hostname", text(info.hostname)},
                    {"start_unix_seconds", info.has_wall_clock ? number(to_seconds(info.start.unix_time)) : Json()},
                    {"first_seconds", number(info.seconds_at(excerpt.start()))},
                    {"end_seconds", number(info.seconds_at(excerpt.end()))},
                    {"interval_seconds", to_seconds(info.interval)},
                    {"complete", info.complete},
                    {"has_job", info.has_job()},
                    {"metrics",
                     {{"gpu", metrics_json(gpu_metrics)},
                      {"process", metrics_json(process_metrics)},
                      {"host", metrics_json(host_metrics)},
                      {"job", metrics_json(job_metrics)}}},
                    {"panels", array_of(plots::panels(), panel_json)},
                    {"verdicts", glossary(Verdict::gpu_compute, Verdict::unknown, verdict_id, wording::meaning)},
                    {"uses", array_of(uses, use_json)},
                    {"reasons", glossary(Reason::not_read, Reason::not_recorded, reason_id, reason_text)},
                    {"clock_reasons", array_of(known_clock_reasons, clock_reason_json)}});
}

std::string sample_json(const Sample& sample, const RecordingInfo& info) {
    // Spliced, as parsing it again would double what a tick costs.
    std::string line = one_line(snapshot_json(sample, std::nullopt));
    line.pop_back();
    return line + formatted(R"(,"seconds": {:.3f},"failure": {}}})", info.seconds_at(sample.time),
                            sample.failure ? failure_json(*sample.failure) : "null");
}

std::string properties_json(const Sample& sample, const VisibleDevices& selected, const DeviceVariables& variables) {
    Json document = Json::parse(info_json(sample, selected, variables));
    std::size_t place = 0;
    for (const GpuSample& gpu : sample.gpus) {
        if (!selected.includes({gpu.device.index})) {
            continue;
        }
        Json& object = document["gpus"][place++];
        object["index"] = gpu.device.index; // As in a snapshot. The property of that name repeats on each host.
        object["basic"] = labelled(panel_properties(gpu, sample, variables));
        object["sections"] = array_of(all_properties(gpu, sample, variables), [](const PropertySection& section) {
            return Json{{"title", section.title}, {"properties", labelled(section.properties)}};
        });
    }
    return line_of(document);
}

Result<std::string> properties_json(const Excerpt& excerpt) {
    return series::last_sample(excerpt).map([&](const Sample& sample) {
        return properties_json(sample, selected_devices({}, sample).value(), excerpt.info().device_variables());
    });
}

std::string window_json(const Diagnosis& diagnosis, const RecordingInfo& info, Duration window) {
    Json document{{"schema", schema},
                  {"seconds", number(info.seconds_at(info.end))},
                  {"window_seconds", number(to_seconds(window))}};
    document.update(diagnosis_json(diagnosis, info));
    document["gpus"] = array_of(diagnosis.gpus, [&](const GpuDiagnosis& gpu) {
        return merged({{"index", gpu.device.index}, {"number", gpu.device.index}, {"uuid", text(gpu.device.uuid)}},
                      gpu_diagnosis_json(gpu, info));
    });
    document["diagnosis_blocks"] = diagnosis_blocks_json(diagnosis, info.start.instant);
    return line_of(document);
}

std::string growth_json(const RecordingInfo& info, int revision) {
    return line_of({{"schema", schema},
                    {"end_seconds", number(info.seconds_at(info.end))},
                    {"complete", info.complete},
                    {"revision", revision}});
}

std::string failure_json(const Failure& failure) {
    return line_of({{"error", failure.cause}, {"remedy", text(failure.remedy)}});
}

} // namespace gpuscope::api
