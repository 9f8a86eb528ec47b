#include "present/document/machine_sections.hpp"

#include "base/text.hpp"
#include "model/team.hpp"
#include "platform/file.hpp"
#include "present/document/diagnosis_blocks.hpp"
#include "present/document/figures.hpp"
#include "present/document/report_document.hpp"
#include "present/wording/glyphs.hpp"
#include "present/wording/hosts.hpp"
#include "present/wording/labels.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope::doc {
namespace {

constexpr std::size_t usual_events = 20;
constexpr std::size_t usual_tasks = 16;
constexpr std::size_t usual_processes = 8;
constexpr std::size_t threads_of_each = 3;
/// Of more than four times as many GPUs, only this many of the busiest and of the least busy are listed at first.
constexpr std::size_t gpus_at_each_end = 8;

Cell whole_number_cell(std::optional<int> number) {
    return number ? Cell{.text = std::to_string(*number), .value = *number} : Cell();
}

/// "…/python train.py". The long folder of a conda environment would push the script's name out of sight.
Cell command_cell(const std::string& command) {
    constexpr std::size_t longest_folder = 20;
    std::vector<std::string> words;
    for (const std::string_view word : split(command, ' ')) {
        const std::size_t slash = word.rfind('/');
        const bool is_long_path = word.starts_with('/') && slash > longest_folder && slash + 1 < word.size();
        words.push_back(is_long_path ? formatted("…{}", word.substr(slash)) : std::string(word));
    }
    Cell cell{shortened(join(words, " "), 120)};
    cell.tooltip = cell.text == command ? "" : shortened(command, 1000);
    return cell;
}

/// With `hide_idle`, a metric that always stayed near zero is an extra row.
template <class Key>
Table metric_table(const std::string& title, const PerMetric<Key, Statistics>& metrics, bool hide_idle = false) {
    Table table{"Statistics: " + title, {{title, Kind::name}, {"Mean"}, {"Least"}, {"Most"}}};
    for (const Key metric : Key::all()) {
        const MetricInfo& info = metric.info();
        const auto cell = [&](Reading reading) { return Cell{reading_cell(reading, info.unit).text}; };
        if (const Statistics& each = metrics[metric];
            each.mean.known() && info.unit != Unit::clock_reasons && info.unit != Unit::joules) {
            table.rows.push_back({.cells = {{std::string(info.label)}, cell(each.mean), cell(each.min), cell(each.max)},
                                  .extra = hide_idle && each.max.value_or(1) < 1});
        }
    }
    return table;
}

} // namespace

Section event_section(const Report& report) {
    Table table{"Events", {{"When", Kind::text}, {"GPU", Kind::text}, {"What happened", Kind::long_name}}};
    for (const Event& event : report.events) {
        const double seconds = report.info.seconds_at(event.time);
        table.rows.push_back(
            {.cells = {{.text = "at " + time_cell(seconds).text, .place = Place{seconds, seconds, event.gpu_index}},
                       {device_of(event.gpu_index, report.gpus).label()},
                       {event_text(event), event.kind == EventKind::recovered ? Tone::plain : Tone::bad}},
             .extra = table.rows.size() >= usual_events});
    }
    return section_of(std::move(table));
}

Section task_section(const Report& report) {
    const Team* const team = report.info.team.get();
    if (team == nullptr) {
        return {};
    }
    Table table{"Tasks",
                {{.title = "Launch", .is_key = true},
                 {.title = "Rank", .is_key = true},
                 {.title = "Host", .kind = Kind::text, .is_key = true},
                 {"GPUs", Kind::text},
                 {"Start"},
                 {"Time"},
                 {.title = "Clock", .help = "How far its host's clock was ahead. The report corrects for that."},
                 {"End", Kind::text},
                 {"File", Kind::name}}};
    const std::vector<bool> extra = beyond_the_top(team->tasks, usual_tasks, [](const Task& task) {
        return std::tuple(!task.complete, task.failed(), task.clock_skew != 0s);
    });
    const auto gpu_text = [&](int gpu) { return std::to_string(device_of(gpu, report.gpus).index_on_host()); };
    for (const Task& task : team->tasks) {
        const double start = report.info.seconds_at(task.start);
        table.rows.push_back(
            {.cells = {team->launches.size() > 1 ? whole_number_cell(static_cast<int>(task.launch) + 1) : Cell(),
                       whole_number_cell(task.rank),
                       {shortened(task.host, 32)},
                       {shortened(join(task.gpus, ",", gpu_text), 24)},
                       {.text = formatted("{:.1f} s", start), .value = start},
                       time_cell(to_seconds(task.end - task.start)),
                       {task.clock_skew == 0s ? "" : formatted("{:+.1f} s", to_seconds(task.clock_skew)),
                        Tone::warning},
                       ending_cell({.complete = task.complete, .exit_code = task.exit_code, .signal = task.signal}),
                       {std::string(base_name(task.file)), Tone::muted}},
             .extra = extra[table.rows.size()]});
    }
    return section_of(std::move(table));
}

