#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gpuscope {

enum class Severity : std::uint8_t { info, warning, critical };

/// Something about a GPU's present state that its numbers alone do not tell.
struct Notice {
    std::string_view id;
    Severity severity = Severity::info;
    std::string brief; ///< two or three words
    std::string text;
    std::string remedy; ///< empty if there is nothing to do

    [[nodiscard]] std::string with_remedy() const { return severity == Severity::info ? text : text + " " + remedy; }
};

} // namespace gpuscope
