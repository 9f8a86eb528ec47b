#pragma once

// What was traced inside two runs, side by side.

#include <optional>
#include <vector>

#include "stats/trace_summary.hpp"

namespace gpuscope {

/// From one figure to another: 100 is twice as much. Unknown if something came of nothing.
Reading percent_change(double from, double to);

/// A kernel, a route of copies or the like; or, without a name, all of a kind. A side in which it was not seen is none.
struct TracedChange {
    TraceKind kind = TraceKind::kernel;
    std::string name;
    std::optional<TracedItem> before;
    std::optional<TracedItem> after;

    /// What was not seen counts as nothing. Unknown where a side is only a lower bound.
    [[nodiscard]] Reading change_percent(double TraceTotals::* figure) const;
};

struct TraceComparison {
    static constexpr std::size_t most_items = 100;

    std::vector<TracedChange> totals; ///< of the kinds that either side has
    std::vector<TracedChange> items;  ///< those whose time changed most, and that one first
};

/// Its work on the GPUs was traced. With `--nvtx` alone there is a summary too, but only of ranges.
bool is_traced(const TraceSummary* trace);

/// None unless the GPUs' work was traced on both sides.
std::optional<TraceComparison> compare_traces(const TraceSummary* before, const TraceSummary* after);

} // namespace gpuscope
