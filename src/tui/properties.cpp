#include "present/wording/labels.hpp"
#include "present/wording/property_list.hpp"
#include "tui/panels.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

constexpr int column_width = 34;
constexpr int column_gap = 4;

/// What the other panels do not show, the most telling first. "Show all" has the rest.
constexpr auto live_metrics = std::to_array<GpuMetric>({
    "tensor_active_percent",
    "dram_active_percent",
    "sm_occupancy_percent",
    "fp32_active_percent",
    "fp64_active_percent",
    "memory_free_bytes",
    "memory_reserved_bytes",
    "memory_unattributed_bytes",
    "pcie_rx_bytes_per_second",
    "pcie_tx_bytes_per_second",
    "nvlink_rx_bytes_per_second",
    "nvlink_tx_bytes_per_second",
    "sm_clock_mhz",
    "memory_clock_mhz",
    "clock_reasons_mask",
    "fan_percent",
    "energy_joules",
    "ecc_uncorrected_errors",
});

/// Most jobs never use these, so they are shown only while they work. They come last, so no other line moves.
constexpr auto video_engines = std::to_array<GpuMetric>({"encoder_percent", "decoder_percent"});

/// Hands out lines, down one column and then down the next.
class Lines {
public:
    explicit Lines(Rect area) : rest_(area) {}

    Rect next() {
        if (column_.empty()) {
            const bool last = rest_.width < (2 * column_width) + column_gap;
            column_ = rest_.take_left(last ? rest_.width : column_width);
            rest_.take_left(column_gap);
        }
        return column_.take_top(1);
    }

    void skip() { column_.take_top(1); }

private:
    Rect rest_;
    Rect column_;
};

void draw_pair(Grid& grid, Rect line, std::string_view label, const Span& value) {
    line = grid.write(line, label, Tone::muted);
    line.take_left(1);
    grid.write(line, value, Align::right);
}

} // namespace

void draw_properties(Frame& frame, Rect area, const State& state, const Sample& sample) {
    const GpuSample* const gpu = find_gpu(sample, state.selected_gpu);
    if (area.empty() || gpu == nullptr) {
        return;
    }
    frame.shows_properties = true;
    frame.on_click(area, {Verb::focus, Panel::properties});
    Box box = draw_box(frame.grid, area, "Properties", state.focus == Panel::properties);
    draw_tag(frame, box.top, {{"GPU " + gpu->device.label(), Tone::accent}}, Align::right, {Verb::cycle_gpu, 1});
    draw_tag(frame, box.bottom, hint("i", "show all"), Align::left, {Verb::open_page, Page::properties});
    frame.leave_border(box.bottom);
    Lines lines(box.inside);
    for (const Property& property : panel_properties(*gpu, sample, state.selection.variables)) {
        const bool known = !std::holds_alternative<std::nullptr_t>(property.value);
        draw_pair(frame.grid, lines.next(), property.label, {property.text, known ? Tone::plain : Tone::muted});
    }
    lines.skip();
    for (const GpuMetric metric : live_metrics) {
        const Reading reading = gpu->readings[metric];
        if (!reading.known() && reading.reason() != Reason::not_read && reading.reason() != Reason::failed) {
            continue;
        }
        const Rect line = lines.next();
        if (line.empty()) {
            break;
        }
        const bool estimate = metric == GpuMetric("energy_joules") && gpu->energy_estimated;
        draw_pair(frame.grid, line, estimate ? "Energy (estimate)" : metric.info().label,
                  reading_span(reading, metric.info().unit));
    }
    for (const GpuMetric engine : video_engines) {
        if (const Reading load = gpu->readings[engine]; load.value_or(0) > 0) {
            draw_pair(frame.grid, lines.next(), engine.info().label, reading_span(load, Unit::percent));
        }
    }
}

} // namespace gpuscope::tui
