#include "tui/gpu_plots.hpp"

#include "base/units.hpp"
#include "present/wording/labels.hpp"
#include "present/wording/panels.hpp"

namespace gpuscope::tui {
namespace {

/// Builds the plots of one GPU.
class Plotter {
public:
    Plotter(const GpuSample& gpu, const State& state, const Data& data, bool brief)
        : gpu_(gpu), history_(data.timeline.gpu(gpu.device.index)), brief_(brief),
          end_(gpu.status == GpuStatus::ok ? gpu.read_at.value_or(data.sample.time) : data.sample.time),
          window_(windows.at(state.window)), steps_(data.steps()) {}

    /// One curve of a panel, filled.
    [[nodiscard]] GpuPlot single(std::string_view panel_id, std::size_t place = 0) const {
        const plots::Panel& panel = plots::panel(panel_id);
        const plots::Curve& curve = panel.curves.at(place);
        const double top = panel.limit ? last_known(*panel.limit).value_or(panel.least_top) : panel.least_top;
        return single(curve, std::get<GpuMetric>(curve.metric), std::max(top, 1.0));
    }

    /// `metric` in the style of `curve`.
    [[nodiscard]] GpuPlot single(const plots::Curve& curve, GpuMetric metric, double least_top) const {
        const Reading reading = gpu_.readings[metric];
        GpuPlot result{.plot = {.area = plotted(metric, curve.tone),
                                .unit = metric.info().unit,
                                .least_top = least_top,
                                .excuse = excuse(reading),
                                .end = end_,
                                .window = window_,
                                .steps = steps_},
                       .value = reading_span(reading, metric.info().unit, Tone::strong)};
        label(result, "■ ", brief_ ? curve.short_label : metric.info().label, curve.tone, result.value);
        return result;
    }

    /// A panel's first curve as a line, and its second filled.
    [[nodiscard]] GpuPlot pair(std::string_view panel_id) const {
        const plots::Curve& curve = plots::panel(panel_id).curves.at(1);
        const auto behind = std::get<GpuMetric>(curve.metric);
        GpuPlot result = single(panel_id);
        result.plot.line = result.plot.area;
        result.plot.area = plotted(behind, curve.tone);
        result.plot.title.front().text = "━ ";
        result.key.front().text = "━ ";
        label(result, brief_ ? " ■ " : "   ■ ", brief_ ? curve.short_label : behind.info().label, curve.tone,
              reading_span(gpu_.readings[behind], Unit::percent, Tone::strong));
        return result;
    }

    [[nodiscard]] GpuPlot load() const {
        if (gpu_.readings["utilization_percent"].reason() == Reason::mig) {
            GpuPlot stand_in = ever_known("slice_sm_active_percent")
                                   ? single(plots::panel("utilization").curves.at(1), "slice_sm_active_percent", 100)
                                   : single("power");
            stand_in.plot.title.push_back({"  util n/a (MIG)", Tone::muted});
            return stand_in;
        }
        const Reason sm = gpu_.readings["sm_active_percent"].reason();
        if (sm == Reason::unsupported || sm == Reason::no_permission || sm == Reason::switched_off ||
            sm == Reason::not_recorded || (gpu_.status != GpuStatus::ok && !ever_known("sm_active_percent"))) {
            return single("utilization");
        }
        return pair("utilization");
    }

    [[nodiscard]] GpuPlot memory() const {
        const plots::Panel& panel = plots::panel("memory");
        const plots::Curve& curve = panel.curves.front();
        const bool of_slices = gpu_.readings["memory_used_bytes"].reason() == Reason::mig;
        const GpuMetric metric = of_slices ? GpuMetric("slice_memory_used_bytes") : std::get<GpuMetric>(curve.metric);
        const Reading used = gpu_.readings[metric];
        const Reading total = last_known(of_slices ? GpuMetric("slice_memory_total_bytes") : *panel.limit);
        if (!total.known() && ever_known(metric)) { // Some logs do not give the card's size.
            return single(curve, metric, panel.least_top);
        }
        GpuPlot result{.plot = {.excuse = excuse(used), .end = end_, .window = window_, .steps = steps_},
                       .value = reading_span(percent_of(used, total), Unit::percent, Tone::strong)};
        if (total.known()) {
            result.plot.area = plotted(metric, curve.tone);
            result.plot.area.factor = 100 / total.value();
        }
        label(result, "■ ", of_slices ? "slices" : (brief_ ? curve.short_label : panel.title), curve.tone,
              result.value);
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

    [[nodiscard]] PlottedSeries plotted(GpuMetric metric, Tone tone) const {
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
    switch (state.plots) {
    case Plots::thermal:
        return {plotter.single("temperature"), plotter.single("power")};
    case Plots::pcie:
        return {plotter.single("pcie", 0), plotter.single("pcie", 1)};
    case Plots::nvlink:
        return {plotter.single("nvlink", 0), plotter.single("nvlink", 1)};
    case Plots::units:
        return {plotter.pair("units"), plotter.single("units", 2)};
    case Plots::load:
    case Plots::job:
        break;
    }
    return {plotter.load(), plotter.memory()};
}

} // namespace gpuscope::tui
