#include "stacks/source_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/source_secrets.hpp"
#include "platform/iconv.hpp"

namespace gpuscope::stacks {
namespace {

constexpr std::size_t longest_line = 240;
constexpr std::size_t longest_expression = 100;

/// What a comment in the first two lines names, as iconv spells it. Empty for UTF-8.
std::string declared_encoding(std::string_view text) {
    for (int i = 0; i < 2; ++i) {
        const std::string_view line = trim(take_until(text, '\n'));
        if (!line.empty() && !line.starts_with('#')) {
            break;
        }
        if (const std::size_t at = std::min(line.find("coding:"), line.find("coding=")); at != std::string_view::npos) {
            std::string name = lower_case(trim(line.substr(at + std::string_view("coding:").size())));
            name.resize(std::min(name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_."), name.size()));
            std::ranges::replace(name, '_', '-');
            if (name.starts_with("latin-")) {
                name.erase(name.find('-'), 1);
            }
            return name.starts_with("utf-8") ? "" : name;
        }
    }
    return {};
}

std::optional<std::string> converted(std::string text, const std::string& encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
        return std::nullopt;
    }
    std::string result(4 * text.size(), '\0');
    char* in = text.data();
    char* out = result.data();
    std::size_t in_left = text.size();
    std::size_t out_left = result.size();
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    return in_left == 0 ? std::optional(result.substr(0, result.size() - out_left)) : std::nullopt;
}

/// The nearest place at or before `at` where a character begins.
std::size_t character_start(std::string_view text, std::size_t at) {
    while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) {
        --at;
    }
    return at;
}

/// Without comments. Python gives some steps of a loop or a `with` the place of its whole body, which is left out.
std::string on_one_line(std::string_view lines) {
    std::string text;
    while (!lines.empty()) {
        std::string_view line = take_until(lines, '\n');
        if (const std::size_t at = line.rfind('#'); line.find_first_of("\"'", at) == std::string_view::npos) {
            line = line.substr(0, at);
        }
        for (std::string_view word; !(word = take_word(line)).empty();) {
            const bool is_tight =
                text.empty() || text.ends_with('(') || text.ends_with('[') || contains(").]", word.substr(0, 1));
            if (word != "\\") {
                text.append(is_tight ? "" : " ").append(word);
            }
        }
        if (text.ends_with(':') && is_one_of(text.substr(0, text.find_first_of(" :")),
                                             "for while with if elif try except async def class match")) {
            break;
        }
    }
    return text;
}

/// Leaves out long arguments, and then the middle, so that the names of the calls stay.
std::string shortened_expression(std::string text) {
    constexpr std::size_t longest_arguments = 16;
    for (std::size_t at = 0, open = 0, depth = 0; at < text.size() && text.size() > longest_expression; ++at) {
        const bool opens = contains("([{", text.substr(at, 1));
        const bool closes = contains(")]}", text.substr(at, 1)) && depth > 0;
        depth = opens ? depth + 1 : closes ? depth - 1 : depth;
        if (opens && depth == 1) {
            open = at + 1;
        } else if (closes && depth == 0 && at - open > longest_arguments) {
            text.replace(open, at - open, "...");
            at = open + 3;
        }
    }
    if (text.size() > longest_expression) {
        const std::size_t head = character_start(text, longest_expression / 3);
        text.replace(head, character_start(text, text.size() - (longest_expression * 3 / 5)) - head, "...");
    }
    return text;
}

} // namespace

std::optional<std::string> decoded_source(std::string_view bytes) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (bytes.find('\0') != std::string_view::npos) {
        return std::nullopt;
    }
    bytes.remove_prefix(bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    std::string text(bytes.substr(0, bytes.find('\r')));
    for (bytes.remove_prefix(text.size()); !bytes.empty();) {
        bytes.remove_prefix(bytes.starts_with("\r\n") ? 2 : 1);
        const std::string_view line = bytes.substr(0, bytes.find('\r'));
        text.append("\n").append(line);
        bytes.remove_prefix(line.size());
    }
    const std::string encoding = declared_encoding(text);
    return encoding.empty() ? std::move(text) : converted(std::move(text), encoding);
}

SourceText::SourceText(std::string text, Language language, bool is_own) : text_(std::move(text)), language_(language) {
    if (is_own) {
        blank_secrets(text_, language_);
        whole_ = with_blanks_masked(text_);
    }
}

std::string SourceText::lines(int first, int last) const {
    std::string_view rest = text_;
    for (int number = 1; number < first && !rest.empty(); ++number) {
        take_until(rest, '\n');
    }
    std::string text;
    for (int left = last - first; left >= 0; --left) {
        if (rest.empty()) {
            return {};
        }
        text.append(take_until(rest, '\n')).append(left > 0 ? "\n" : "");
    }
    if (whole_.empty()) {
        blank_secrets(text, language_);
    }
    return text;
}

std::string SourceText::line(int number) const {
    const std::string text(trim(with_blanks_masked(number > 0 ? lines(number, number) : "")));
    return text.size() > longest_line ? text.substr(0, character_start(text, longest_line)) + "..." : text;
}

std::string SourceText::expression(const python::Place& place) const {
    if (place.line <= 0 || place.end_line < place.line || place.column < 0 || place.end_column <= 0) {
        return {};
    }
    const std::string text = lines(place.line, place.end_line);
    const auto from = static_cast<std::size_t>(place.column);
    const std::size_t to = text.rfind('\n') + 1 + static_cast<std::size_t>(place.end_column);
    if (from >= to || from > text.find('\n') || to > text.size()) {
        return {};
    }
    return shortened_expression(on_one_line(with_blanks_masked(text.substr(from, to - from))));
}

} // namespace gpuscope::stacks
