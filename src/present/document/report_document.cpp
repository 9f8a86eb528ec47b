#include "present/document/report_document.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/team.hpp"
#include "platform/clock.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/figures.hpp"
#include "present/document/line_section.hpp"
#include "present/document/machine_sections.hpp"
#include "present/document/rank_section.hpp"
#include "present/document/step_section.hpp"
#include "present/document/trace_section.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/labels.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope::doc {
namespace {

using phrase::dotted;

constexpr int longest_command = 400;
/// Any more are among the other findings.
constexpr std::size_t most_report_causes = 12;
constexpr std::size_t usual_findings = 12;

/// "GPU 0" or "GPUs 0, 1", of those that are `wanted`. Empty if there is none.
std::string gpus_where(const Report& report, const auto& wanted) {
    std::vector<std::string> labels;
    for (std::size_t i = 0; i < report.gpus.size(); ++i) {
        if (wanted(report.gpus[i], report.usage.gpus[i])) {
            labels.push_back(report.gpus[i].device.label());
        }
    }
    const std::string list = labels.size() > 8 ? phrase::listed(labels) : join(labels, ", ");
    return labels.empty() ? "" : (labels.size() > 1 ? "GPUs " : "GPU ") + list;
}

/// The job's GPUs, or all if it had none.
std::string models_of(const Report& report) {
    const bool any = std::ranges::any_of(report.gpus, &ReportedGpu::in_job);
    std::vector<Device> devices;
    for (const ReportedGpu& gpu : report.gpus) {
        if (gpu.in_job || !any) {
            devices.push_back(gpu.device);
        }
    }
    return gpu_models_text(devices);
}

std::string start_text(const RecordingInfo& info) {
    if (!info.has_wall_clock) {
        return "";
    }
    const std::string utc = utc_text(info.start.unix_time);
    return formatted("{} {} UTC", utc.substr(0, 10), utc.substr(11, 8));
}

/// Empty if the report is of the whole recording.
std::string range_text(const Report& report) {
    const Instant start = report.info.start.instant;
    return report.from > start || report.to < report.info.end
               ? formatted("only the part from {} to {}", duration_text(report.from - start),
                           duration_text(report.to - start))
               : "";
}

Section answer_section(const Report& report, Answer answer) {
    Section section{"Verdict", Section::Style::answer};
    section.add(std::move(answer));
    section.add(totals_of(report, true));
    const std::string used = gpus_where(report, [](const ReportedGpu& gpu, const GpuUsage&) { return gpu.counts; });
    if (std::ranges::count_if(report.gpus, &ReportedGpu::counts) > 1) {
        section.add(Footnote{formatted("These figures cover {}. Utilisation is their mean, memory is the highest peak "
                                       "on any one, and power and energy are sums.",
                                       used)});
    } else if (!used.empty() && report.gpus.size() > 1) {
        section.add(
            Footnote{formatted("{} {}.", report.info.has_job() ? "The job ran on" : "These figures cover", used)});
    }
    if (std::ranges::any_of(report.usage.gpus, &GpuUsage::energy_estimated)) {
        section.add(Footnote{"Energy with a ~ is estimated from power readings, because the GPU's energy counter was "
                             "not available."});
    }
    return section;
}

std::string readings_text(const RecordingInfo& info) {
    const RecorderHealth& health = info.health;
    if (info.subject == Subject::profile) {
        const Reading overhead = percent_of(health.cpu_seconds.value_or(0), info.seconds_at(info.end));
        return dotted({"worked out from the profile's events",
                       overhead.value_or(0) >= 1
                           ? formatted("profiling took about {:.0f}% of the CPU's time", overhead.value())
                           : ""});
    }
    const double recorders = info.team ? static_cast<double>(info.team->tasks.size()) : 1;
    const auto trouble = [](std::int64_t count, std::string_view one, std::string_view many) {
        return count > 0 ? counted(static_cast<std::size_t>(count), one, many) : "";
    };
    return dotted(
        {info.has_durations ? "every " + duration_text(info.interval) : formatted("{} at unknown times", health.ticks),
         health.cpu_seconds && info.end > info.start.instant
             ? formatted("{} recorder used {:.2f}% of a core", recorders > 1 ? "each" : "the",
                         100 * *health.cpu_seconds / recorders / info.seconds_at(info.end))
             : "",
         trouble(health.late_ticks, "reading was late", "readings were late"),
         trouble(health.dropped_readings, "implausible value was dropped", "implausible values were dropped"),
         trouble(health.dropped_samples, "sample was not written", "samples were not written"),
         trouble(health.ignored_marks, "mark was ignored", "marks were ignored")});
}

Section about_section(const Report& report) {
    const RecordingInfo& info = report.info;
    const auto machine = [&](const char* key, std::string_view before = "", std::string_view after = "") {
        const std::string value = find_value(info.machine, key).value_or("");
        return value.empty() ? "" : formatted("{}{}{}", before, value, after);
    };
    const auto variable = [](const auto& each) { return each.first + "=" + each.second; };
    const Reading memory = report.usage.host["memory_total_bytes"].max;
    const Span ending = ending_text(info);
    const char* const subject = info.subject == Subject::process && !info.pid ? "Job" : "Command";
    Facts facts;
    facts.add(info.subject == Subject::log       ? "Log"
              : info.subject == Subject::profile ? "Profile"
                                                 : subject,
              {shortened(info.command, longest_command), Tone::strong, Cell::Look::code});
    facts.add("Directory", {.text = shortened(info.directory, longest_command), .look = Cell::Look::code});
    facts.add("Time", {dotted({start_text(info), info.has_durations ? duration_text(info.end - info.start.instant) : "",
                               range_text(report)})});
    facts.add("End", {ending.text, ending.tone});
    if (const Team* const team = info.team.get()) {
        facts.add("Tasks", {dotted({team->job.empty() ? "" : "job " + team->job,
                                    formatted("{} on {}", counted(team->tasks.size(), "task", "tasks"),
                                              counted(team->hosts.size(), "host", "hosts"))})});
    }
    facts.add("GPUs", {models_of(report)});
    facts.add("Host", {dotted({info.hostname, machine("processor"), machine("cpus", "", " CPUs"),
                               memory.known() ? bytes_text(memory.value()) + " of memory" : ""})});
    facts.add("System", {dotted({machine("system"), machine("kernel", "Linux "), machine("architecture")})});
    // On a machine of several vendors, NVIDIA's driver has nothing to do with a job on another's GPU.
    const bool is_its_driver =
        info.driver.cuda_version.empty() || !info.has_job() || report.diagnosis.assessment.vendor == Vendor::nvidia;
    facts.add("Software", {dotted({is_its_driver ? driver_label(info.driver) : "",
                                   info.gpuscope_version.empty() ? "" : "gpuscope " + info.gpuscope_version})});
    facts.add("Libraries", {report.diagnosis.frameworks.text()});
    facts.add("Variables", {.text = join(info.environment, " · ", variable), .look = Cell::Look::code});
    facts.add("Readings", {readings_text(info)});
    return {.title = "About this run", .blocks = {std::move(facts)}};
}

} // namespace

