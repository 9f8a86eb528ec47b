#include "present/wording/trace_words.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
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
