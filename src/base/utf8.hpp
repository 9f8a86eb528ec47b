#pragma once

#include <string>
#include <string_view>

namespace gpuscope {

inline constexpr char32_t replacement = U'\uFFFD';
inline constexpr char32_t first_non_ascii = 0x80;

/// Removes the first character of `text`, which must not be empty. Bytes that are not UTF-8 give `replacement`.
char32_t take_code_point(std::string_view& text);
void append_utf8(std::string& text, char32_t code);
/// With `replacement` for each NUL and for bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);

} // namespace gpuscope