Section gpu_section(const Report& report) {
    Table table{"GPUs",
                {{.title = "GPU", .kind = Kind::text, .is_key = true},
                 {"Rank"},
                 {"Name", Kind::name},
                 {.title = "Util", .help = "Mean utilisation"},
                 {.title = "SM", .help = "Mean SM activity"},
                 {.title = "Peak", .help = "The most memory in use"},
                 {.title = "Size", .help = "All its memory"},
                 {"Hottest"},
                 {.title = "Power", .help = "Mean power"},
                 {"Energy"},
                 {"Verdict", Kind::text}}};
    const auto load = [](const GpuUsage& usage) {
        return std::pair(usage.metrics["sm_active_percent"].mean.value_or(0),
                         usage.metrics["utilization_percent"].mean.value_or(0));
    };
    const std::size_t count = report.gpus.size();
    const bool are_many = count > 4 * gpus_at_each_end;
    const std::vector<bool> below_busiest = beyond_the_top(report.usage.gpus, gpus_at_each_end, load);
    const std::vector<bool> least_busy =
        beyond_the_top(report.usage.gpus, are_many ? count - gpus_at_each_end : 0, load);
    std::vector<std::string> modules;
    for (std::size_t i = 0; i < count; ++i) {
        const ReportedGpu& gpu = report.gpus[i];
        const GpuUsage& usage = report.usage.gpus[i];
        const auto& metrics = usage.metrics;
        const Reading utilization = metrics["utilization_percent"].mean;
        // With one GPU, its verdict is the run's.
        const bool has_verdict = count > 1 && i < report.diagnosis.gpus.size();
        table.rows.push_back(
            {.cells = {{gpu.device.label()},
                       {shortened(rank_list(gpu.device.ranks), 16)},
                       {gpu.device.name.substr(gpu.device.name.starts_with("NVIDIA ") ? 7 : 0)},
                       utilization.known() ? reading_cell(utilization, Unit::percent)
                                           : Cell{reading_span(utilization, Unit::percent).text, Tone::muted},
                       reading_cell(metrics["sm_active_percent"].mean, Unit::percent),
                       reading_cell(metrics["memory_used_bytes"].max, Unit::bytes),
                       reading_cell(metrics["memory_total_bytes"].max, Unit::bytes),
                       reading_cell(metrics["temperature_celsius"].max, Unit::celsius),
                       reading_cell(metrics["power_watts"].mean, Unit::watts),
                       energy_cell(usage.energy_joules, usage.energy_estimated),
                       !gpu.counts   ? Cell{gpu.device.integrated ? "integrated"
                                            : gpu.in_job          ? "unused"
                                                                  : "not the job's",
                                            Tone::muted}
                       : has_verdict ? verdict_cell(report.diagnosis.gpus[i].assessment)
                                     : Cell()},
             .extra = below_busiest[i] && !least_busy[i]});
        if (usage.module_energy_joules.known() && !table.rows.back().extra) {
            modules.push_back(formatted("GPU {}'s whole module, with its CPU and memory, used {}.", gpu.device.label(),
                                        joules_text(usage.module_energy_joules.value(), false)));
        }
    }
    Section section = section_of(std::move(table));
    if (are_many) {
        section.add(Footnote{"The busiest and the least busy GPUs are listed first."});
    }
    if (!modules.empty()) {
        section.add(Footnote{join(modules, " ")});
    }
    return section;
}

Section process_section(const Report& report) {
    Table processes{"Processes",
                    {{"PID", Kind::text},
                     {"Rank"},
                     {"Command", Kind::long_name},
                     {"User", Kind::text},
                     {"Owner", Kind::text},
                     {"GPU peak"},
                     {"CPU time"},
                     {"RAM peak"}}};
    Table threads{"Threads",
                  {{"PID", Kind::text}, {"Rank"}, {"Thread", Kind::text}, {"Name", Kind::name}, {"CPU time"}}};
    for (const ProcessReport& process : report.processes) {
        const ProcessIdentity* const identity = process.identity.get();
        const Cell pid{phrase::bare_pid(process.pid, identity)};
        const Cell rank = identity != nullptr ? whole_number_cell(identity->rank) : Cell();
        const bool extra = processes.rows.size() >= usual_processes;
        processes.rows.push_back(
            {.cells = {pid,
                       rank,
                       identity != nullptr
                           ? command_cell(identity->command.empty() ? identity->name : identity->command)
                           : Cell{"not visible", Tone::muted},
                       {identity != nullptr ? shortened(identity->user, 16) : ""},
                       {process.owner == Owner::stranger       ? "not the job's"
                        : process.owner == Owner::presumed_job ? "likely the job's"
                                                               : "",
                        Tone::warning},
                       reading_cell(process.peak_gpu_memory_bytes, Unit::bytes),
                       time_cell(process.cpu_seconds),
                       reading_cell(process.peak_host_memory_bytes, Unit::bytes)},
             .extra = extra});
        // One thread says no more than its process.
        for (std::size_t i = 0; process.threads.size() > 1 && i < std::min(process.threads.size(), threads_of_each);
             ++i) {
            const ThreadReport& thread = process.threads[i];
            threads.rows.push_back(
                {.cells = {pid, rank, {std::to_string(thread.tid)}, {thread.name}, time_cell(thread.cpu_seconds)},
                 .extra = extra || threads.rows.size() >= usual_processes});
        }
    }
    Section section = section_of(std::move(processes));
    section.add(std::move(threads));
    return section;
}

Section statistics_section(const Report& report) {
    Section section{"Statistics"};
    const auto add_part = [&](const std::string& title, const auto& metrics) {
        if (Section part{title}; part.add(metric_table(title, metrics))) {
            section.parts.push_back(std::move(part));
        }
    };
    section.add(metric_table("Job", report.usage.job, true));
    if (report.info.has_job()) {
        add_part("Host", report.usage.host);
    } else {
        section.add(metric_table("Host", report.usage.host));
    }
    for (std::size_t i = 0; i < report.gpus.size(); ++i) {
        add_part("GPU " + report.gpus[i].device.label(), report.usage.gpus[i].metrics);
    }
    return section;
}

} // namespace gpuscope::doc
