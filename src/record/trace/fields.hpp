#pragma once

// For reading the lines of wire.hpp.

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/text.hpp"

namespace gpuscope::trace {

/// Takes that many fields, which must be numbers.
template <std::size_t Count> std::optional<std::array<std::int64_t, Count>> take_numbers(std::string_view& text) {
    std::array<std::int64_t, Count> numbers{};
    for (std::int64_t& number : numbers) {
        const auto parsed = parse_number<std::int64_t>(take_until(text, '\t'));
        if (!parsed) {
            return std::nullopt;
        }
        number = *parsed;
    }
    return numbers;
}

inline bool is_within(std::int64_t number, std::size_t count) {
    return number >= 0 && std::cmp_less(number, count);
}

inline int small(std::int64_t number) {
    return static_cast<int>(std::clamp<std::int64_t>(number, 0, INT32_MAX));
}

} // namespace gpuscope::trace
