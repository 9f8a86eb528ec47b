#include "model/command_line.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "model/secrets.hpp"

namespace gpuscope {
namespace {

bool needs_no_quotes(std::string_view word) {
    return std::ranges::all_of(word, [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-@%+=:,./", {&c, 1});
    });
}

} // namespace

std::vector<std::string_view> split_arguments(std::string_view text) {
    return split(text.substr(0, text.find_last_not_of('\0') + 1), '\0');
}

std::string single_quoted(std::string_view word) {
    std::string quoted = "'";
    for (const char c : word) {
        quoted += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
    }
    return quoted + "'";
}

std::string shell_quoted(std::string_view word) {
    return !word.empty() && needs_no_quotes(word) ? std::string(word) : single_quoted(word);
}

std::string shell_command(std::string_view arguments) {
    constexpr std::string_view mask = "***";
    std::vector<std::string> words;
    while (!arguments.empty()) {
        const std::string_view word = take_until(arguments, '\0');
        const bool only_masked = word.ends_with(mask) && needs_no_quotes(word.substr(0, word.size() - mask.size()));
        words.push_back(only_masked ? std::string(word) : shell_quoted(word));
    }
    return join(words, " ");
}

std::string masked_command(const std::vector<std::string_view>& arguments) {
    std::string text;
    for (const std::string_view argument : arguments) {
        text.append(argument) += '\0';
    }
    return shell_command(masked(text));
}

} // namespace gpuscope
