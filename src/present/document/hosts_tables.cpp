#include "present/document/hosts_tables.hpp"

#include <ranges>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "present/document/figures.hpp"
#include "present/wording/labels.hpp"

namespace gpuscope::doc {
namespace {

using ShownGpus = std::span<const ShownGpu>;

/// Unknown if that of any is, because a part would pass for the whole.
Reading sum_over(ShownGpus gpus, GpuMetric metric) {
    Reading sum = 0.0;
    for (const ShownGpu& each : gpus) {
        add_required(sum, each.gpu->readings[metric], Reason::unsupported);
    }
    return sum;
}

/// Over the GPUs that report it.
Cell mean_percent_cell(const auto& gpus, GpuMetric metric, Tone tone) {
    Reading sum;
    double count = 0;
    for (const GpuSample* gpu : gpus) {
        add_known(sum, gpu->readings[metric]);
        count += gpu->readings[metric].known() ? 1 : 0;
    }
    Cell cell = reading_cell(sum.scaled(1 / std::max(count, 1.0)), Unit::percent);
    cell.tone = tone;
    cell.share = sum.known() ? std::optional(sum.value() / count / 100) : std::nullopt;
    return cell;
}

Cell used_memory_cell(ShownGpus gpus) {
    const Reading used = sum_over(gpus, "memory_used_bytes");
    const Reading total = sum_over(gpus, "memory_total_bytes");
    const Reading percent = percent_of(used, total);
    if (!percent.known()) {
        return reading_cell(used, Unit::bytes);
    }
    return {.text = formatted("{:.{}f}/{:.0f} GiB", used.value() / gibibyte, used.value() < 10 * gibibyte ? 1 : 0,
                              total.value() / gibibyte),
            .tone = Tone::memory,
            .value = used.value(),
            .share = std::min(percent.value() / 100, 1.0)};
}

Cell models_cell(ShownGpus gpus) {
    return {gpu_models_text(
        transformed(gpus, [](const ShownGpu& each) { return Device{.name = short_name(each.gpu->device)}; }))};
}

/// "1 Xid 79, 5 gpu-compute": the worst first, and then the commonest. The free GPUs have a column of their own.
Cell states_cell(ShownGpus gpus) {
    struct Count {
        const Cell* state;
        std::size_t gpus;
    };
    const auto weight = [](const Count& count) {
        return std::tuple(count.state->tone == Tone::bad, count.state->tone == Tone::warning, count.gpus);
    };
    std::vector<Count> counts;
    for (const ShownGpu& gpu : gpus) {
        const auto same = std::ranges::find(counts, gpu.state.text, [](const Count& each) { return each.state->text; });
        ++(same != counts.end() ? *same : counts.emplace_back(Count{&gpu.state, 0})).gpus;
    }
    if (counts.size() == 1) {
        return *counts.front().state;
    }
    std::erase_if(counts, [](const Count& count) { return count.state->text == "free"; });
    std::ranges::stable_sort(counts, std::greater(), weight);
    Cell cell = *counts.front().state;
    cell.tooltip = formatted("{}: {}", cell.text, cell.tooltip);
    constexpr std::size_t most_states = 2;
    const auto count_text = [](const Count& count) { return formatted("{} {}", count.gpus, count.state->text); };
    cell.text =
        join(counts | std::views::take(most_states), ", ", count_text) + (counts.size() > most_states ? ", …" : "");
    return cell;
}

Cell owners_cell(const RemoteHost& host, ShownGpus gpus) {
    const ShownHost part{&host,
                         transformed(gpus, [](const ShownGpu& each) { return ShownGpu{each.gpu, each.processes}; })};
    return {join(user_totals({&part, 1}), ", ", &UserTotal::name)};
}

Table::Row gpus_row(Cell first, const RemoteHost& host, ShownGpus gpus, Cell free) {
    const auto samples = transformed(gpus, std::mem_fn(&ShownGpu::gpu));
    const auto celsius = [](const GpuSample* gpu) {
        return gpu->readings["temperature_celsius"].value_or(-most_counted);
    };
    return {{std::move(first), models_cell(gpus), std::move(free),
             mean_percent_cell(samples, "utilization_percent", Tone::utilization),
             mean_percent_cell(samples, "sm_active_percent", Tone::sm), used_memory_cell(gpus),
             reading_cell(std::ranges::max(samples, {}, celsius)->readings["temperature_celsius"], Unit::celsius),
             reading_cell(sum_over(gpus, "power_watts"), Unit::watts), states_cell(gpus), owners_cell(host, gpus)}};
}

Cell host_link(const RemoteHost& host) {
    return {.text = host.name, .tone = Tone::strong, .link = {{"host", host.name}}};
}

Cell index_cell(const GpuSample& gpu, std::optional<int> slice = {}) {
    return {.text = device_label(gpu.device.index, slice), .value = gpu.device.index};
}

/// For a host that has no GPU to show.
Cell why_no_gpus(const RemoteHost& host) {
    if (host.status == HostStatus::connecting) {
        return {"connecting…", Tone::muted};
    }
    if (!host.sample.failure) {
        return {host.sample.gpus.empty() ? "Its driver is starting." : "It has none of the GPUs given with --gpu.",
                Tone::muted};
    }
    return {.text = formatted("{}: {}", host.status == HostStatus::up ? "no GPU" : status_id(host.status),
                              host.sample.failure->cause),
            .tone = host.status == HostStatus::down ? Tone::bad : Tone::warning,
            .tooltip = host.sample.failure->remedy};
}

/// A host's only GPU would repeat the host's row.
ShownGpus gpus_with_rows(const ShownHost& host) {
    return host.host->sample.gpus.size() > 1 ? ShownGpus(host.gpus) : ShownGpus();
}

std::size_t count_free(ShownGpus gpus) {
    return static_cast<std::size_t>(std::ranges::count(gpus, true, &ShownGpu::is_free));
}

} // namespace

std::string hosts_headline(std::span<const ShownHost> hosts) {
    std::map<HostStatus, std::size_t> not_up;
    std::size_t gpus = 0;
    std::size_t free = 0;
    for (const ShownHost& each : hosts) {
        ++not_up[each.host->status];
        gpus += each.gpus.size();
        free += count_free(each.gpus);
    }
    not_up.erase(HostStatus::up);
    const std::string troubles =
        join(not_up, ", ", [](const auto& each) { return formatted("{} {}", each.second, status_id(each.first)); });
    return counted(hosts.size(), "host", "hosts") + (troubles.empty() ? "" : " (" + troubles + ")") +
           (gpus > 0 ? formatted(" · {} of {} free", free, counted(gpus, "GPU", "GPUs")) : "");
}

Table hosts_table(std::span<const ShownHost> hosts, bool with_gpus) {
    constexpr std::size_t state_column = 8;
    Table table{.title = "Hosts",
                .columns = {{"Host", Kind::owner},
                            {"GPUs", Kind::owner},
                            {"Free", Kind::number, "The GPUs that `gpuscope pick` would take"},
                            {"Util", Kind::number, "The share of time in which the GPU ran anything"},
                            {.title = "SM", .help = "The share of the chip that had work", .is_minor = true},
                            {"Memory"},
                            {.title = "Temp", .help = "For a host, that of its hottest GPU", .is_minor = true},
                            {.title = "Power", .is_minor = true},
                            {"State", Kind::text, "A fault, or else what has limited the work in the last minute"},
                            {"Users", Kind::name}}};
    for (const ShownHost& each : hosts) {
        const auto& [host, gpus] = each;
        if (gpus.empty()) {
            table.rows.push_back({.cells = {host_link(*host)}, .remark = why_no_gpus(*host)});
            continue;
        }
        const std::size_t free = count_free(gpus);
        table.rows.push_back(gpus_row(host_link(*host), *host, gpus,
                                      {.text = formatted("{}/{}", free, gpus.size()),
                                       .tone = free > 0 ? Tone::accent : Tone::muted,
                                       .value = static_cast<double>(free)}));
        if (const auto& failure = host->sample.failure) { // Some GPUs may be missing from the row.
            table.rows.back().cells.at(state_column) = state_badge("driver error", Tone::bad, failure->message());
        }
        for (const ShownGpu& gpu : with_gpus ? gpus_with_rows(each) : ShownGpus()) {
            table.rows.emplace_back(gpus_row(index_cell(*gpu.gpu), *host, {&gpu, 1}, {})).depth = 1;
        }
    }
    table.drop_empty_columns();
    if (table.columns.size() == 1) { // The remarks need one to stand in.
        table.columns.push_back({"State", Kind::name});
        std::ranges::for_each(table.rows, [](Table::Row& row) { row.cells.push_back(row.remark); });
    }
    return table;
}

int count_rows(std::span<const ShownHost> hosts) {
    std::size_t rows = hosts.size();
    std::ranges::for_each(hosts, [&](const ShownHost& host) { rows += gpus_with_rows(host).size(); });
    return static_cast<int>(rows);
}

Table users_table(std::span<const ShownHost> hosts) {
    Table table{.title = "Users",
                .columns = {{"User", Kind::owner},
                            {"GPUs", Kind::number, "A GPU that is shared counts for each of its users"},
                            {"Util", Kind::number, "The mean over those GPUs"},
                            {"Memory"},
                            {"Hosts", Kind::name}}};
    for (const UserTotal& user : user_totals(hosts)) {
        table.rows.push_back({{{.text = user.name, .tone = Tone::strong, .link = {{"user", user.name}}},
                               reading_cell(static_cast<double>(user.gpus.size()), Unit::count),
                               mean_percent_cell(user.gpus, "utilization_percent", Tone::utilization),
                               reading_cell(user.memory_bytes, Unit::bytes),
                               {join(user.hosts, ", ")}}});
    }
    return table;
}

Table processes_table(std::span<const ShownHost> hosts) {
    Table table{
        .title = "Processes",
        .columns = {{"Host", Kind::owner},
                    {"GPU"},
                    {"PID"},
                    {"User", Kind::owner},
                    {"GPU mem"},
                    {.title = "GPU%", .is_minor = true},
                    {.title = "CPU%", .is_minor = true},
                    {"Time"},
                    {.title = "Job", .kind = Kind::owner, .help = "Its Slurm job, pod or container", .is_minor = true},
                    {"Command", Kind::name}}};
    for (const auto& [host, gpus] : hosts) {
        for (const ShownGpu& gpu : gpus) {
            for (const Process* process : gpu.processes) {
                const auto cell = [&](ProcessMetric metric) {
                    return reading_cell(process->readings[metric], metric.info().unit);
                };
                const bool has_command = process->identity && !process->identity->command.empty();
                table.rows.push_back({{host_link(*host),
                                       index_cell(*gpu.gpu, process->slice),
                                       {.text = std::to_string(process->pid), .value = process->pid},
                                       {process_owner(*process)},
                                       cell("memory_bytes"),
                                       cell("utilization_percent"),
                                       cell("cpu_percent"),
                                       cell("elapsed_seconds"),
                                       {process_placement(*process)},
                                       {has_command ? process->identity->command : process_name(*process).text}}});
            }
        }
    }
    table.drop_empty_columns();
    return table;
}

std::string host_trouble(const RemoteHost& host) {
    if (host.sample.failure || host.source != HostSource::nvidia_smi) {
        return host.sample.failure.value_or(Failure()).message();
    }
    return formatted(
        "{}, so only nvidia-smi is read. SM activity, CPU use, Xid errors, MIG slices, graphics programs "
        "and containers are missing, and verdicts say less. To get them, put this release of gpuscope into "
        "~/.local/bin there.",
        host.has_unusable_gpuscope ? "Its gpuscope is too old or does not start" : "It has no gpuscope");
}

std::vector<Note> hosts_notes(std::span<const ShownHost> hosts) {
    constexpr std::size_t most_names = 8;
    std::vector<Note> notes;
    std::map<std::string, std::vector<std::string>> names;
    for (const ShownHost& each : hosts) {
        if (std::string text = host_trouble(*each.host); !text.empty() && each.host->status != HostStatus::connecting) {
            if (names[text].emplace_back(each.host->name); names[text].size() == 1) {
                notes.push_back({std::move(text), each.host->sample.failure ? Severity::warning : Severity::info});
            }
        }
    }
    for (Note& note : notes) {
        note.text = formatted("{}: {}", first_few(names[note.text], most_names), note.text);
    }
    return notes;
}

Document hosts_document(std::span<const ShownHost> hosts, bool with_gpus) {
    constexpr std::size_t most_processes = 40;
    Document document{.title = {hosts_headline(hosts)}};
    document.add(section_of(hosts_table(hosts, with_gpus)));
    Section notes{"Notes", Section::Style::notes};
    std::ranges::move(hosts_notes(hosts), std::back_inserter(notes.blocks));
    document.add(std::move(notes));
    document.add(section_of(users_table(hosts)));
    Table processes = processes_table(hosts);
    for (std::size_t i = most_processes; i < processes.rows.size(); ++i) {
        processes.rows[i].extra = true;
    }
    document.add(section_of(std::move(processes)));
    return document;
}

} // namespace gpuscope::doc
