#pragma once

// UTF-8, through utfcpp. Width is the C library's wcwidth, and UTF-16 files go through its iconv.

#include <string>
#include <string_view>

namespace gpuscope {

inline constexpr char32_t replacement = U'\uFFFD';
inline constexpr char32_t first_non_ascii = 0x80;

/// Removes the first character of `text`, which must not be empty. Each byte that is not UTF-8 gives `replacement`.
char32_t take_code_point(std::string_view& text);
void append_utf8(std::string& text, char32_t code);
/// `text` must not be empty, and must end with a character that `append_utf8` wrote.
void remove_last_code_point(std::string& text);
/// One unit, or a surrogate pair.
std::u16string utf16_units(char32_t code);
/// With `replacement` for each NUL and for bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);

} // namespace gpuscope
