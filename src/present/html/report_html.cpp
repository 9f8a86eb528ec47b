#include "present/html/report_html.hpp"

#include <algorithm>

#include "present/document/report_document.hpp"
#include "present/export/export_output.hpp"
#include "present/html/page.hpp"
#include "present/json/api_json.hpp"
#include "present/json/document_json.hpp"
#include "present/json/profile_json.hpp"
#include "present/json/report_json.hpp"
#include "stats/series_reader.hpp"

namespace gpuscope {
namespace {

using exports::JsonObject;
using json::Json;

/// Under 5 MB, which any mail server takes.
constexpr std::size_t most_page_bytes = 4'800'000;
/// More than this makes no plot better, and the file slower to open.
constexpr std::size_t most_series_bytes = 2'500'000;
constexpr std::size_t most_points = 2000;
constexpr std::size_t least_points = 200;
constexpr std::size_t detailed_steps = 100;
constexpr std::size_t detailed_compared_steps = 40;

template <class Key> void keep_chosen(Json& part, const PerMetric<Key, bool>& chosen) {
    for (const Key metric : Key::all()) {
        if (!part.is_null() && !chosen[metric]) {
            part["metrics"].erase(std::string(metric.info().name));
        }
    }
}

/// A thousand steps with every metric of eight GPUs would be 15 MB, so only the longest keep statistics, of a few.
/// The parts of a trace and the steps' lines are left to the document, which has them too.
std::string slim_report_json(Report report, std::size_t detailed) {
    const std::vector<bool> is_short = doc::beyond_the_top(report.steps, detailed, &StepReport::duration);
    for (std::size_t i = 0; StepReport& step : report.steps) {
        step.trace = nullptr;
        step.diagnosis.assessment.hotspots.clear();
        if (is_short[i++]) {
            step.usage.gpus.clear();
            step.diagnosis.memory.clear();
        }
    }
    Json document = Json::parse(report_json(report));
    if (Json& trace = document["trace"]; !trace.is_null()) {
        trace["gpus"] = trace["processes"] = Json::array();
    }
    const auto usual = series::Choice::usual();
    for (std::size_t i = 0; Json& step : document["steps"]) {
        if (is_short[i++]) {
            step["host"] = step["job"] = nullptr;
        }
        keep_chosen(step["host"], usual.host);
        keep_chosen(step["job"], usual.job);
        for (Json& gpu : step["gpus"]) {
            keep_chosen(gpu, usual.gpu);
        }
    }
    return json::line_of(document);
}

/// As much as fits: first the rarer metrics go, and then points.
Result<std::string> fitted_series_json(const Excerpt& excerpt, std::size_t most_bytes) {
    return series::read(excerpt, most_points, series::Choice::all()).map([&](const series::Table& whole) {
        std::string text = api::series_json(whole, excerpt);
        for (std::size_t group = 1;
             text.size() > most_bytes && (group == 1 || whole.axis.size() >= group * least_points); ++group) {
            series::Table table{.axis = {.begin = whole.axis.begin}, .thinned = whole.thinned || group > 1};
            for (std::size_t i = 0; i < whole.axis.size(); i += group) {
                table.axis.ends.push_back(whole.axis.ends[std::min(i + group, whole.axis.size()) - 1]);
            }
            table.merge(whole, series::Choice::usual());
            text = api::series_json(table, excerpt);
        }
        return text;
    });
}

std::string meta_of(const PageRun& run) {
    return api::meta_json(run.excerpt, api::Mode::recording, run.name);
}

/// Adds a run's documents to the object, which is then `most_bytes` long at most.
Result<std::string> with_run(JsonObject object, const PageRun& run, std::size_t detailed, std::size_t most_bytes) {
    return api::properties_json(run.excerpt).and_then([&](const std::string& properties) {
        object.add_json("meta", meta_of(run))
            .add_json("info", properties)
            .add_json("report", slim_report_json(run.report, detailed));
        const std::size_t room = most_bytes - std::min(most_bytes, object.text().size());
        return fitted_series_json(run.excerpt, std::min(room, most_series_bytes)).map([&](const std::string& series) {
            return object.add_json("series", series).text();
        });
    });
}

std::size_t room_beside(const JsonObject& data) {
    return most_page_bytes - std::min(most_page_bytes, page_html(data.text()).size());
}

} // namespace

Result<std::string> report_html(const PageRun& run, const std::vector<doc::Section>& more) {
    doc::Document document = doc::report_document(run.report, run.name);
    document.sections.insert(document.sections.end(), more.begin(), more.end());
    JsonObject data;
    data.add("kind", std::string_view("report"));
    const std::size_t room = room_beside(data);
    data.add_json("document", json::line_of(document))
        .add_json("profile", json::line_of(json::profile_json(run.report)));
    return with_run(data, run, detailed_steps, room).map(page_html);
}

Result<std::string> comparison_html(Comparison comparison, const ComparedFiles& files, const PageRun& before,
                                    const PageRun& after) {
    for (ComparedPart& step : comparison.steps) {
        step.trace.reset();
        for (std::optional<Cost>* cost : {&step.before, &step.after}) {
            if (*cost) {
                (*cost)->assessment.hotspots.clear();
            }
        }
    }
    JsonObject data;
    data.add("kind", std::string_view("comparison"))
        .add_json("meta", meta_of(after))
        .add_json("comparison", api::one_line(comparison_json(comparison, files)))
        .add_json("document", json::line_of(doc::comparison_document(comparison, files)));
    const std::size_t room = room_beside(data) / 2;
    return with_run({}, before, detailed_compared_steps, room).and_then([&](const std::string& earlier) {
        return with_run({}, after, detailed_compared_steps, room).map([&](const std::string& later) {
            return page_html(data.add_json("before", earlier).add_json("after", later).text());
        });
    });
}

} // namespace gpuscope