Facts totals_of(const Report& report, bool with_utilisation) {
    const GpuFigures gpus = gpu_figures(report.usage, report);
    const Reading cpu = report.usage.job["cpu_percent"].mean;
    Facts facts{.are_totals = true};
    facts.add("Time", report.info.has_durations ? time_cell(to_seconds(report.to - report.from)) : Cell());
    if (with_utilisation) {
        facts.add("Mean utilisation", reading_cell(gpus.utilization_percent, Unit::percent));
        facts.add("Mean SM activity", reading_cell(gpus.sm_active_percent, Unit::percent));
    }
    facts.add("Peak GPU memory", reading_cell(gpus.peak_memory_bytes, Unit::bytes));
    facts.add("GPU energy", energy_cell(report.usage, report));
    facts.add("Mean CPU", {cpu.known() ? formatted("{:.1f} cores", cpu.value() / 100) : ""});
    facts.add("Peak RAM", reading_cell(report.usage.job["host_memory_bytes"].max, Unit::bytes));
    return facts;
}

std::vector<Note> gpu_warnings(const Report& report) {
    const std::string unused = gpus_where(report, [](const ReportedGpu& gpu, const GpuUsage&) {
        return gpu.in_job && !gpu.counts && !gpu.device.integrated;
    });
    const std::string shared = gpus_where(report, [](const ReportedGpu& gpu, const GpuUsage& usage) {
        return gpu.counts && usage.others_memory_bytes.max.value_or(0) > 0;
    });
    std::vector<Note> notes;
    if (!unused.empty() && std::ranges::any_of(report.gpus, &ReportedGpu::counts)) {
        notes.push_back({formatted("The job was also given {}, but was never seen there.", unused), Severity::warning});
    }
    if (!shared.empty()) {
        notes.push_back(
            {formatted("Other processes used {} too. The GPU figures include their memory and work.", shared),
             Severity::warning});
    }
    return notes;
}

