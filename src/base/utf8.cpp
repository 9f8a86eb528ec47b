#include "base/utf8.hpp"

#include <utf8/unchecked.h>

namespace gpuscope {

char32_t take_code_point(std::string_view& text) {
    const auto first = static_cast<unsigned char>(text.front());
    const std::string_view longest = text.substr(0, 4);
    if (first < first_non_ascii || utf8::find_invalid(longest.begin(), longest.end()) == longest.begin()) {
        text.remove_prefix(1);
        return first < first_non_ascii ? first : replacement;
    }
    const char* next = text.data();
    const char32_t code = utf8::unchecked::next(next);
    text.remove_prefix(static_cast<std::size_t>(next - text.data()));
    return code;
}

void append_utf8(std::string& text, char32_t code) {
    utf8::unchecked::append(code, std::back_inserter(text));
}

void remove_last_code_point(std::string& text) {
    auto last = text.end();
    utf8::unchecked::prior(last);
    text.erase(last, text.end());
}

std::u16string utf16_units(char32_t code) {
    std::u16string units;
    utf8::unchecked::append16(code, std::back_inserter(units));
    return units;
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
