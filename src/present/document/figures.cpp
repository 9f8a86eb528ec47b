#include "present/document/figures.hpp"

#include "base/units.hpp"
#include "model/reading_text.hpp"
#include "present/wording/labels.hpp"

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

namespace doc {

Cell reading_cell(Reading reading, Unit unit) {
    return reading.known() ? Cell{.text = reading_text(reading, unit), .value = reading.value()} : Cell();
}

Cell time_cell(Reading seconds) {
    return seconds.known() ? Cell{.text = duration_text(from_seconds(seconds.value())), .value = seconds.value()}
                           : Cell();
}

Cell energy_cell(Reading joules, bool estimated) {
    return joules.known() ? Cell{.text = joules_text(joules.value(), estimated), .value = joules.value()} : Cell();
}

Cell energy_cell(const Usage& usage, const Report& report) {
    bool estimated = false;
    for (std::size_t i = 0; i < usage.gpus.size(); ++i) {
        estimated = estimated || (report.gpus[i].counts && usage.gpus[i].energy_estimated);
    }
    return energy_cell(usage.energy_joules, estimated);
}

} // namespace doc
} // namespace gpuscope
