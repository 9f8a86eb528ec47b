#include <algorithm>

#include "inputs/logs/cells.hpp"
#include "inputs/logs/lines.hpp"

namespace gpuscope::logs {

std::size_t Terminal::take(std::string_view bytes, std::string& text) {
    constexpr std::size_t enough_text = std::size_t{1} << 20U;
    if (screen_.empty() && escape_.empty() && !contains(bytes, "\x1B")) {
        text += bytes;
        return bytes.size();
    }
    std::size_t used = 0;
    for (; used < bytes.size() && text.size() < enough_text; ++used) {
        const char c = bytes[used];
        if (c == '\x1B' || (!escape_.empty() && c >= ' ')) {
            escape_ += c;
            take_escape(text);
        } else {
            escape_.clear();
            screen_.empty() ? text.push_back(c) : put(c, text);
        }
    }
    return used;
}

void Terminal::take_escape(std::string& text) {
    const char last = escape_.back();
    if (escape_.size() < 64 && (last < '0' || (escape_[1] == '[' && (last < '@' || last == '[')))) {
        return;
    }
    const std::string escape = std::exchange(escape_, {});
    if (escape == "\x1B[?1049l") {
        finish(text);
        *this = {};
    } else if (screen_.empty() && (escape == "\x1B[?1049h" || (escape.starts_with("\x1B[1;") && last == 'r'))) {
        screen_.resize(most_rows);
    } else if (screen_.empty()) {
        text += escape[1] == '[' && contains("ABCDGHJd", {&last, 1}) ? "\n" : "";
    } else if (escape == "\x1BM") {
        row_ == top_ ? scroll(top_, 1, false, text) : run('A', 1, 0, text);
    } else if (escape[1] == '[') {
        std::string_view numbers = std::string_view(escape).substr(2, escape.size() - 3);
        const std::size_t first = parse_number<std::size_t>(take_until(numbers, ';')).value_or(0);
        run(last, std::min(first, most_screen_columns), parse_number<std::size_t>(numbers).value_or(0), text);
    }
}

void Terminal::run(char command, std::size_t first, std::size_t second, std::string& text) {
    const std::size_t count = std::max<std::size_t>(first, 1);
    may_be_cut_ = may_be_cut_ && command == 'm';
    // clang-format off
    switch (command) {
    case 'H': row_ = count - 1; column_ = std::max<std::size_t>(second, 1) - 1; break;
    case 'd': row_ = count - 1; break;
    case 'G': column_ = count - 1; break;
    case 'A': row_ -= std::min(count, row_); break;
    case 'B': row_ += count; break;
    case 'C': column_ += count; break;
    case 'D': column_ -= std::min(count, column_); break;
    case '@': edit(text).insert(column_, count, ' '); break;
    case 'P': edit(text).erase(column_, count); break;
    case 'X': edit(text).replace(column_, count, count, ' '); break;
    case 'K': first == 1 ? edit(text).replace(0, column_ + 1, column_ + 1, ' ') : edit(text).erase(first == 0 ? column_ : 0); break;
    case 'L': case 'M': scroll(row_, count, command == 'M', text); break;
    case 'S': case 'T': scroll(top_, count, command == 'S', text); break;
    case 'b': for (std::size_t i = 0; i < count; ++i) { put(last_, text); } break;
    case 'r': top_ = count - 1; bottom_ = std::min(second - 1, most_rows - 1); row_ = column_ = 0; break;
    case 'J': // Like scrolling, it comes before the text of an update.
        show(text);
        edit(text).erase(column_);
        std::fill(screen_.begin() + static_cast<long>(first == 0 ? row_ + 1 : 0), screen_.end(), "");
        break;
    default: break;
    }
    // clang-format on
    row_ = std::min(row_, most_rows - 1);
    column_ = std::min(column_, most_screen_columns);
}

void Terminal::put(char c, std::string& text) {
    if (c == '\n') {
        row_ == bottom_ ? scroll(top_, 1, true, text) : run('B', 1, 0, text);
    } else if (c == '\r' || c == '\b' || c == '\t') {
        run(c == '\b' ? 'D' : 'G', c == '\t' ? (column_ | 7U) + 2 : 1, 0, text);
    } else if (const auto byte = static_cast<unsigned char>(c); byte >= ' ' && (byte & 0xC0U) != 0x80) {
        edit(text)[column_] = last_ = c < 0 ? '?' : c;
        column_ = std::min(column_ + 1, most_screen_columns);
        edited_.second = column_;
        may_be_cut_ = shown_;
        changed_ = true;
    }
}

/// An update runs from the top to the bottom, so an edit further back starts the next one.
std::string& Terminal::edit(std::string& text) {
    if (std::pair(row_, column_) < edited_) {
        show(text);
    }
    edited_ = {row_, column_};
    std::string& line = screen_[row_];
    line.resize(std::clamp(line.size(), column_ + 1, most_screen_columns + 1), ' ');
    return line;
}

void Terminal::scroll(std::size_t top, std::size_t count, bool up, std::string& text) {
    show(text);
    edited_ = {};
    for (std::size_t i = 0; i < std::min(count, most_rows) && top <= bottom_; ++i) {
        screen_.erase(screen_.begin() + static_cast<long>(up ? top : bottom_));
        screen_.emplace(screen_.begin() + static_cast<long>(up ? bottom_ : top));
    }
}

void Terminal::show(std::string& text) {
    if (std::exchange(changed_, false)) {
        for (const std::string& line : screen_) {
            text += line.empty() ? "" : line + "\n";
            shown_ = shown_ || !is_blank(line);
        }
    }
}

} // namespace gpuscope::logs
