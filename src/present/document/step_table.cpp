#include "present/document/step_table.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "diagnosis/phrases.hpp"
#include "model/reading_text.hpp"

namespace gpuscope {
namespace {

/// One statistic of a metric over the GPUs that count, each weighted by the share of the time that it was there.
struct OverGpus {
    Reading sum;
    Reading most;
    double gpus = 0;

    OverGpus(const Usage& usage, const Report& report, GpuMetric metric, Reading Statistics::* which) {
        for (std::size_t i = 0; i < usage.gpus.size(); ++i) {
            const GpuUsage& gpu = usage.gpus[i];
            if (const Reading value = gpu.metrics[metric].*which; report.gpus[i].counts && value.known()) {
                sum = sum.value_or(0) + (value.value() * gpu.presence);
                most = std::max(most.value_or(value.value()), value.value());
                gpus += gpu.presence;
            }
        }
    }
};

Line row(Span name, std::int64_t count, Duration duration, const Usage& usage, const Report& report) {
    const GpuFigures gpus = gpu_figures(usage, report);
    bool estimated = false;
    for (std::size_t i = 0; i < usage.gpus.size(); ++i) {
        estimated = estimated || (report.gpus[i].counts && usage.gpus[i].energy_estimated);
    }
    return {std::move(name),
            {count > 1 ? formatted("{}×", count) : ""},
            {duration_text(duration)},
            cell(gpus.utilization_percent, Unit::percent),
            cell(gpus.sm_active_percent, Unit::percent),
            cell(gpus.peak_memory_bytes, Unit::bytes),
            cell(gpus.power_watts, Unit::watts),
            {joules_text(usage.energy_joules, estimated)},
            cell(usage.job["cpu_percent"].mean, Unit::percent),
            cell(usage.job["host_memory_bytes"].max, Unit::bytes)};
}

void write_whose(Document& document, const Report& report) {
    std::vector<std::string> used;
    std::vector<std::string> unused;
    std::vector<std::string> shared;
    for (std::size_t i = 0; i < report.gpus.size(); ++i) {
        const ReportedGpu& gpu = report.gpus[i];
        if (gpu.in_job) {
            (gpu.counts ? used : unused).push_back(gpu.device.label());
        }
        if (gpu.counts && report.usage.gpus[i].others_memory_bytes.max.value_or(0) > 0) {
            shared.push_back(gpu.device.label());
        }
    }
    const auto named = [](const std::vector<std::string>& list) {
        return (list.size() > 1 ? "GPUs " : "GPU ") + (list.size() > 8 ? phrase::listed(list) : join(list, ", "));
    };
    if (used.size() > 1) {
        document.paragraph(
            {formatted("Over {}: the mean of their utilisation, the highest peak of memory, the sum of power.",
                       named(used)),
             Tone::muted});
    } else if (!used.empty() && report.gpus.size() > 1) {
        document.paragraph({formatted("The job ran on {}.", named(used)), Tone::muted});
    }
    if (!used.empty() && !unused.empty()) {
        document.paragraph({formatted("It was also given {}, and never seen there.", named(unused)), Tone::warning});
    }
    if (!shared.empty()) {
        document.paragraph(
            {formatted("Other processes used {} too, and are in these figures.", named(shared)), Tone::warning});
    }
}

} // namespace

GpuFigures gpu_figures(const Usage& usage, const Report& report) {
    const auto mean = [&](GpuMetric metric) {
        const OverGpus means(usage, report, metric, &Statistics::mean);
        return means.sum.known() ? Reading(means.sum.value() / means.gpus) : means.sum;
    };
    const auto peak = [&](GpuMetric metric) { return OverGpus(usage, report, metric, &Statistics::max).most; };
    const Reading sm_active = mean("sm_active_percent");
    const Reading memory = peak("memory_used_bytes");
    return {.utilization_percent = mean("utilization_percent"),
            .sm_active_percent = sm_active.known() ? sm_active : mean("slice_sm_active_percent"),
            .peak_memory_bytes = memory.known() ? memory : peak("slice_memory_used_bytes"),
            .peak_temperature_celsius = peak("temperature_celsius"),
            .power_watts = OverGpus(usage, report, "power_watts", &Statistics::mean).sum};
}

std::string joules_text(Reading joules, bool estimated) {
    if (!joules.known()) {
        return "";
    }
    const double value = joules.value();
    const char* const sign = estimated ? "~" : "";
    if (value < 999.5) {
        return formatted("{}{} J", sign, std::lround(value));
    }
    return value < 999.95e3 ? formatted("{}{:.1f} kJ", sign, value / 1e3) : formatted("{}{:.1f} MJ", sign, value / 1e6);
}

Span cell(Reading reading, Unit unit) {
    return {reading.known() ? reading_text(reading, unit) : ""};
}

std::vector<const StepReport*> shown_steps(const Report& report, std::size_t most) {
    std::vector<const StepReport*> shown;
    shown.reserve(report.steps.size());
    for (const StepReport& step : report.steps) {
        shown.push_back(&step);
    }
    std::ranges::stable_sort(shown, std::greater(), &StepReport::duration);
    shown.resize(std::min(shown.size(), most));
    std::ranges::sort(shown);
    return shown;
}

std::string indented_name(const StepReport& step) {
    return padded("", 2 * std::min(step.depth, 4)) + step.name;
}

void write_step_table(Document& document, const Report& report, const std::vector<const StepReport*>& shown) {
    constexpr int figures_width = 64;
    Table table({{"Step", Align::left, std::clamp(document.width() - figures_width, 12, 48)},
                 {"", Align::right},
                 {"Time", Align::right},
                 {"GPU", Align::right},
                 {"SM", Align::right},
                 {"GPU peak", Align::right},
                 {"Power", Align::right},
                 {"Energy", Align::right},
                 {"CPU", Align::right},
                 {"RAM peak", Align::right}});
    for (const StepReport* step : shown) {
        table.add(row({indented_name(*step)}, step->count, step->duration, step->usage, report));
    }
    // Mostly start-up, before the first mark. Without it the times would not add up.
    if (!shown.empty() && report.unmarked > (report.to - report.from) / 50) {
        table.add({{"no step", Tone::muted}, {}, {duration_text(report.unmarked), Tone::muted}});
    }
    table.add(row({"all", Tone::strong}, 1, report.to - report.from, report.usage, report));
    table.write_to(document);
    if (shown.size() < report.steps.size()) {
        document.paragraph(
            {counted(report.steps.size() - shown.size(), "shorter step is", "shorter steps are") + " left out here.",
             Tone::muted});
    }
    write_whose(document, report);
}

} // namespace gpuscope
