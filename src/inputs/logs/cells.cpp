#include "inputs/logs/cells.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope::logs {

void Cells::split(std::string_view line, char separator) {
    cells_.clear();
    ends_inside_quotes_ = false;
    if (separator == ' ') {
        for (auto word = take_word(line); !word.empty() && size() <= most_columns; word = take_word(line)) {
            cells_.push_back(word);
        }
        return;
    }
    while (size() <= most_columns) {
        while (line.starts_with(' ')) {
            line.remove_prefix(1);
        }
        std::size_t end = 0;
        if (line.starts_with('"')) {
            end = take_quoted(line, separator);
        } else {
            end = line.find(separator);
            cells_.push_back(trim(line.substr(0, end)));
        }
        if (end == std::string_view::npos) {
            return;
        }
        line.remove_prefix(end + 1);
    }
}

/// Returns where the next separator is.
std::size_t Cells::take_quoted(std::string_view rest, char separator) {
    for (std::size_t quote = rest.find('"', 1); quote != std::string_view::npos; quote = rest.find('"', quote + 1)) {
        const std::size_t next = rest.find_first_not_of(' ', quote + 1);
        if (next == std::string_view::npos || rest[next] == separator) {
            cells_.push_back(trim(rest.substr(1, quote - 1)));
            return next;
        }
        if (rest[quote + 1] == '"') {
            ++quote;
        }
    }
    cells_.push_back(rest.substr(1));
    ends_inside_quotes_ = true;
    return std::string_view::npos;
}

std::size_t Cells::filled() const {
    std::size_t count = size();
    while (count > 0 && cells_[count - 1].empty()) {
        --count;
    }
    return count;
}

bool Cells::has_number() const {
    return std::ranges::any_of(cells_, [](std::string_view cell) { return !cell.empty() && is_digit(cell.front()); });
}

bool same_word(std::string_view text, std::string_view lower) {
    return std::ranges::equal(text, lower, [](char a, char b) { return (is_letter(a) ? a | 0x20 : a) == b; });
}

std::string unescaped(std::string_view cell) {
    std::string text;
    for (std::size_t i = 0; i < cell.size(); ++i) {
        // R's write.table escapes with a backslash unless it is told to double.
        if (cell.substr(i, 2) == "\"\"" || cell.substr(i, 2) == "\\\"") {
            ++i;
        }
        text += cell[i];
    }
    return text;
}

bool is_blank(std::string_view line) {
    return line.find_first_not_of(" \t,;\"") == std::string_view::npos;
}

std::string_view unwrapped(std::string_view line) {
    const bool wrapped = line.size() > 2 && line.front() == '"' && line.find('"', 1) == line.size() - 1;
    return wrapped ? line.substr(1, line.size() - 2) : line;
}

} // namespace gpuscope::logs
