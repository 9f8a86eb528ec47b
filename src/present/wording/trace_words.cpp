#include "present/wording/trace_words.hpp"

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "knowledge/kernels.hpp"
#include "present/wording/phrases.hpp"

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

std::string marked(const std::string& text, Precision basis) {
    return (basis == Precision::estimate ? "~" : basis == Precision::lower_bound ? "≥" : "") + text;
}

} // namespace

std::string process_label(const TracedProcess& process) {
    const std::string id = phrase::process_id(process.pid, process.host, process.rank);
    return process.pid == 0 ? "other processes" : process.name.empty() ? id : formatted("{} ({})", process.name, id);
}

std::string trace_label(TraceKind kind, std::string_view name) {
    switch (kind) {
    case TraceKind::kernel:
    case TraceKind::collective:
        return knowledge::readable_name(name);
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

std::vector<std::string> trace_labels(const std::vector<std::pair<TraceKind, std::string_view>>& items) {
    const auto is_kernel = [](TraceKind kind) { return kind == TraceKind::kernel || kind == TraceKind::collective; };
    std::vector<std::string> labels = knowledge::readable_names(
        transformed(items, [&](const auto& item) { return is_kernel(item.first) ? item.second : ""; }));
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (!is_kernel(items[i].first)) {
            labels[i] = trace_label(items[i].first, items[i].second);
        }
    }
    return labels;
}

std::vector<std::string> trace_labels(TraceKind kind, const std::vector<TracedItem>& items) {
    return trace_labels(
        transformed(items, [&](const TracedItem& item) { return std::pair(kind, std::string_view(item.name)); }));
}

std::string traced_time_text(double seconds, Precision basis) {
    if (seconds <= 0 || seconds >= 120) {
        return marked(seconds <= 0 ? "0 s" : elapsed_text(std::min(seconds, most_counted)), basis);
    }
    const auto [value, unit] = seconds < 999.5e-6   ? std::pair(seconds * 1e6, "µs")
                               : seconds < 999.5e-3 ? std::pair(seconds * 1e3, "ms")
                                                    : std::pair(seconds, "s");
    return marked(formatted("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit), basis);
}

std::string traced_count_text(double count, Precision basis) {
    const double grain =
        basis == Precision::estimate && count >= 1000 ? std::pow(10, std::floor(std::log10(count)) - 2) : 1;
    std::string digits = formatted("{:.0f}", std::max(std::round(count / grain) * grain, 0.0));
    for (std::size_t end = digits.size(); end > 3; end -= 3) {
        digits.insert(end - 3, ",");
    }
    return marked(digits, basis);
}

std::string traced_bytes_text(double bytes, Precision basis) {
    return marked(bytes_text(bytes), basis);
}

} // namespace gpuscope
