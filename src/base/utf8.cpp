#include "base/utf8.hpp"

#include <array>
#include <bit>

namespace gpuscope {

char32_t take_code_point(std::string_view& text) {
    const auto lead = static_cast<unsigned char>(text.front());
    text.remove_prefix(1);
    if (lead < first_non_ascii) {
        return lead;
    }
    const auto more = static_cast<std::size_t>(std::countl_one(lead) - 1);
    if (more < 1 || more > 3 || text.size() < more) {
        return replacement;
    }
    char32_t code = lead & (0x3FU >> more);
    for (const char byte : text.substr(0, more)) {
        if ((static_cast<unsigned char>(byte) & 0xC0U) != 0x80U) {
            return replacement;
        }
        code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    text.remove_prefix(more);
    constexpr std::array<char32_t, 4> least{0, 0x80, 0x800, 0x10000};
    const bool valid = code >= least[more] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    return valid ? code : replacement;
}

void append_utf8(std::string& text, char32_t code) {
    if (code < first_non_ascii) {
        text += static_cast<char>(code);
        return;
    }
    const unsigned more = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
    text += static_cast<char>((0xFF80U >> more) | (code >> (6 * more)));
    for (unsigned i = more; i > 0; --i) {
        text += static_cast<char>(0x80U | ((code >> (6 * (i - 1))) & 0x3FU));
    }
}

std::string valid_utf8(std::string_view text) {
    std::string valid;
    while (!text.empty()) {
        const char32_t code = take_code_point(text);
        append_utf8(valid, code == 0 ? replacement : code);
    }
    return valid;
}

} // namespace gpuscope
