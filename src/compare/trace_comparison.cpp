#include "compare/trace_comparison.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace gpuscope {
namespace {

/// Set-up is left out, because its sums lie within each other.
constexpr std::array compared_kinds{TraceKind::kernel, TraceKind::collective, TraceKind::copy, TraceKind::migration,
                                    TraceKind::blocked};

double figure_of(const std::optional<TracedItem>& item, double TraceTotals::* figure) {
    return item ? item->totals.*figure : 0;
}

double seconds_of(const std::optional<TracedItem>& item) {
    return figure_of(item, &TraceTotals::seconds);
}

bool is_lower_bound(const std::optional<TracedItem>& item) {
    return item && item->basis == Precision::lower_bound;
}

/// What is sure to have changed goes before what may have.
std::pair<bool, double> weight_of(const TracedChange& change) {
    return {!is_lower_bound(change.before) && !is_lower_bound(change.after),
            std::abs(seconds_of(change.after) - seconds_of(change.before))};
}

bool lacks_calls(const TraceFigures& figures, TraceKind kind) {
    return figures.calls_unknown() && (kind == TraceKind::blocked || kind == TraceKind::setup);
}

/// What was not seen may have happened in time that was not traced, or among records that were lost.
std::optional<TracedItem> unseen(const TraceFigures& figures, TraceKind kind) {
    return lacks_calls(figures, kind) || figures.has(TraceKind::dropped) || figures.seconds("untraced") > 0
               ? std::optional(TracedItem{.basis = Precision::lower_bound})
               : std::nullopt;
}

std::optional<TracedItem> total_of(const TraceFigures& figures, TraceKind kind) {
    if (!figures.has(kind)) {
        return unseen(figures, kind);
    }
    TracedItem total = figures.sum(kind);
    total.basis = lacks_calls(figures, kind) ? Precision::lower_bound : total.basis;
    if (kind == TraceKind::migration) { // Faults are no moves.
        total.totals.count -= figures.of(kind, "gpu_faults").totals.count + figures.of(kind, "cpu_faults").totals.count;
    }
    return total;
}

void match_items(TraceKind kind, const TraceFigures& before, const TraceFigures& after,
                 std::vector<TracedChange>& items) {
    std::set<std::string> names;
    for (const TraceFigures* side : {&before, &after}) {
        for (const TracedItem& item : side->top(kind)) {
            if (!item.name.empty() && item.name != TracedItem::others && item.totals.seconds > 0) {
                names.insert(item.name);
            }
        }
    }
    for (const std::string& name : names) {
        const auto in = [&](const TraceFigures& side) {
            const TracedItem* const item = side.find(kind, name);
            return item != nullptr ? std::optional(*item) : unseen(side, kind);
        };
        TracedChange change{kind, name, in(before), in(after)};
        // Where a side had too many names, what it seems to lack may be among those that were put together.
        const TraceFigures& less = seconds_of(change.before) < seconds_of(change.after) ? before : after;
        if (weight_of(change).second >= less.of(kind, TracedItem::others).totals.seconds) {
            items.push_back(std::move(change));
        }
    }
}

} // namespace

Reading percent_change(double from, double to) {
    if (from == to) {
        return 0.0;
    }
    return from > 0 ? Reading(100 * (to - from) / from) : Reason::not_recorded;
}

Reading TracedChange::change_percent(double TraceTotals::* figure) const {
    if (is_lower_bound(before) || is_lower_bound(after)) {
        return Reason::not_recorded;
    }
    return percent_change(figure_of(before, figure), figure_of(after, figure));
}

bool is_traced(const TraceSummary* trace) {
    return trace != nullptr && trace->figures.has(TraceKind::budget);
}

std::optional<TraceComparison> compare_traces(const TraceSummary* before, const TraceSummary* after) {
    if (!is_traced(before) || !is_traced(after)) {
        return std::nullopt;
    }
    TraceComparison comparison;
    for (const TraceKind kind : compared_kinds) {
        if (before->figures.has(kind) || after->figures.has(kind)) {
            comparison.totals.push_back({kind, "", total_of(before->figures, kind), total_of(after->figures, kind)});
        }
        if (kind != TraceKind::blocked) {
            match_items(kind, before->figures, after->figures, comparison.items);
        }
    }
    std::ranges::stable_sort(comparison.items, std::greater(), weight_of);
    comparison.items.resize(std::min(comparison.items.size(), TraceComparison::most_items));
    return comparison;
}

} // namespace gpuscope
