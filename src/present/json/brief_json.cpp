#include "present/json/brief_json.hpp"

#include "base/text.hpp"
#include "present/document/brief.hpp"
#include "present/json/diagnosis_json.hpp"
#include "present/json/iteration_json.hpp"
#include "present/json/lines_json.hpp"
#include "present/wording/conclusions.hpp"

namespace gpuscope {
namespace {

using json::Json;

/// Those `keys` of an object of the full report, with its texts cut to size.
Json brief_part(const Json& full, std::string_view keys, const Brief& brief) {
    Json part = Json::object();
    for (const std::string_view key : split(keys, ' ')) {
        const Json& value = full.at(key);
        if (value.is_object()) {
            part[key] = brief_part(
                value, key == "location" ? "file line function code" : "seconds count basis spread_seconds", brief);
        } else if (!value.is_string()) {
            part[key] = value;
        } else {
            const auto& text = value.get_ref<const std::string&>();
            part[key] = key == "advice" ? brief.whole(text) : key == "file" ? brief.cut_path(text) : brief.cut(text);
        }
    }
    return part;
}

} // namespace

std::string brief_json(const Report& report) {
    const Diagnosis& diagnosis = report.diagnosis;
    Json run = json::diagnosis_json(diagnosis, report.info);
    run["evidence"] = wording::headline(diagnosis) + ".";
    run["iteration"] = json::iteration_json(diagnosis.assessment.iteration);
    run["work_seconds"] = json::number(diagnosis.assessment.ledger.judged());
    const Json hotspots = json::hotspots_json(diagnosis.assessment.hotspots);
    return fit_brief(diagnosis, [&](const Brief& brief) {
        const auto finding_part = [&](const Finding* each) {
            return brief_part(run["findings"].at(static_cast<std::size_t>(each - diagnosis.findings.data())),
                              "id title severity confidence cost_seconds location inside evidence advice", brief);
        };
        const auto hotspot_part = [&](const Hotspot* each) {
            return brief_part(hotspots.at(static_cast<std::size_t>(each - diagnosis.assessment.hotspots.data())),
                              "file line function code library_function seconds category", brief);
        };
        Json object =
            json::merged({{"schema", json::schema}},
                         brief_part(run, "verdict confidence healthy evidence advice iteration work_seconds", brief));
        object["findings"] = json::array_of(brief.findings, finding_part);
        object["hotspots"] = json::array_of(brief.lines, hotspot_part);
        object["findings_left_out"] = brief.findings_left_out;
        object["hotspots_left_out"] = brief.lines_left_out;
        return json::serialised(object);
    });
}

} // namespace gpuscope