Section notes_section(const Report& report, std::string_view name) {
    const RecordingInfo& info = report.info;
    Section section{"Notes", Section::Style::notes};
    if (const std::string range = range_text(report); !range.empty()) {
        section.add(Note{formatted("This report covers {}. The whole recording lasts {}.", range,
                                   duration_text(info.end - info.start.instant))});
    }
    if (!info.complete) {
        section.add(
            Note{formatted("The recording is {}. The figures cover only what was recorded.", ending_text(info).text),
                 Severity::warning});
    }
    for (Note& note : gpu_warnings(report)) {
        section.add(std::move(note));
    }
    for (const std::string& note : info.notes) {
        section.add(Note{note});
    }
    if (std::string demo = demo_note(name); !demo.empty()) {
        section.add(Note{std::move(demo)});
    }
    return section;
}

Cell ending_cell(const RecordingInfo& info) {
    const Span ending = ending_text(info);
    return {info.complete ? ending.text : "incomplete", ending.tone == Tone::plain ? Tone::good : ending.tone,
            Cell::Look::badge};
}

std::string demo_note(std::string_view name) {
    return name.starts_with("demo:")
               ? "This is an example that ships with gpuscope. It was recorded on another machine."
               : "";
}

Document report_document(const Report& report, std::string_view name) {
    const RecordingInfo& info = report.info;
    Document document{.title = {.text = shortened(info.command.empty() ? name : info.command, longest_command),
                                .look = info.subject == Subject::command ? Cell::Look::code : Cell::Look::plain},
                      .byline = dotted({models_of(report), info.hostname, start_text(info), range_text(report)}),
                      .badge = ending_cell(info)};
    const FileNames names(info.directory, report.profile);
    Answer answer = answer_with_causes(report.diagnosis, most_report_causes, info.start.instant, names);
    Section findings{answer.causes.empty() ? "Findings" : "Other findings"};
    Section more_findings{"More findings"};
    for (std::size_t causes = 0; const Finding& finding : report.diagnosis.findings) {
        const FindingEntry entry = entry_of(finding, info.start.instant, names);
        if (finding.comes_first()) {
            document.add({entry.title, Section::Style::alarm, {entry}});
        } else if (!finding.is_cause() || ++causes > answer.causes.size()) {
            (findings.blocks.size() < usual_findings ? findings : more_findings).add(entry);
        }
    }
    if (const std::size_t more = more_findings.blocks.size(); more > 0) {
        findings.add(Footnote{formatted("There {}. `gpuscope report --all` lists all.",
                                        more == 1 ? "is 1 more finding" : formatted("are {} more findings", more))});
        findings.parts.push_back(std::move(more_findings));
    }
    document.add(answer_section(report, std::move(answer)));
    document.add(notes_section(report, name));
    document.add(std::move(findings));
    document.add(rank_section(report));
    document.add(iteration_section(report, names));
    document.add(step_section(report, names));
    document.add(line_section(report, names));
    document.add(trace_section(report, names));
    if (report.profile) {
        document.add(import_section(*report.profile));
        document.add({"Flame graph", Section::Style::flames});
    }
    document.add({"Timeline", Section::Style::plots});
    document.add(event_section(report));
    document.add(memory_section(report));
    document.add(task_section(report));
    document.add(gpu_section(report));
    document.add(process_section(report));
    document.add(statistics_section(report));
    document.add(about_section(report));
    return document;
}

} // namespace gpuscope::doc
