#include "base/text.hpp"

#include <algorithm>

namespace gpuscope {
namespace {

constexpr bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

} // namespace

std::string format_arguments(std::string_view pattern, std::format_args arguments) {
    return std::vformat(pattern, arguments);
}

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.front())) {
        text.remove_prefix(1);
    }
    while (!text.empty() && is_space(text.back())) {
        text.remove_suffix(1);
    }
    return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    const bool ends_with_empty_part = text.ends_with(separator);
    while (!text.empty()) {
        parts.push_back(take_until(text, separator));
    }
    if (ends_with_empty_part) {
        parts.emplace_back();
    }
    return parts;
}

std::string first_few(std::vector<std::string> names, std::size_t most) {
    const std::size_t count = names.size();
    names.resize(std::min(count, most));
    return join(names, ", ") + (count > most ? formatted(" and {} more", count - most) : "");
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
    return formatted("{} {}", count, count == 1 ? one : many);
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool is_one_of(std::string_view word, std::string_view words) {
    while (!words.empty()) {
        if (take_until(words, ' ') == word) {
            return true;
        }
    }
    return false;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower) {
        if (c >= 'A' && c <= 'Z') {
            c = static_cast<char>(c - 'A' + 'a');
        }
    }
    return lower;
}

std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return part;
}

std::string_view take_word(std::string_view& text) {
    std::size_t begin = 0;
    while (begin < text.size() && is_space(text[begin])) {
        ++begin;
    }
    std::size_t end = begin;
    while (end < text.size() && !is_space(text[end])) {
        ++end;
    }
    const std::string_view word = text.substr(begin, end - begin);
    text.remove_prefix(end);
    return word;
}

std::optional<std::string_view> value_of(std::string_view lines, std::string_view key) {
    while (!lines.empty()) {
        const std::string_view line = take_until(lines, '\n');
        if (line.starts_with(key)) {
            return trim(line.substr(key.size()));
        }
    }
    return std::nullopt;
}

} // namespace gpuscope
