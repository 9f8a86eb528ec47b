#pragma once

#include <string>

#include "model/series.hpp"
#include "present/export/step_index.hpp"
#include "tui/grid.hpp"

namespace gpuscope::tui {

/// One metric's history in a plot.
struct PlottedSeries {
    const Series* series = nullptr; ///< null for none
    Kind kind = Kind::gauge;
    Tone tone = Tone::plain;
    double factor = 1; ///< from the series' unit to the plot's
};

/// A filled area, and a line in front of it. They differ in shape, so no colour is needed to tell them apart.
struct Plot {
    Line title;
    PlottedSeries area;
    PlottedSeries line;
    Unit unit = Unit::percent;
    double least_top = 100; ///< the axis grows beyond this to hold the highest value
    std::string excuse;     ///< shown when there is nothing to draw
    Instant end;
    Duration window{};
    const StepIndex* steps = nullptr; ///< to mark; null for none
};

/// Adds the title and the axes as far as `area` has room for them.
void draw_plot(Grid& grid, Rect area, const Plot& plot);

/// "60 s", "5 min".
std::string span_text(Duration span);

} // namespace gpuscope::tui
