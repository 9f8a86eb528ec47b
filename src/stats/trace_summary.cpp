#include "stats/trace_summary.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "diagnosis/phrases.hpp"
#include "diagnosis/trace_thresholds.hpp"

namespace gpuscope {
namespace {

constexpr auto copy_names = std::to_array<TraceName>({{"in_pageable", "to the GPU, pageable"},
                                                      {"in_pinned", "to the GPU, pinned"},
                                                      {"in_managed", "to the GPU, managed"},
                                                      {"out_pageable", "from the GPU, pageable"},
                                                      {"out_pinned", "from the GPU, pinned"},
                                                      {"out_managed", "from the GPU, managed"},
                                                      {"device", "within the GPU"},
                                                      {"peer", "between GPUs"},
                                                      {"host", "within the host"},
                                                      {"fill", "fills"}});
constexpr auto migration_names = std::to_array<TraceName>({{"in", "moved to the GPU"},
                                                           {"out", "moved to the host"},
                                                           {"peer", "moved between GPUs"},
                                                           {"gpu_faults", "page faults on the GPU"},
                                                           {"cpu_faults", "page faults on the CPU"}});
constexpr auto setup_names = std::to_array<TraceName>({{"context", "contexts made"},
                                                       {"context_end", "contexts ended"},
                                                       {"module", "modules loaded"},
                                                       {"module_end", "modules unloaded"},
                                                       {"function", "functions loaded"},
                                                       {"compile", "compilations"},
                                                       {"allocation", "allocations"},
                                                       {"free", "frees"},
                                                       {"thread", "new threads"}});

template <std::size_t Size> std::string label_in(const std::array<TraceName, Size>& names, std::string_view name) {
    const auto* const found = std::ranges::find(names, name, &TraceName::name);
    return std::string(found == names.end() ? name : found->label);
}

std::string_view without_parameters(std::string_view name) {
    int depth = 0;
    for (std::size_t i = name.size(); name.ends_with(')') && i-- > 1;) {
        depth += name[i] == ')' ? 1 : name[i] == '(' ? -1 : 0;
        if (depth == 0) {
            return name.substr(0, i);
        }
    }
    return name;
}

/// Only a template's name has one, which ends at the last space outside its brackets.
std::string_view without_return_type(std::string_view name) {
    int depth = 0;
    for (std::size_t i = name.size(); name.ends_with('>') && i-- > 0;) {
        depth += name[i] == '>' || name[i] == ')' ? 1 : name[i] == '<' || name[i] == '(' ? -1 : 0;
        if (depth == 0 && name[i] == ' ') {
            return name.substr(i + 1);
        }
    }
    return name;
}

/// Template arguments stay: they are all that tells a framework's element-wise kernels apart.
std::string short_kernel_name(std::string_view name) {
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    const auto is_word = [](char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; };
    std::string text;
    for (std::string_view rest =
             without_return_type(without_parameters(name.substr(name.starts_with("void ") ? 5 : 0)));
         !rest.empty();) {
        if (rest.starts_with(anonymous)) {
            rest.remove_prefix(anonymous.size());
        } else if (rest.starts_with("::") && !text.empty() && is_word(text.back())) {
            while (!text.empty() && is_word(text.back())) {
                text.pop_back();
            }
            rest.remove_prefix(2);
        } else {
            text += rest.front();
            rest.remove_prefix(1);
        }
    }
    return text.empty() ? std::string(name) : text;
}

std::string marked(const std::string& text, Basis basis) {
    return (basis == Basis::estimate ? "~" : basis == Basis::lower_bound ? "≥" : "") + text;
}

Reading ratio(double part, double whole) {
    return part > 0 && whole > 0 ? Reading(part / whole) : Reason::not_recorded;
}

} // namespace

std::string_view basis_id(Basis basis) {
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

std::string TracedProcess::label() const {
    const std::string id = phrase::process_id(pid, host, rank);
    return pid == 0 ? "other processes" : name.empty() ? id : formatted("{} ({})", name, id);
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
        const double beyond = blocked.seconds - (blocked.count * threshold::wait_overhead_seconds) -
                              (own.seconds() - own.seconds("gaps"));
        all += beyond >= std::max(threshold::least_traced_seconds, threshold::unexplained_wait * blocked.seconds)
                   ? beyond
                   : 0;
    }
    return all;
}

std::string trace_label(TraceKind kind, std::string_view name) {
    switch (kind) {
    case TraceKind::kernel:
    case TraceKind::collective:
        return short_kernel_name(name);
    case TraceKind::copy:
        return label_in(copy_names, name);
    case TraceKind::migration:
        return label_in(migration_names, name);
    case TraceKind::setup:
        return label_in(setup_names, name);
    default:
        return std::string(name);
    }
}

std::string traced_time_text(double seconds, Basis basis) {
    if (seconds <= 0 || seconds >= 120) {
        return marked(seconds <= 0 ? "0 s" : elapsed_text(std::min(seconds, most_counted)), basis);
    }
    const auto [value, unit] = seconds < 999.5e-6   ? std::pair(seconds * 1e6, "µs")
                               : seconds < 999.5e-3 ? std::pair(seconds * 1e3, "ms")
                                                    : std::pair(seconds, "s");
    return marked(formatted("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit), basis);
}

std::string traced_count_text(double count, Basis basis) {
    const double grain =
        basis == Basis::estimate && count >= 1000 ? std::pow(10, std::floor(std::log10(count)) - 2) : 1;
    std::string digits = formatted("{:.0f}", std::max(std::round(count / grain) * grain, 0.0));
    for (std::size_t end = digits.size(); end > 3; end -= 3) {
        digits.insert(end - 3, ",");
    }
    return marked(digits, basis);
}

std::string traced_bytes_text(double bytes, Basis basis) {
    return marked(bytes_text(bytes), basis);
}

} // namespace gpuscope
