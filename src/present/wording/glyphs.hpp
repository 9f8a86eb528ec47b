#pragma once

// Users' text is untrusted bytes. Everything that reaches a terminal is cut into glyphs here, which
// makes it inert, and gives it a width that the terminal agrees with.

#include <string>
#include <string_view>

#include "base/utf8.hpp"

namespace gpuscope {

struct Glyph {
    char32_t code = U' ';
    int width = 1; ///< 0 for one that is left out, such as a combining or direction mark
};

/// Removes the first character of `text`, which must not be empty. A line break or tab becomes a
/// space. Other control characters, and bytes that are not UTF-8, become U+FFFD.
Glyph take_glyph(std::string_view& text);

int text_width(std::string_view text);
/// The start of `text` that fits `width`, ending in an ellipsis if anything was cut.
std::string shortened(std::string_view text, int width);

/// `code` if the locale can show it, and otherwise the nearest ASCII.
char32_t displayable(char32_t code);
/// `text` as it may be written to a terminal.
std::string printable(std::string_view text);

} // namespace gpuscope
