#include "tui/plot.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "base/lists.hpp"
#include "model/reading_text.hpp"
#include "present/wording/glyphs.hpp"
#include "tui/widgets.hpp"

namespace gpuscope::tui {
namespace {

// A Braille character is two columns of four dots.
constexpr int dots_across = 2;
constexpr int dots_down = 4;
constexpr char32_t braille_blank = U'\u2800';
constexpr unsigned all_dots = 0xFF;
/// The bits of the lowest 0 to 4 dots, in the left and the right column.
constexpr std::array<std::array<unsigned, 5>, 2> lowest_dots{
    {{0, 0x40, 0x44, 0x46, 0x47}, {0, 0x80, 0xA0, 0xB0, 0xB8}}};

/// The dots from..to-1 of one column, counted from the bottom of the plot.
struct Stroke {
    int from = 0;
    int to = 0;
};

/// The time that one column of dots stands for.
Duration dot_width(const Plot& plot, int columns) {
    return plot.window / (columns * dots_across);
}

/// Spans sit at fixed times, so the picture slides without changing shape, and few cells change.
Instant right_edge(const Plot& plot, int columns) {
    return plot.end - (plot.end.time_since_epoch() % dot_width(plot, columns));
}

std::vector<Reading> values_of(const PlottedSeries& plotted, const Plot& plot, int columns) {
    const auto count = static_cast<std::size_t>(columns) * dots_across;
    if (plotted.series == nullptr) {
        return std::vector<Reading>(count);
    }
    std::vector<Reading> values =
        plotted.series->resample(right_edge(plot, columns), dot_width(plot, columns), count, plotted.kind);
    for (Reading& value : values) {
        value = value.scaled(plotted.factor);
    }
    return values;
}

/// The least round number that is at least `value`, so that the axis seldom moves.
double round_top(double value, Unit unit) {
    if (unit == Unit::bytes || unit == Unit::bytes_per_second) {
        return std::exp2(std::ceil(std::log2(value)));
    }
    const double step = std::pow(10, std::floor(std::log10(value))) / 2;
    return std::ceil(value / step) * step;
}

/// A known value is at least one dot high, so that zero differs from a gap.
int height_of(Reading value, double top, int dots) {
    return value.known() ? std::clamp(static_cast<int>(std::lround(value.value() / top * dots)), 1, dots) : 0;
}

unsigned bits_in_row(Stroke stroke, int row, std::size_t side) {
    const auto below = [&](int dots) {
        return lowest_dots[side][static_cast<std::size_t>(std::clamp(dots - (row * dots_down), 0, dots_down))];
    };
    return below(stroke.to) & ~below(stroke.from);
}

void draw_dots(Grid& grid, Rect area, const Plot& plot, const std::vector<Reading>& filled,
               const std::vector<Reading>& drawn, double top) {
    const int dots = area.height * dots_down;
    std::vector<Style> shades(static_cast<std::size_t>(area.height), {plot.area.tone});
    for (int row = 0; Style& style : shades) {
        style.shade = shade_at(row++, area.height);
    }
    int previous = 0;
    for (int column = 0; column < area.width; ++column) {
        std::array<Stroke, dots_across> fills;
        std::array<Stroke, dots_across> lines;
        for (std::size_t side = 0; side < dots_across; ++side) {
            const std::size_t i = (static_cast<std::size_t>(column) * dots_across) + side;
            fills[side] = {0, height_of(filled[i], top, dots)};
            const int height = height_of(drawn[i], top, dots);
            const int joined = previous > 0 ? previous : height;
            lines[side] = height > 0 ? Stroke{std::min(height - 1, joined), std::max(height, joined - 1)} : Stroke{};
            previous = height;
        }
        const int highest = std::max({fills[0].to, fills[1].to, lines[0].to, lines[1].to});
        const int highest_fill = std::max(fills[0].to, fills[1].to);
        const int lowest_line =
            std::min(lines[0].to > 0 ? lines[0].from : dots, lines[1].to > 0 ? lines[1].from : dots);
        const int solid_rows = std::min({fills[0].to, fills[1].to, lowest_line}) / dots_down;
        for (int row = 0; row < solid_rows; ++row) {
            grid.put(area.x + column, area.bottom() - 1 - row, braille_blank + all_dots,
                     shades[static_cast<std::size_t>(row)]);
        }
        for (int row = solid_rows; row * dots_down < highest; ++row) {
            if (row * dots_down >= highest_fill) { // Nothing lies between the area and the line.
                row = std::max(row, lowest_line / dots_down);
            }
            const unsigned fill = bits_in_row(fills[0], row, 0) | bits_in_row(fills[1], row, 1);
            const unsigned line = bits_in_row(lines[0], row, 0) | bits_in_row(lines[1], row, 1);
            // A cell has one colour: the line's, unless the plot is one cell high and the area would never show.
            const bool is_line = area.height > 1 ? line != 0 : std::popcount(line) >= std::popcount(fill & ~line);
            if ((fill | line) != 0) {
                grid.put(area.x + column, area.bottom() - 1 - row,
                         braille_blank + (is_line && fill == all_dots ? line : fill | line),
                         is_line ? Style{plot.line.tone} : shades[static_cast<std::size_t>(row)]);
            }
        }
    }
}

int axis_width(Unit unit) {
    constexpr auto widths =
        std::to_array<std::pair<Unit, int>>({{Unit::bytes_per_second, 12}, {Unit::bytes, 10}, {Unit::percent, 5}});
    return look_up(widths, unit).value_or(7);
}

void draw_value_axis(Grid& grid, Rect axis, double top, Unit unit) {
    grid.fill(axis.take_right(1), U'│', {Tone::faint});
    if (axis.empty()) {
        return;
    }
    const auto label = [&](int row, double value) {
        grid.write(axis.line(row), value > 0 ? reading_text(value, unit) : "0", Tone::muted, Align::right);
        grid.put(axis.right(), axis.y + row, U'┤', {Tone::faint});
    };
    label(0, top);
    label(axis.height - 1, 0);
    if (axis.height >= 7) {
        label((axis.height - 1) / 2, top / 2);
    }
}

void draw_time_axis(Grid& grid, Rect axis, Duration window) {
    grid.write(axis, "-" + span_text(window), Tone::muted);
    if (axis.width >= 24) {
        draw_centered(grid, axis, {"-" + span_text(window / 2), Tone::muted});
    }
    grid.write(axis, "0", Tone::muted, Align::right);
}

/// A line behind the dots where each step begins, and its name on the axis. False if no step is in view.
bool draw_steps(Grid& grid, Rect area, Rect axis, const Plot& plot) {
    const StepIndex& steps = *plot.steps;
    const Duration width = dot_width(plot, area.width) * dots_across;
    const Instant from = right_edge(plot, area.width) - (width * area.width);
    const auto marks = steps.marks(from, width, static_cast<std::size_t>(area.width));
    int depth = 0;
    bool any = false;
    // From the right, so that each name has the room up to the next mark.
    for (int column = area.width - 1; column >= 0; --column) {
        if (const auto mark = marks[static_cast<std::size_t>(column)]) {
            grid.fill({area.x + column, area.y, 1, area.height}, U'│', {Tone::faint});
            const Rect room = axis.take_right(axis.width - column);
            grid.write(grid.write(room, "└", Tone::muted), steps.name(*mark));
            depth = std::max(depth, steps[*mark].depth);
            any = true;
        }
    }
    auto earlier = steps.at(from);
    while (earlier && steps[*earlier].depth > depth) {
        earlier = steps.parent(*earlier);
    }
    // Not one of a crowd that is too dense to mark: its name would seem to cover them all.
    if (earlier && steps[*earlier].end >= from + (width * (axis.width / 2))) {
        grid.write(axis, steps.name(*earlier));
        any = true;
    }
    return any;
}

} // namespace

std::string span_text(Duration span) {
    return span <= 60s || span % 1min != 0s ? std::to_string(span / 1s) + " s" : std::to_string(span / 1min) + " min";
}

void draw_plot(Grid& grid, Rect area, const Plot& plot) {
    if (area.height > 1) {
        Line title = plot.title;
        while (title.size() > 3 && line_width(title) > area.width) {
            title.pop_back(); // The last parts are the least important.
        }
        grid.write_line(area.take_top(1), title);
    }
    const bool roomy = area.width >= axis_width(plot.unit) + 21;
    Rect time_axis = area.take_bottom(area.height >= (plot.steps != nullptr ? 3 : 6) ? 1 : 0);
    Rect value_axis = area.take_left(roomy && area.height >= 2 ? axis_width(plot.unit) : 1);
    time_axis.take_left(value_axis.width);
    if (area.empty()) {
        return;
    }
    std::vector<Reading> filled = values_of(plot.area, plot, area.width);
    std::vector<Reading> drawn = values_of(plot.line, plot, area.width);
    double peak = -1;
    for (std::size_t i = 0; i < filled.size(); ++i) {
        peak = std::max({peak, filled[i].value_or(-1), drawn[i].value_or(-1)});
    }
    // Power passes its limit by a little all the time. That is cut off, and does not move the axis.
    constexpr double overshoot = 1.05;
    const double top = peak > plot.least_top * overshoot ? round_top(peak, plot.unit) : plot.least_top;
    if (peak < 0 && !plot.excuse.empty()) {
        draw_centered(grid, area, {text_width(plot.excuse) <= area.width ? plot.excuse : "", Tone::muted});
        return;
    }
    // A job's CPU use can need a longer label than the axis has room for, such as 1000%.
    if (const int lack = text_width(reading_text(top, plot.unit)) + 1 - value_axis.width;
        lack > 0 && value_axis.width > 1) {
        value_axis.width += area.take_left(lack).width;
        time_axis.take_left(lack);
        filled = values_of(plot.area, plot, area.width);
        drawn = values_of(plot.line, plot, area.width);
    }
    draw_value_axis(grid, value_axis, top, plot.unit);
    if (plot.steps == nullptr || !draw_steps(grid, area, time_axis, plot)) {
        draw_time_axis(grid, time_axis, plot.window);
    }
    draw_dots(grid, area, plot, filled, drawn, top);
}

} // namespace gpuscope::tui
