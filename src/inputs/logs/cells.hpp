#pragma once

// Taking a line apart: into cells with Boost.Spirit, or by a pattern with Boost.Regex.

#include <memory>

#include "base/text.hpp"

namespace gpuscope::logs {

inline constexpr std::size_t most_columns = 1024;

/// Parts of a line. They point into it.
using Cells = std::vector<std::string_view>;

/// Gives the cells without their padding and outer quotes. A space as `separator` stands for any white space.
/// Returns false if a quote is not closed.
bool split_cells(std::string_view line, char separator, Cells& cells);
/// The number of cells without the empty ones at the end, with which spreadsheets fill up a row.
std::size_t filled(const Cells& cells);
/// Whether a line holds nothing but padding, separators and quotes.
bool is_blank(std::string_view line);
/// Without the [] or () around it.
std::string_view unbracketed(std::string_view cell);
/// A spreadsheet that expects semicolons takes a line with commas for one cell, and may quote it as a whole.
std::string_view unwrapped(std::string_view line);

/// A regular expression in Perl's syntax.
class Pattern {
public:
    explicit Pattern(const char* expression);
    /// The first match and then its groups, or nothing. A group that took no part is empty.
    [[nodiscard]] Cells find(std::string_view text) const;
    [[nodiscard]] bool is_in(std::string_view text) const { return !find(text).empty(); }

private:
    std::shared_ptr<const void> compiled_;
};

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

constexpr bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

constexpr bool starts_with_digit(std::string_view text) {
    return !text.empty() && is_digit(text.front());
}

} // namespace gpuscope::logs
