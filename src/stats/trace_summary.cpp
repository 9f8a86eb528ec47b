#include "stats/trace_summary.hpp"

#include <algorithm>
#include <cmath>

namespace gpuscope {
namespace {

/// A wait outlasts the work that it waits for by up to this much, the most when its thread has to be woken.
constexpr double wait_overhead_seconds = 200e-6;
/// If both this much time and this share of the waits lie beyond all traced work, the trace lacks something.
constexpr double least_unexplained_seconds = 0.2;
constexpr double least_unexplained = 0.25;

Reading ratio(double part, double whole) {
    return part > 0 && whole > 0 ? Reading(part / whole) : Reason::not_recorded;
}

} // namespace

std::string_view basis_id(Precision basis) {
    constexpr std::array<std::string_view, 3> ids{"exact", "lower_bound", "estimate"};
    return ids.at(static_cast<std::size_t>(basis));
}

void TracedItem::add(TraceKind kind, const TracedItem& other) {
    totals.add(kind, other.totals);
    basis = std::max(basis, other.basis);
    later_count += other.later_count;
}

Reading TracedItem::median_seconds() const {
    constexpr double half_a_class = 0.045;
    const std::optional<double> median = totals.durations.median_seconds();
    if (!median) {
        return Reason::not_recorded;
    }
    // Where all take about as long, the mean is nearer to the truth than the middle of their class.
    const double mean = ratio(totals.seconds, totals.count).value_or(0);
    return std::abs(mean - *median) <= half_a_class * *median ? mean : *median;
}

Reading TracedItem::mean_amount() const {
    return ratio(totals.amount, totals.count);
}

Reading TracedItem::bytes_per_second() const {
    return ratio(totals.amount, totals.seconds);
}

Reading TracedItem::fill() const {
    return ratio(std::min(totals.filled_seconds, totals.seconds), totals.seconds);
}

void TraceFigures::add(TraceKind kind, const TracedItem& item, std::size_t most) {
    Items& items = items_.at(static_cast<std::size_t>(kind));
    if (const auto [place, is_new] = items.try_emplace(item.name, item); !is_new) {
        place->second.add(kind, item);
    } else if (items.size() > 2 * most) {
        const std::vector<TracedItem> kept = top(kind, most);
        items.clear();
        for (const TracedItem& each : kept) {
            items.emplace(each.name, each);
        }
    }
}

void TraceFigures::add(TraceKind kind, const TraceFigures& other) {
    for (const auto& [name, item] : other.of_kind(kind)) {
        add(kind, item);
    }
}

void TraceFigures::add(const TraceFigures& other) {
    calls_unknown_ = calls_unknown_ || other.calls_unknown_;
    for (std::size_t kind = 0; kind < items_.size(); ++kind) {
        add(static_cast<TraceKind>(kind), other);
    }
}

void TraceFigures::drop_negatives() {
    for (Items& items : items_) {
        for (auto& [name, item] : items) {
            item.totals.seconds = std::max(item.totals.seconds, 0.0);
        }
    }
}

const TracedItem* TraceFigures::find(TraceKind kind, std::string_view name) const {
    const auto found = of_kind(kind).find(name);
    return found == of_kind(kind).end() ? nullptr : &found->second;
}

TracedItem TraceFigures::of(TraceKind kind, std::string_view name) const {
    const TracedItem* const item = find(kind, name);
    return item == nullptr ? TracedItem() : *item;
}

TracedItem TraceFigures::sum(TraceKind kind) const {
    TracedItem all;
    for (const auto& [name, item] : of_kind(kind)) {
        all.add(kind, item);
    }
    return all;
}

std::vector<TracedItem> TraceFigures::top(TraceKind kind, std::size_t most) const {
    std::vector<const TracedItem*> order;
    for (const auto& [name, item] : of_kind(kind)) {
        order.push_back(&item);
    }
    std::ranges::stable_sort(order, std::greater(), [](const TracedItem* item) {
        return std::pair(item->name != TracedItem::others, item->totals.seconds);
    });
    std::vector<TracedItem> items;
    for (const TracedItem* item : order) {
        if (items.size() <= most) {
            items.push_back(*item);
        } else {
            items.back().name = TracedItem::others;
            items.back().add(kind, *item);
        }
    }
    return items;
}

double TraceFigures::seconds(std::string_view use) const {
    const TracedItem* const item = find(TraceKind::budget, use);
    return item == nullptr ? 0 : item->totals.seconds;
}

double TraceFigures::seconds() const {
    double all = 0;
    for (const TraceName& use : traced_uses) {
        all += seconds(use.name);
    }
    return all;
}

double TraceFigures::useful_seconds() const {
    return seconds("kernels") + seconds("copies_in") + seconds("copies_out") + seconds("device_copies");
}

const TracedGpu* TraceSummary::gpu(std::string_view uuid) const {
    const auto found = std::ranges::find(gpus, uuid, &TracedGpu::uuid);
    return found == gpus.end() ? nullptr : &*found;
}

double TraceSummary::unexplained_wait_seconds() const {
    double all = 0;
    for (const TracedProcess& process : processes) {
        const TraceFigures& own = process.figures;
        const TraceTotals blocked = own.sum(TraceKind::blocked).totals;
        const double beyond =
            blocked.seconds - (blocked.count * wait_overhead_seconds) - (own.seconds() - own.seconds("gaps"));
        all += beyond >= std::max(least_unexplained_seconds, least_unexplained * blocked.seconds) ? beyond : 0;
    }
    return all;
}

} // namespace gpuscope
