#include "present/wording/labels.hpp"
#include "present/wording/panels.hpp"
#include "tui/panels.hpp"
#include "tui/player.hpp"
#include "tui/plot.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

constexpr int plot_gap = 2;
constexpr int least_height_for_traffic = 10;

Plot job_plot(std::string_view panel_id, std::size_t place, const State& state, const Data& data) {
    const plots::Panel& panel = plots::panel(panel_id);
    const plots::Curve& curve = panel.curves.at(place);
    const auto metric = std::get<JobMetric>(curve.metric);
    const MetricInfo& info = metric.info();
    const Reading reading = data.sample.job.readings[metric];
    return {.title = {{"■ ", curve.tone},
                      {std::string(curve.short_label) + " "},
                      reading_span(reading, info.unit, Tone::strong)},
            .area = {&data.timeline.job()[metric], info.kind, curve.tone},
            .unit = info.unit,
            .least_top = panel.least_top,
            .excuse = std::string(reading.reason() == Reason::not_read ? "" : reason_text(reading.reason())),
            .end = data.sample.time,
            .window = windows.at(state.window),
            .steps = data.steps()};
}

} // namespace

void draw_job_plots(Grid& grid, Rect area, const State& state, const Data& data, bool with_traffic) {
    // The same split as a GPU's plots, so that their times line up.
    Rect left = area.take_left((area.width - plot_gap) * 6 / 10);
    area.take_left(plot_gap);
    if (with_traffic && area.height >= least_height_for_traffic) {
        const int half = area.height / 2;
        draw_plot(grid, left.take_bottom(half), job_plot("job_io", 0, state, data));
        draw_plot(grid, area.take_bottom(half), job_plot("job_io", 1, state, data));
    }
    Plot cpu = job_plot("cpu", 1, state, data);
    cpu.title.push_back({"  100% is one core", Tone::muted});
    draw_plot(grid, left, cpu);
    draw_plot(grid, area, job_plot("host_memory", 1, state, data));
}

void draw_without_gpus(Frame& frame, Rect area, const State& state, const Data& data) {
    const Player& player = *data.replay;
    if (!player.has_sample()) {
        draw_centered(frame.grid, area, {player.loading() ? "" : "Nothing was recorded at this time.", Tone::muted});
        return;
    }
    Box box = draw_box(frame.grid, area, "No GPU was recorded", true);
    draw_tag(frame, box.bottom, hint("R", "About this recording"), Align::left, {Verb::open_page, Page::recording});
    frame.leave_border(box.bottom);
    const std::string& why = data.sample.failure ? data.sample.failure->cause : player.info().driver_failure;
    TextLines text(box.inside.width);
    text.paragraph({why.empty() ? "The driver had shown no GPU by this time." : why, Tone::warning});
    draw_text(frame.grid, box.inside, text, 4);
    if (state.has_job) {
        draw_tag(frame, box.top, hint("+-", span_text(windows.at(state.window)), true), Align::right);
        draw_job_plots(frame.grid, box.inside, state, data, true);
    }
}

} // namespace gpuscope::tui
