#include "present/document/report_text.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/text.hpp"
#include "base/units.hpp"
#include "diagnosis/phrases.hpp"
#include "model/team.hpp"
#include "platform/clock.hpp"
#include "present/document/diagnosis_tables.hpp"
#include "present/document/diagnosis_text.hpp"
#include "present/document/step_table.hpp"
#include "present/document/team_view.hpp"
#include "present/document/trace_text.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/hosts.hpp"
#include "present/wording/labels.hpp"

namespace gpuscope {
namespace {

constexpr std::size_t summary_steps = 15;
constexpr std::size_t summary_findings = 3;
constexpr std::size_t report_steps = 40;
constexpr std::size_t report_findings = 12;
constexpr std::size_t report_processes = 8;
constexpr std::size_t report_events = 20;

void write_fact(Document& document, const char* label, std::vector<std::string> parts, Tone tone = Tone::plain) {
    std::erase(parts, "");
    write_labelled(document, label, {join(parts, " · "), tone});
}

std::string value_in(const std::map<std::string, std::string>& map, const std::string& key,
                     std::string_view ending = "") {
    const auto found = map.find(key);
    return found == map.end() || found->second.empty() ? "" : found->second + std::string(ending);
}

std::string health_text(const RecordingInfo& info) {
    const RecorderHealth& health = info.health;
    std::vector<std::string> parts{"every " + duration_text(info.interval)};
    if (health.cpu_seconds && info.end > info.start.instant) {
        parts.push_back(formatted("{:.2f}% of a core", 100 * *health.cpu_seconds / info.seconds_at(info.end)));
    }
    const auto add = [&](std::int64_t count, std::string_view one, std::string_view many) {
        if (count > 0) {
            parts.push_back(counted(static_cast<std::size_t>(count), one, many));
        }
    };
    add(health.late_ticks, "late tick", "late ticks");
    add(health.dropped_readings, "implausible reading dropped", "implausible readings dropped");
    add(health.dropped_samples, "sample not written", "samples not written");
    add(health.ignored_marks, "mark ignored", "marks ignored");
    return join(parts, " · ");
}

void write_facts(Document& document, const Report& report) {
    const RecordingInfo& info = report.info;
    constexpr std::size_t longest_command = 400;
    const char* const subject = info.subject == Subject::process && !info.pid ? "Job" : "Command";
    write_fact(document, info.subject == Subject::log ? "Log" : subject, {shortened(info.command, longest_command)},
               Tone::strong);
    write_fact(
        document, "Time",
        {info.has_wall_clock ? utc_text(info.start.unix_time) : "", duration_text(info.end - info.start.instant)});
    if (report.from > info.start.instant || report.to < info.end) {
        write_fact(document, "Range",
                   {formatted("from {} to {}", duration_text(report.from - info.start.instant),
                              duration_text(report.to - info.start.instant))});
    }
    const Span ending = ending_text(info);
    write_fact(document, "End", {ending.text}, ending.tone);
    write_fact(document, "Tasks", {info.team ? team_label(*info.team) : ""});
    write_fact(document, "Host",
               {info.hostname, value_in(info.machine, "processor"), value_in(info.machine, "cpus", " CPUs")});
    write_fact(document, "Software",
               {driver_label(info.driver), value_in(info.machine, "system"),
                info.gpuscope_version.empty() ? "" : "gpuscope " + info.gpuscope_version});
    std::vector<std::string> variables;
    variables.reserve(info.environment.size());
    for (const auto& [name, value] : info.environment) {
        variables.push_back(formatted("{}={}", name, value));
    }
    write_fact(document, "Variables", variables);
    write_fact(document, "Readings", {health_text(info)});
    for (const std::string& note : info.notes) {
        write_fact(document, "Note", {note}, Tone::warning);
    }
}

/// Of very many, the busiest and the least busy.
std::vector<std::size_t> shown_gpus(const Report& report, bool all) {
    constexpr std::ptrdiff_t at_each_end = 8;
    std::vector<std::size_t> shown(report.gpus.size());
    std::iota(shown.begin(), shown.end(), 0);
    if (!all && std::ssize(shown) > 4 * at_each_end) {
        std::ranges::stable_sort(shown, {}, [&](std::size_t i) {
            const auto& metrics = report.usage.gpus[i].metrics;
            return std::pair(metrics["sm_active_percent"].mean.value_or(0),
                             metrics["utilization_percent"].mean.value_or(0));
        });
        shown.erase(shown.begin() + at_each_end, shown.end() - at_each_end);
        std::ranges::sort(shown);
    }
    return shown;
}

void write_gpus(Document& document, const Report& report, bool all) {
    const std::vector<std::size_t> shown = shown_gpus(report, all);
    const bool has_remark = std::ranges::any_of(shown, [&](std::size_t i) { return !report.gpus[i].counts; });
    const int figures_width = has_remark ? 70 : 62;
    Table table({{"GPU", Align::right},
                 {"Rank", Align::right, 16},
                 {"Name", Align::left, std::clamp(document.width() - figures_width, 8, 28)},
                 {"Util", Align::right},
                 {"SM", Align::right},
                 {"Peak", Align::right},
                 {"of", Align::right},
                 {"Hottest", Align::right},
                 {"Power", Align::right},
                 {"Energy", Align::right},
                 {""}});
    for (const std::size_t i : shown) {
        const ReportedGpu& gpu = report.gpus[i];
        const GpuUsage& usage = report.usage.gpus[i];
        const auto& metrics = usage.metrics;
        const std::string name = gpu.device.name.starts_with("NVIDIA ") ? gpu.device.name.substr(7) : gpu.device.name;
        table.add({{gpu.device.label()},
                   {rank_list(gpu.device.ranks)},
                   {name},
                   reading_span(metrics["utilization_percent"].mean, Unit::percent),
                   cell(metrics["sm_active_percent"].mean, Unit::percent),
                   cell(metrics["memory_used_bytes"].max, Unit::bytes),
                   cell(metrics["memory_total_bytes"].max, Unit::bytes),
                   cell(metrics["temperature_celsius"].max, Unit::celsius),
                   cell(metrics["power_watts"].mean, Unit::watts),
                   {joules_text(usage.energy_joules, usage.energy_estimated)},
                   {gpu.counts   ? ""
                    : gpu.in_job ? "unused"
                                 : "not the job's",
                    Tone::muted}});
    }
    document.add();
    table.write_to(document);
    for (const std::size_t i : shown) {
        if (const Reading joules = report.usage.gpus[i].module_energy_joules; joules.known()) {
            document.paragraph({formatted("GPU {}'s whole module, with its CPU and memory, used {}.",
                                          report.gpus[i].device.label(), joules_text(joules, false)),
                                Tone::muted});
        }
    }
    if (shown.size() < report.gpus.size()) {
        document.paragraph({formatted("These are the busiest and the least busy. `report --all` lists all {} GPUs.",
                                      report.gpus.size()),
                            Tone::muted});
    }
}

/// `wanted` chooses the rows. Those that were never known are left out in any case.
template <class Key>
void write_metrics(Document& document, const std::string& title, const PerMetric<Key, Statistics>& metrics,
                   const auto& wanted) {
    Table table({{title}, {"Mean", Align::right}, {"Least", Align::right}, {"Most", Align::right}});
    bool any = false;
    for (const Key metric : Key::all()) {
        const MetricInfo& info = metric.info();
        if (const Statistics& each = metrics[metric];
            each.mean.known() && info.unit != Unit::clock_reasons && info.unit != Unit::joules && wanted(metric)) {
            table.add({{std::string(info.label)},
                       cell(each.mean, info.unit),
                       cell(each.min, info.unit),
                       cell(each.max, info.unit)});
            any = true;
        }
    }
    if (any) {
        document.add();
        table.write_to(document);
    }
}

void write_processes(Document& document, const Report& report, std::size_t most) {
    Table table({{"PID", Align::right},
                 {"Rank", Align::right},
                 {""},
                 {"GPU peak", Align::right},
                 {"CPU time", Align::right},
                 {"RAM peak", Align::right},
                 {"Command", Align::left, 200}});
    const auto cpu_time = [](Reading seconds) {
        return Span{seconds.known() ? duration_text(from_seconds(seconds.value())) : ""};
    };
    for (const ProcessReport& process : std::span(report.processes).first(std::min(most, report.processes.size()))) {
        const auto& identity = process.identity;
        table.add({{phrase::bare_pid(process.pid, identity.get())},
                   {identity && identity->rank ? std::to_string(*identity->rank) : ""},
                   {process.owner == Owner::stranger       ? "other"
                    : process.owner == Owner::presumed_job ? "likely the job's"
                                                           : "",
                    Tone::warning},
                   cell(process.peak_gpu_memory_bytes, Unit::bytes),
                   cpu_time(process.cpu_seconds),
                   cell(process.peak_host_memory_bytes, Unit::bytes),
                   identity ? Span{identity->command.empty() ? identity->name : identity->command}
                            : Span{"not visible", Tone::muted}});
        // One thread says no more than its process.
        for (std::size_t i = 0; process.threads.size() > 1 && i < std::min<std::size_t>(process.threads.size(), 3);
             ++i) {
            const ThreadReport& thread = process.threads[i];
            table.add({{},
                       {},
                       {},
                       {},
                       cpu_time(thread.cpu_seconds),
                       {},
                       {formatted("└ thread {} {}", thread.tid, thread.name), Tone::muted}});
        }
    }
    document.add();
    table.write_to(document);
    if (report.processes.size() > most) {
        document.paragraph({"`report --all` lists more.", Tone::muted});
    }
}

void write_events(Document& document, const Report& report, std::size_t most) {
    for (const Event& event : std::span(report.events).first(std::min(most, report.events.size()))) {
        document.paragraph({formatted("At {}, GPU {}: {}", duration_text(event.time - report.info.start.instant),
                                      device_of(event.gpu_index, report.gpus).label(), event_text(event)),
                            event.kind == EventKind::recovered ? Tone::plain : Tone::bad});
    }
    if (report.events.size() > most) {
        document.paragraph(
            {counted(report.events.size() - most, "more event is", "more events are") + " left out here.",
             Tone::muted});
    }
}

/// Writes the findings that come before all else, and gives the others.
std::span<const Finding> write_opening(Document& document, const Diagnosis& diagnosis) {
    const auto rest = std::ranges::find_if_not(diagnosis.findings, &Finding::comes_first);
    write_findings(document, {diagnosis.findings.begin(), rest});
    if (rest != diagnosis.findings.begin()) {
        document.add();
    }
    return {rest, diagnosis.findings.end()};
}

void write_diagnosis(Document& document, const Diagnosis& diagnosis, std::span<const Finding> findings,
                     std::size_t most) {
    document.add();
    write_assessment(document, diagnosis.assessment, diagnosis.beside);
    write_findings(document, findings.first(std::min(most, findings.size())));
    if (findings.size() > most) {
        document.add();
        document.paragraph(
            {counted(findings.size() - most, "more finding is", "more findings are") + " in `report --all`.",
             Tone::muted});
    }
}

} // namespace

Span ending_text(const RecordingInfo& info) {
    if (!info.complete && info.team) {
        return {"incomplete: not every task has a whole recording", Tone::warning};
    }
    if (!info.complete) {
        return {"incomplete: it is still being recorded, or its recorder was cut off", Tone::warning};
    }
    if (info.signal) {
        return {formatted("killed by signal {} ({})", *info.signal, strsignal(*info.signal)), Tone::bad};
    }
    return info.exit_code
               ? Span{formatted("exit status {}", *info.exit_code), *info.exit_code == 0 ? Tone::plain : Tone::bad}
               : Span();
}

void write_report(Document& document, const Report& report, bool all) {
    const std::span<const Finding> findings = write_opening(document, report.diagnosis);
    write_facts(document, report);
    write_diagnosis(document, report.diagnosis, findings, all ? SIZE_MAX : report_findings);
    const std::vector<const StepReport*> steps = shown_steps(report, all ? SIZE_MAX : report_steps);
    if (report.info.has_job() || !steps.empty()) {
        document.add();
        write_step_table(document, report, steps);
    }
    write_budget_table(document, report, steps);
    if (report.info.team) {
        write_tasks(document, report, all);
    }
    if (!report.gpus.empty()) {
        write_gpus(document, report, all);
    }
    write_memory_tables(document, report, steps);
    for (std::size_t i = 0; all && i < report.gpus.size(); ++i) {
        write_metrics(document, formatted("GPU {}", report.gpus[i].device.label()), report.usage.gpus[i].metrics,
                      [](GpuMetric) { return true; });
    }
    write_metrics(document, "Job", report.usage.job,
                  [&](JobMetric metric) { return all || report.usage.job[metric].max.value() >= 1; });
    if (all || !report.info.has_job()) {
        write_metrics(document, "Host", report.usage.host, [](HostMetric) { return true; });
    }
    if (!report.processes.empty()) {
        write_processes(document, report, all ? SIZE_MAX : report_processes);
    }
    if (!report.events.empty()) {
        document.add();
        write_events(document, report, all ? SIZE_MAX : report_events);
    }
    write_trace(document, report, steps, all);
}

void write_summary(Document& document, const Report& report) {
    const std::span<const Finding> findings = write_opening(document, report.diagnosis);
    const std::vector<const StepReport*> steps = shown_steps(report, summary_steps);
    write_step_table(document, report, steps);
    write_events(document, report, 3);
    write_budget_table(document, report, steps);
    write_trace_summary(document, report);
    write_diagnosis(document, report.diagnosis, findings, summary_findings);
}

} // namespace gpuscope
