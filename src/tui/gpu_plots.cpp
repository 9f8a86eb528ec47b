#include "tui/gpu_plots.hpp"

#include "base/units.hpp"
#include "present/wording/labels.hpp"

namespace gpuscope::tui {
namespace {

/// Builds the plots of one GPU.
class Plotter {
public:
    Plotter(const GpuSample& gpu, const State& state, const Data& data, bool brief)
        : gpu_(gpu), history_(data.timeline.gpu(gpu.device.index)), brief_(brief),
          end_(gpu.status == GpuStatus::ok ? gpu.read_at.value_or(data.sample.time) : data.sample.time),
          window_(windows.at(state.window)), steps_(data.steps()) {}

    [[nodiscard]] GpuPlot single(GpuMetric metric, const char* brief_label, Tone tone, double least_top) const {
        const Reading reading = gpu_.readings[metric];
        GpuPlot result{.plot = {.area = trace(metric, tone),
                                .unit = metric.info().unit,
                                .least_top = least_top,
                                .excuse = excuse(reading),
                                .end = end_,
                                .window = window_,
                                .steps = steps_},
                       .value = reading_span(reading, metric.info().unit, Tone::strong)};
        label(result, "■ ", brief_ ? brief_label : metric.info().label, tone, result.value);
        return result;
    }

    /// `front` as a line, and `behind` filled.
    [[nodiscard]] GpuPlot pair(GpuMetric front, const char* front_label, Tone front_tone, GpuMetric behind,
                               const char* behind_label, Tone behind_tone) const {
        GpuPlot result = single(front, front_label, front_tone, 100);
        result.plot.line = result.plot.area;
        result.plot.area = trace(behind, behind_tone);
        result.plot.title.front().text = "━ ";
        result.key.front().text = "━ ";
        label(result, brief_ ? " ■ " : "   ■ ", brief_ ? behind_label : behind.info().label, behind_tone,
              reading_span(gpu_.readings[behind], Unit::percent, Tone::strong));
        return result;
    }

    [[nodiscard]] GpuPlot power() const {
        return single("power_watts", "power", Tone::power, std::max(last_known("power_limit_watts").value_or(50), 1.0));
    }

    [[nodiscard]] GpuPlot load() const {
        if (gpu_.readings["utilization_percent"].reason() == Reason::mig) {
            GpuPlot stand_in = ever_known("slice_sm_active_percent")
                                   ? single("slice_sm_active_percent", "SM", Tone::sm, 100)
                                   : power();
            stand_in.plot.title.push_back({"  util n/a (MIG)", Tone::muted});
            return stand_in;
        }
        const Reason sm = gpu_.readings["sm_active_percent"].reason();
        if (sm == Reason::unsupported || sm == Reason::no_permission || sm == Reason::switched_off ||
            sm == Reason::not_recorded || (gpu_.status != GpuStatus::ok && !ever_known("sm_active_percent"))) {
            return single("utilization_percent", "util", Tone::utilization, 100);
        }
        return pair("utilization_percent", "util", Tone::utilization, "sm_active_percent", "SM", Tone::sm);
    }

    [[nodiscard]] GpuPlot memory() const {
        const bool of_slices = gpu_.readings["memory_used_bytes"].reason() == Reason::mig;
        const GpuMetric metric = of_slices ? GpuMetric("slice_memory_used_bytes") : GpuMetric("memory_used_bytes");
        const Reading used = gpu_.readings[metric];
        const Reading total =
            last_known(of_slices ? GpuMetric("slice_memory_total_bytes") : GpuMetric("memory_total_bytes"));
        if (!total.known() && ever_known(metric)) { // Some logs do not give the card's size.
            return single(metric, "memory", Tone::memory, gibibyte);
        }
        GpuPlot result{.plot = {.excuse = excuse(used), .end = end_, .window = window_, .steps = steps_},
                       .value = reading_span(percent_of(used, total), Unit::percent, Tone::strong)};
        if (total.known()) {
            result.plot.area = trace(metric, Tone::memory);
            result.plot.area.factor = 100 / total.value();
        }
        label(result, "■ ", of_slices ? "slices" : (brief_ ? "memory" : "Memory"), Tone::memory, result.value);
        if (used.known() && total.known() && !brief_) {
            result.plot.title.insert(result.plot.title.end(),
                                     {{"  " + bytes_text(used.value()), Tone::muted},
                                      {" of " + bytes_text(total.value()), Tone::muted},
                                      {gpu_.memory_shared_with_host ? ", shared with the host" : "", Tone::muted}});
        }
        return result;
    }

    [[nodiscard]] Reading last_known(GpuMetric metric) const {
        const Series& series = history_[metric];
        Reading reading = gpu_.readings[metric];
        for (std::size_t i = series.size(); i > 0 && !reading.known(); --i) {
            reading = series[i - 1].reading;
        }
        return reading;
    }

private:
    [[nodiscard]] bool ever_known(GpuMetric metric) const { return last_known(metric).known(); }

    [[nodiscard]] Trace trace(GpuMetric metric, Tone tone) const {
        return {&history_[metric], metric.info().kind, tone};
    }

    static std::string excuse(Reading reading) {
        if (reading.known() || reading.reason() == Reason::not_read) {
            return "";
        }
        return reading.reason() == Reason::mig ? "n/a (MIG)" : std::string(reason_text(reading.reason()));
    }

    static void label(GpuPlot& result, const char* mark, std::string_view name, Tone tone, const Span& value) {
        const Line key{{mark, tone}, {std::string(name)}};
        result.key.insert(result.key.end(), key.begin(), key.end());
        result.plot.title.insert(result.plot.title.end(), key.begin(), key.end());
        result.plot.title.push_back({" " + value.text, value.tone});
    }

    const GpuSample& gpu_;
    const GpuHistory& history_;
    bool brief_;
    Instant end_;
    Duration window_;
    const StepIndex* steps_;
};

} // namespace

std::array<GpuPlot, 2> gpu_plots(const GpuSample& gpu, const State& state, const Data& data, bool brief) {
    const Plotter plotter(gpu, state, data, brief);
    constexpr double least_traffic = 64 * mebibyte; // Less than this is the driver's own chatter.
    switch (state.plots) {
    case Plots::thermal:
        return {plotter.single("temperature_celsius", "temp", Tone::temperature, 100), plotter.power()};
    case Plots::pcie:
        return {plotter.single("pcie_rx_bytes_per_second", "in", Tone::utilization, least_traffic),
                plotter.single("pcie_tx_bytes_per_second", "out", Tone::memory, least_traffic)};
    case Plots::nvlink:
        return {plotter.single("nvlink_rx_bytes_per_second", "in", Tone::utilization, least_traffic),
                plotter.single("nvlink_tx_bytes_per_second", "out", Tone::memory, least_traffic)};
    case Plots::units:
        return {
            plotter.pair("fp32_active_percent", "FP32", Tone::utilization, "tensor_active_percent", "tensor", Tone::sm),
            plotter.single("dram_active_percent", "DRAM", Tone::memory, 100)};
    case Plots::load:
    case Plots::job:
        break;
    }
    return {plotter.load(), plotter.memory()};
}

} // namespace gpuscope::tui
