#include "present/json/report_json.hpp"

#include <algorithm>

#include "model/team.hpp"
#include "platform/clock.hpp"
#include "present/document/figures.hpp"
#include "present/document/report_document.hpp"
#include "present/json/diagnosis_json.hpp"
#include "present/json/document_json.hpp"
#include "present/json/iteration_json.hpp"
#include "present/json/json_values.hpp"
#include "present/json/lines_json.hpp"
#include "present/json/profile_json.hpp"
#include "present/json/trace_json.hpp"
#include "present/wording/hosts.hpp"

namespace gpuscope {
namespace {

using namespace json;

Json statistics_json(const Statistics& statistics) {
    return {{"mean", number(statistics.mean)}, {"min", number(statistics.min)}, {"max", number(statistics.max)}};
}

Json usage_json(const Usage& usage, const Report& report) {
    const bool has_job = report.info.has_job();
    Json gpus = Json::array();
    for (std::size_t i = 0; i < usage.gpus.size(); ++i) {
        const ReportedGpu& gpu = report.gpus[i];
        const GpuUsage& own = usage.gpus[i];
        gpus.push_back({{"host", text(host_name(gpu.device.host, report.info))},
                        {"index", gpu.device.index_on_host()},
                        {"number", gpu.device.index},
                        {"label", gpu.device.label()},
                        {"ranks", gpu.device.ranks},
                        {"uuid", text(gpu.device.uuid)},
                        {"name", text(gpu.device.name)},
                        {"vendor", about(gpu.device.vendor).id},
                        {"in_job", gpu.in_job},
                        {"used_by_job", has_job ? Json(gpu.counts) : Json()},
                        {"energy_joules", number(own.energy_joules)},
                        {"energy_estimated", own.energy_estimated},
                        {"module_energy_joules", number(own.module_energy_joules)},
                        {"job_memory_bytes", statistics_json(own.job_memory_bytes)},
                        {"job_utilization_percent", statistics_json(own.job_utilization_percent)},
                        {"others_memory_bytes", statistics_json(own.others_memory_bytes)},
                        {"others_utilization_percent", statistics_json(own.others_utilization_percent)},
                        {"metrics", by_metric(own.metrics, statistics_json)}});
    }
    const GpuFigures together = gpu_figures(usage, report);
    return {{"energy_joules", number(usage.energy_joules)},
            {"gpu_figures",
             {{"utilization_percent", number(together.utilization_percent)},
              {"sm_active_percent", number(together.sm_active_percent)},
              {"peak_memory_bytes", number(together.peak_memory_bytes)},
              {"peak_temperature_celsius", number(together.peak_temperature_celsius)},
              {"power_watts", number(together.power_watts)}}},
            {"gpus", std::move(gpus)},
            {"job", has_job ? Json{{"metrics", by_metric(usage.job, statistics_json)}} : Json()},
            {"host", {{"metrics", by_metric(usage.host, statistics_json)}}}};
}

Json step_json(const StepReport& step, const Report& report) {
    Json object{{"name", step.name},
                {"count", step.count},
                {"writers", step.writers},
                {"depth", step.depth},
                {"start_seconds", report.info.seconds_at(step.start)},
                {"duration_seconds", to_seconds(step.duration)}};
    object.update(assessment_json(step.diagnosis.assessment));
    object["findings"] = findings_json(step.diagnosis.findings, report.info);
    object["hotspots"] = hotspots_json(step.diagnosis.assessment.hotspots);
    object["iteration"] = iteration_json(step.diagnosis.assessment.iteration);
    object.update(usage_json(step.usage, report));
    for (std::size_t i = 0; i < std::min(step.diagnosis.memory.size(), report.gpus.size()); ++i) {
        object["gpus"][i]["memory"] = memory_json(step.diagnosis.memory[i]);
    }
    object["trace"] = trace_json(step.trace.get(), report);
    return object;
}

Json process_json(const ProcessReport& process, const RecordingInfo& info) {
    const ProcessIdentity identity = process.identity ? *process.identity : ProcessIdentity();
    return {{"pid", process.pid},
            {"host", process.identity || !info.team ? text(host_name(identity.host, info)) : Json()},
            {"rank", optional(identity.rank)},
            {"name", text(identity.name)},
            {"command", text(identity.command)},
            {"user", text(identity.user)},
            {"owner", process.owner == Owner::unknown ? Json() : Json(owner_id(process.owner))},
            {"cpu_seconds", number(process.cpu_seconds)},
            {"peak_host_memory_bytes", number(process.peak_host_memory_bytes)},
            {"peak_gpu_memory_bytes", number(process.peak_gpu_memory_bytes)},
            {"threads", array_of(process.threads, [](const ThreadReport& thread) {
                 return Json{
                     {"tid", thread.tid}, {"name", text(thread.name)}, {"cpu_seconds", number(thread.cpu_seconds)}};
             })}};
}

Json team_json(const Team& team, const RecordingInfo& info) {
    const auto task_json = [&](const Task& task) {
        return Json{{"rank", optional(task.rank)},
                    {"host", text(task.host)},
                    {"launch", task.launch + 1},
                    {"file", task.file},
                    {"start_seconds", number(info.seconds_at(task.start))},
                    {"duration_seconds", number(to_seconds(task.end - task.start))},
                    {"clock_skew_seconds", number(to_seconds(task.clock_skew))},
                    {"complete", task.complete},
                    {"exit_code", optional(task.exit_code)},
                    {"signal", optional(task.signal)},
                    {"gpu_numbers", task.gpus}};
    };
    return {{"job", text(team.job)},
            {"hosts", team.hosts},
            {"launches", team.launches.size()},
            {"missing_ranks", team.missing_ranks()},
            {"unreadable_files", team.unreadable},
            {"tasks", array_of(team.tasks, task_json)}};
}

Json facts_of(const RecordingInfo& info) {
    const RecorderHealth& health = info.health;
    return {{"subject", subject_id(info.subject)},
            {"complete", info.complete},
            {"exit_code", optional(info.exit_code)},
            {"signal", optional(info.signal)},
            {"start_time", info.has_wall_clock ? Json(utc_text(info.start.unix_time)) : Json()},
            {"duration_seconds", info.has_durations ? Json(info.seconds_at(info.end)) : Json()},
            {"interval_seconds", info.has_durations ? Json(to_seconds(info.interval)) : Json()},
            {"command", text(info.command)},
            {"directory", text(info.directory)},
            {"pid", optional(info.pid)},
            {"environment", info.environment},
            {"hostname", text(info.hostname)},
            {"machine", info.machine},
            {"driver_version", text(info.driver.version)},
            {"cuda_version", text(info.driver.cuda_version)},
            {"gpuscope_version", text(info.gpuscope_version)},
            {"injected", text(info.injected)},
            {"notes", info.notes},
            {"team", info.team ? team_json(*info.team, info) : Json()},
            {"recorder",
             {{"ticks", health.ticks},
              {"late_ticks", health.late_ticks},
              {"dropped_readings", health.dropped_readings},
              {"dropped_samples", health.dropped_samples},
              {"ignored_marks", health.ignored_marks},
              {"cpu_seconds", optional(health.cpu_seconds)}}}};
}

Json report_object(const Report& report) {
    const RecordingInfo& info = report.info;
    Json document = merged({{"schema", schema}}, facts_of(info));
    document["duration_seconds"] = info.has_durations ? Json(to_seconds(report.to - report.from)) : Json();
    document["from_seconds"] = info.seconds_at(report.from);
    document.update(diagnosis_json(report.diagnosis, info));
    document["has_stacks"] = report.profile != nullptr;
    document["hotspots"] = hotspots_json(report.diagnosis.assessment.hotspots);
    document["iteration"] = iteration_json(report.diagnosis.assessment.iteration);
    document["imports"] = imports_json(report.profile.get());
    document.update(usage_json(report.usage, report));
    for (std::size_t i = 0; i < std::min(report.diagnosis.gpus.size(), report.gpus.size()); ++i) {
        document["gpus"][i].update(gpu_diagnosis_json(report.diagnosis.gpus[i], info));
    }
    document["steps"] = array_of(report.steps, [&](const StepReport& step) { return step_json(step, report); });
    document["trace"] = trace_json(report.trace.get(), report);
    document["processes"] =
        array_of(report.processes, [&](const ProcessReport& process) { return process_json(process, info); });
    document["events"] = array_of(report.events, [&](const Event& event) {
        const Device gpu = device_of(event.gpu_index, report.gpus);
        return Json{{"seconds", number(info.seconds_at(event.time))},
                    {"host", text(host_name(gpu.host, info))},
                    {"gpu", gpu.index_on_host()},
                    {"gpu_label", gpu.label()},
                    {"kind", event_id(event.kind)},
                    {"xid", event.kind == EventKind::xid ? Json(event.xid) : Json()},
                    {"text", event_text(event)}};
    });
    return document;
}

} // namespace

std::string facts_json(const RecordingInfo& info) {
    return serialised(facts_of(info));
}

std::string report_json(const Report& report) {
    return serialised(report_object(report));
}

std::string report_json_with_document(const Report& report, std::string_view name) {
    Json object = report_object(report);
    object["duration_seconds"] =
        to_seconds(report.to - report.from); // The page's plots need it, even if it is nominal.
    object["document"] = doc::report_document(report, name);
    object["diagnosis_blocks"] =
        diagnosis_blocks_json(report.diagnosis, report.info.start.instant, {report.info.directory, report.profile});
    object["profile"] = profile_json(report);
    return serialised(object);
}

} // namespace gpuscope
