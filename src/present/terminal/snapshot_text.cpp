#include "present/terminal/snapshot_text.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/reading_text.hpp"
#include "platform/clock.hpp"
#include "present/wording/labels.hpp"

namespace gpuscope {
namespace {

constexpr int widest_name = 40;
constexpr int widest_command = 200;

/// In MiB and rounded up, so that the figures can be held against nvidia-smi's.
std::string mebibytes(double bytes) {
    return std::to_string(std::llround(std::ceil(bytes / mebibyte)));
}

Span memory_span(Reading bytes, Tone tone = Tone::plain) {
    return bytes.known() ? Span{mebibytes(bytes.value()) + " MiB", tone} : reading_span(bytes, Unit::bytes);
}

Span memory_span(Reading used, Reading total) {
    if (!used.known() || !total.known()) {
        return memory_span(used, Tone::memory);
    }
    return {formatted("{}/{} MiB", mebibytes(used.value()), mebibytes(total.value())), Tone::memory};
}

Span gpu_span(const GpuSample& gpu, GpuMetric metric, Tone tone = Tone::plain) {
    return reading_span(gpu.readings[metric], metric.info().unit, tone);
}

Span state_span(const GpuSample& gpu, const Sample& sample) {
    const std::vector<Notice> all = notices(gpu, sample);
    return all.empty() ? Span{} : Span{all.front().brief, tone_of(all.front().severity)};
}

TextTable::Column right(std::string title) {
    return {std::move(title), Align::right};
}

void write_gpus(TextLines& out, const Sample& sample, bool counters) {
    TextTable table({right("GPU"),
                     {"NAME", Align::left, widest_name},
                     right("UTIL"),
                     right("SM"),
                     right("MEMORY"),
                     right("TEMP"),
                     right("POWER"),
                     {"STATE"}});
    for (const GpuSample& gpu : sample.gpus) {
        table.add({{std::to_string(gpu.device.index)},
                   {gpu.device.display_name(), Tone::strong},
                   gpu_span(gpu, "utilization_percent", Tone::utilization),
                   counters ? gpu_span(gpu, "sm_active_percent", Tone::sm) : Span{},
                   memory_span(gpu.readings["memory_used_bytes"], gpu.readings["memory_total_bytes"]),
                   gpu_span(gpu, "temperature_celsius"),
                   {power_label(gpu.readings)},
                   state_span(gpu, sample)});
        for (const Slice& slice : gpu.slices) {
            table.add({{device_label(gpu.device.index, slice.index)},
                       {"MIG " + slice.profile},
                       {},
                       counters ? reading_span(slice.sm_active_percent, Unit::percent, Tone::sm) : Span{},
                       memory_span(slice.memory_used_bytes, slice.memory_total_bytes)});
        }
    }
    table.write_to(out);
}

void write_processes(TextLines& out, const Sample& sample, bool counters) {
    TextTable table({{.title = "GPU", .align = Align::right, .is_key = true},
                     {.title = "PID", .align = Align::right, .is_key = true},
                     right("RANK"),
                     {"USER", Align::left, 16},
                     {"TYPE"},
                     right("GPU MEM"),
                     right("GPU%"),
                     right("CPU%"),
                     right("TIME"),
                     {"JOB", Align::left, widest_name},
                     {"NAME", Align::left, 24},
                     {"COMMAND", Align::left, widest_command}});
    bool any = false;
    for (const GpuSample& gpu : sample.gpus) {
        for (const Process& process : gpu.processes) {
            any = true;
            table.add({{device_label(gpu.device.index, process.slice)},
                       {std::to_string(process.pid)},
                       {process_rank(process)},
                       process_user(process),
                       {std::string(process.type())},
                       memory_span(process.readings["memory_bytes"], Tone::memory),
                       reading_span(process.readings["utilization_percent"], Unit::percent, Tone::utilization),
                       counters ? reading_span(process.readings["cpu_percent"], Unit::percent) : Span{},
                       reading_span(process.readings["elapsed_seconds"], Unit::seconds),
                       {process_placement(process, widest_name)},
                       process_name(process),
                       {process.identity ? process.identity->command : "", Tone::muted}});
        }
        if (has_unattributed_memory(gpu)) {
            any = true;
            Line row(11);
            row[0] = {std::to_string(gpu.device.index)};
            row[5] = memory_span(gpu.readings["memory_unattributed_bytes"], Tone::warning);
            row[10] = {"(unattributed)", Tone::warning};
            table.add(std::move(row));
        }
    }
    out.add();
    if (any) {
        table.write_to(out);
    } else {
        const bool all_known = std::ranges::all_of(
            sample.gpus, [](const GpuSample& gpu) { return gpu.processes_unknown == Reason::none; });
        out.add({{all_known ? "No processes." : "No processes are known.", Tone::muted}});
    }
}

/// "alice(12.0 GiB) bob(3.1 GiB)", for the GPU or one slice of it.
std::string users_label(const GpuSample& gpu, std::optional<int> slice) {
    std::map<std::string, Reading> by_user;
    for (const Process& process : gpu.processes) {
        if (process.slice == slice) {
            add_known(by_user[process_owner(process)], process.readings["memory_bytes"]);
        }
    }
    std::vector<std::string> parts = transformed(by_user, [](const auto& each) {
        return formatted("{}({})", each.first, reading_text(each.second, Unit::bytes));
    });
    if (!slice && has_unattributed_memory(gpu)) {
        parts.push_back(formatted("unattributed({})", bytes_text(gpu.readings["memory_unattributed_bytes"].value())));
    }
    return join(parts, " ");
}

} // namespace

void write_counters(TextLines& out, std::span<const Sample> samples) {
    auto gpus = samples | std::views::transform(&Sample::gpus) | std::views::join;
    const auto columns = std::to_array<std::pair<const char*, GpuMetric>>({
        {"OCCUP", "sm_occupancy_percent"},
        {"TENSOR", "tensor_active_percent"},
        {"FP64", "fp64_active_percent"},
        {"FP32", "fp32_active_percent"},
        {"FP16", "fp16_active_percent"},
        {"DRAM", "dram_active_percent"},
        {"PCIE IN", "pcie_rx_bytes_per_second"},
        {"PCIE OUT", "pcie_tx_bytes_per_second"},
        {"NVLINK IN", "nvlink_rx_bytes_per_second"},
        {"NVLINK OUT", "nvlink_tx_bytes_per_second"},
    });
    std::vector<GpuMetric> metrics;
    std::vector<TextTable::Column> titles{right("GPU")};
    for (const auto& [title, metric] : columns) {
        if (std::ranges::any_of(gpus, [&](const GpuSample& gpu) { return gpu.readings[metric].known(); })) {
            metrics.push_back(metric);
            titles.push_back(right(title));
        }
    }
    if (metrics.empty()) {
        return;
    }
    TextTable table(titles);
    for (const GpuSample& gpu : gpus) {
        Line row = transformed(metrics, [&](GpuMetric metric) { return gpu_span(gpu, metric); });
        row.insert(row.begin(), {gpu.device.label()});
        table.add(std::move(row));
    }
    out.add();
    table.write_to(out);
}

void write_notices(TextLines& out, std::span<const Sample> samples) {
    bool first = true;
    for (const Sample& sample : samples) {
        for (const GpuSample& gpu : sample.gpus) {
            for (const Notice& notice : notices(gpu, sample)) {
                if (std::exchange(first, false)) {
                    out.add();
                }
                out.paragraph({notice.with_remedy(), tone_of(notice.severity)},
                              {{formatted("GPU {}: ", gpu.device.label())}});
            }
        }
    }
}

void write_snapshot(TextLines& out, const Sample& sample, bool counters) {
    const std::string driver = driver_label(sample.driver);
    out.add({{sample.hostname, Tone::strong},
             {formatted(" · {}{}{}", local_time_text(sample.anchor.to_unix(sample.time)), driver.empty() ? "" : " · ",
                        driver),
              Tone::muted}});
    out.add();
    write_gpus(out, sample, counters);
    if (counters) {
        write_counters(out, {&sample, 1});
    }
    write_processes(out, sample, counters);
    write_notices(out, {&sample, 1});
}

void write_brief_snapshot(TextLines& out, std::span<const Sample> samples) {
    TextTable table({{}, {.most_width = widest_name}, right(""), right(""), right(""), {}, {}});
    for (const Sample& sample : samples) {
        for (const GpuSample& gpu : sample.gpus) {
            table.add({{formatted("[{}]", gpu.device.label()), Tone::accent},
                       {gpu.device.display_name(), Tone::strong},
                       gpu_span(gpu, "temperature_celsius"),
                       gpu_span(gpu, "utilization_percent", Tone::utilization),
                       memory_span(gpu.readings["memory_used_bytes"], gpu.readings["memory_total_bytes"]),
                       state_span(gpu, sample),
                       {users_label(gpu, std::nullopt)}});
            for (const Slice& slice : gpu.slices) {
                table.add({{formatted("[{}:{}]", gpu.device.label(), slice.index), Tone::accent},
                           {"MIG " + slice.profile},
                           {},
                           {},
                           memory_span(slice.memory_used_bytes, slice.memory_total_bytes),
                           {},
                           {users_label(gpu, slice.index)}});
            }
        }
    }
    table.write_to(out);
}

} // namespace gpuscope
