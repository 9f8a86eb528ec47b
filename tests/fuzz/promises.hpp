#pragma once

// What the targets share.

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "model/metrics.hpp"

namespace gpuscope::test::fuzz {

inline void require(bool holds, std::string_view promise) {
    if (!holds) {
        throw std::logic_error(formatted("broken promise: {}", promise));
    }
}

inline bool is_utf8(std::string_view text) {
    return valid_utf8(text) == text;
}

/// Returns how many are known.
template <class Key> std::size_t require_in_range(const PerMetric<Key, Reading>& readings) {
    std::size_t known = 0;
    for (const Key metric : Key::all()) {
        if (const Reading reading = readings[metric]; reading.known()) {
            ++known;
            if (metric.checked(reading) != reading) {
                require(false, formatted("{} is in its range, but it is {}", metric.info().name, reading.value()));
            }
        }
    }
    return known;
}

/// For the user's terminal, whatever it quotes of the input.
inline void require_printable(std::string_view text) {
    constexpr std::size_t longest = 4096;
    const auto is_control = [](char c) { return (c >= 0 && c < ' ' && c != '\n') || c == '\x7F'; };
    if (text.empty() || text.size() > longest || !is_utf8(text) || std::ranges::any_of(text, is_control)) {
        require(false, formatted("a message is short and printable, but one is: {}", text));
    }
}

inline void require_explained(const Failure& failure) {
    require(!failure.cause.empty() && !failure.remedy.empty(), "a failure has a cause and a remedy");
    require_printable(failure.message());
}

struct Section {
    std::string_view name;
    std::string_view text;
};

/// An input that stands for several files has a line "==> NAME" before each. What comes before the first has no name.
inline std::vector<Section> sections_of(std::string_view input) {
    constexpr std::string_view opening = "==> ";
    std::vector<Section> sections;
    while (!input.empty()) {
        const std::string_view name = input.starts_with(opening) ? take_until(input, '\n').substr(opening.size()) : "";
        sections.push_back({name, input.substr(0, input.find(opening))});
        input.remove_prefix(sections.back().text.size());
    }
    return sections;
}

} // namespace gpuscope::test::fuzz
