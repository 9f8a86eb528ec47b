#include "present/wording/glyphs.hpp"

#include <bit>
#include <cwchar>

namespace gpuscope {
namespace {

/// A Braille pattern is four rows of two dots. ASCII can show whether it is high, low or full.
char32_t braille_as_ascii(char32_t dots) {
    const bool high = (dots & 0x1BU) != 0;
    const bool low = (dots & 0xE4U) != 0;
    if (std::popcount(static_cast<unsigned>(dots)) > 5) {
        return U'#';
    }
    if (high) {
        return low ? U':' : U'\'';
    }
    return low ? U'.' : U' ';
}

} // namespace

Glyph take_glyph(std::string_view& text) {
    const char32_t code = take_code_point(text);
    if (code >= U' ' && code <= U'~') {
        return {code};
    }
    if (code == U'\n' || code == U'\t' || code == U'\r') {
        return {};
    }
    if (code < 0xA0 || code == U'\u2028' || code == U'\u2029') {
        return {replacement};
    }
    const int width = wcwidth(static_cast<wchar_t>(code));
    return {code, width < 0 ? 1 : width}; // `displayable` puts one ASCII character in its place.
}

int text_width(std::string_view text) {
    int width = 0;
    while (!text.empty()) {
        width += take_glyph(text).width;
    }
    return width;
}

std::string shortened(std::string_view text, int width) {
    std::size_t kept = 0; // bytes that leave room for the ellipsis
    int used = 0;
    for (std::string_view rest = text; !rest.empty();) {
        used += take_glyph(rest).width;
        if (used > width) {
            return width > 0 ? std::string(text.substr(0, kept)) + "…" : "";
        }
        kept = used < width ? text.size() - rest.size() : kept;
    }
    return std::string(text);
}

char32_t displayable(char32_t code) {
    if (code < first_non_ascii || wcwidth(static_cast<wchar_t>(code)) > 0) {
        return code;
    }
    if ((code & ~char32_t{0xFF}) == U'\u2800') {
        return braille_as_ascii(code & 0xFFU);
    }
    constexpr std::u32string_view ours = U"─│╭╮╰╯┤├└■·…×°↑↓←→▲▼▶━µ≥";
    constexpr std::u32string_view ascii = U"-|++++||`#.~x ^v<>^v>=u>";
    static_assert(ours.size() == ascii.size());
    const std::size_t at = ours.find(code);
    return at == std::u32string_view::npos ? U'?' : ascii[at];
}

std::string printable(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        if (const Glyph glyph = take_glyph(text); glyph.width > 0) {
            append_utf8(safe, displayable(glyph.code));
        }
    }
    return safe;
}

} // namespace gpuscope
