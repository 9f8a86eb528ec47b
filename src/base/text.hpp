#pragma once

#include <charconv>
#include <format>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuscope {

/// Out of line, so that the formatting machinery is compiled once and not in every file.
std::string format_arguments(std::string_view pattern, std::format_args arguments);

template <class... Args> std::string formatted(std::format_string<const Args&...> pattern, const Args&... args) {
    return format_arguments(pattern.get(), std::make_format_args(args...));
}

std::string_view trim(std::string_view text);
/// The parts between separators, empty ones included. Empty text has no parts.
std::vector<std::string_view> split(std::string_view text, char separator);
/// "1 GPU", "2 GPUs".
std::string counted(std::size_t count, std::string_view one, std::string_view many);
bool contains(std::string_view text, std::string_view part);
/// Whether `word` is among `words`, which have a space between them.
bool is_one_of(std::string_view word, std::string_view words);
/// ASCII letters only.
std::string lower_case(std::string_view text);

/// Removes and returns everything up to the next separator.
std::string_view take_until(std::string_view& text, char separator);
/// Removes and returns the next run of characters between white space.
std::string_view take_word(std::string_view& text);
/// What follows `key` on the first line that begins with it, trimmed.
std::optional<std::string_view> value_of(std::string_view lines, std::string_view key);

/// The text of each part, with the separator between them.
template <class Parts = std::vector<std::string>, class TextOf = std::identity>
std::string join(const Parts& parts, std::string_view separator, TextOf text_of = {}) {
    std::string joined;
    for (std::string_view before; const auto& part : parts) {
        joined.append(std::exchange(before, separator)).append(std::invoke(text_of, part));
    }
    return joined;
}

/// "a, b and 3 more".
std::string first_few(std::vector<std::string> names, std::size_t most);

/// The whole of `text` as a number. An integer may be given a base other than ten.
template <class T> std::optional<T> parse_number(std::string_view text, auto... base) {
    T value{};
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value, base...);
    return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

} // namespace gpuscope
