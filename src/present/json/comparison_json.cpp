#include "present/json/report_json.hpp"

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "present/json/diagnosis_json.hpp"
#include "present/json/iteration_json.hpp"
#include "present/json/json_values.hpp"
#include "present/json/lines_json.hpp"
#include "present/json/trace_json.hpp"
#include "present/wording/comparison_words.hpp"
#include "present/wording/hosts.hpp"

namespace gpuscope {
namespace {

using namespace json;

struct NamedFigure {
    Reading Cost::* figure;
    const char* key;
    const char* change_key;
};

constexpr auto named_figures = std::to_array<NamedFigure>({
    {&Cost::seconds, "duration_seconds", "duration_percent"},
    {&Cost::seconds_each, "each_seconds", "each_percent"},
    {&Cost::work_seconds, "work_seconds", "work_percent"},
    {&Cost::energy_joules, "energy_joules", "energy_percent"},
    {&Cost::cpu_seconds, "cpu_seconds", "cpu_percent"},
    {&Cost::peak_gpu_memory_bytes, "peak_gpu_memory_bytes", "peak_gpu_memory_percent"},
    {&Cost::gpu_busy_seconds, "gpu_busy_seconds", "gpu_busy_percent"},
    {&Cost::sm_active_seconds, "sm_active_seconds", "sm_active_percent"},
});

Json cost_json(const std::optional<Cost>& cost) {
    if (!cost) {
        return {};
    }
    Json object{{"count", cost->count}};
    for (const NamedFigure& each : named_figures) {
        object[each.key] = number(*cost.*each.figure);
    }
    object["energy_estimated"] = cost->energy_estimated;
    object["iteration"] = iteration_json(cost->assessment.iteration);
    object["hotspots"] = hotspots_json(cost->assessment.hotspots);
    return merged(std::move(object), assessment_json(cost->assessment));
}

Json run_json(const Comparison& comparison, Side side, const ComparedFiles& files) {
    const ComparedRun& run = comparison.run(side);
    const RecordingInfo& info = run.info;
    Json runs = Json::array();
    for (const Timing& each : run.timings) {
        runs.push_back({{"file", files.of(comparison, side, runs.size())},
                        {"duration_seconds", number(each.seconds)},
                        {"iteration", iteration_json(each.iteration)}});
    }
    return {{"file", files.of(comparison, side, run.shown)},
            {"runs", std::move(runs)},
            {"subject", subject_id(info.subject)},
            {"command", text(info.command)},
            {"hostname", text(info.hostname)},
            {"start_time", info.has_wall_clock ? Json(utc_text(info.start.unix_time)) : Json()},
            {"complete", info.complete},
            {"exit_code", info.exit_code ? Json(*info.exit_code) : Json()},
            {"signal", info.signal ? Json(*info.signal) : Json()},
            {"driver_version", text(info.driver.version)},
            {"has_stacks", run.profile != nullptr},
            {"gpus", array_of(run.gpus, [&](const Device& gpu) {
                 return Json{{"host", text(host_name(gpu.host, info))},
                             {"index", gpu.index_on_host()},
                             {"uuid", text(gpu.uuid)},
                             {"name", text(gpu.name)}};
             })}};
}

Json part_json(const ComparedPart& part, const Comparison& comparison) {
    Json change = Json::object();
    for (const NamedFigure& each : named_figures) {
        change[each.change_key] = number(part.change_percent(each.figure));
    }
    change["iteration_percent"] = number(part.change_percent(&Cost::iteration_seconds));
    return {{"before", cost_json(part.before)},
            {"after", cost_json(part.after)},
            {"change", std::move(change)},
            {"findings", array_of(part.findings,
                                  [&](const FindingChange& each) {
                                      return Json{{"id", each.id},
                                                  {"change", each.change()},
                                                  {"before", findings_json(each.before, comparison.before.info)},
                                                  {"after", findings_json(each.after, comparison.after.info)}};
                                  })},
            {"trace", trace_comparison_json(part.trace, &part != &comparison.whole)}};
}

Json line_change_json(const LineChange& change) {
    const auto side = [](const LineChange::Cost& cost) {
        return Json{{"file", cost.place ? text(cost.place->file) : Json()},
                    {"line", cost.place && cost.place->line > 0 ? Json(cost.place->line) : Json()},
                    {"seconds", number(cost.seconds)}};
    };
    return merged(line_json(change.place()), {{"gpu_state", change.time->id},
                                              {"before", side(change.before)},
                                              {"after", side(change.after)},
                                              {"change",
                                               {{"seconds", number(change.change_seconds())},
                                                {"seconds_percent", number(change.change_percent())}}}});
}

Json caveat_json(const Caveat& caveat, const Comparison& comparison) {
    return {{"id", caveat.id()},
            {"severity", severity_id(caveat.severity)},
            {"text", caveat_text(caveat, comparison)},
            {"whole_run", caveat.whole_run},
            {"steps", caveat.steps}};
}

} // namespace

std::string comparison_json(const Comparison& comparison, const ComparedFiles& files) {
    Json document{
        {"schema", schema},
        {"summary", trim(comparison_headline(comparison) + ". " + comparison_figures(comparison))},
        {"outcome", pace_id(comparison.pace())},
        {"judged_by", comparison.by_iteration ? "iteration" : "duration"},
        {"judged_change_percent", number(comparison.change_percent())},
        {"noise_percent", number(comparison.measured_noise_percent)},
        {"within_noise", comparison.measured_noise_percent.known() ? Json(comparison.is_within_noise()) : Json()},
        {"comparable", comparison.comparable()},
        {"warnings", array_of(comparison.caveats, [&](const Caveat& each) { return caveat_json(each, comparison); })},
        {"before", run_json(comparison, Side::before, files)},
        {"after", run_json(comparison, Side::after, files)}};
    document.update(part_json(comparison.whole, comparison), true);
    document["lines"] = array_of(comparison.lines, line_change_json);
    document["steps"] = array_of(comparison.steps, [&](const ComparedPart& step) {
        return merged({{"name", step.name}, {"depth", step.depth}}, part_json(step, comparison));
    });
    return serialised(document);
}

} // namespace gpuscope
