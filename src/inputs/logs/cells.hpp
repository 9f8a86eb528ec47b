#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace gpuscope::logs {

inline constexpr std::size_t most_columns = 1024;

/// A space stands for any run of spaces and tabs.
inline constexpr std::array separators{',', ';', '\t', ' '};

/// The cells of one line, without their padding and outer quotes. They point into the line.
class Cells {
public:
    Cells() = default;
    Cells(std::string_view line, char separator) { split(line, separator); }

    /// Stops one cell beyond `most_columns`.
    void split(std::string_view line, char separator);

    [[nodiscard]] std::size_t size() const { return cells_.size(); }
    /// Without the empty cells at the end, with which spreadsheets fill up a row.
    [[nodiscard]] std::size_t filled() const;
    [[nodiscard]] std::string_view operator[](std::size_t position) const { return cells_[position]; }
    [[nodiscard]] auto begin() const { return cells_.begin(); }
    [[nodiscard]] auto end() const { return cells_.end(); }

    /// True of rows, and never of headers.
    [[nodiscard]] bool has_number() const;
    [[nodiscard]] bool ends_inside_quotes() const { return ends_inside_quotes_; }

private:
    std::size_t take_quoted(std::string_view rest, char separator);

    std::vector<std::string_view> cells_;
    bool ends_inside_quotes_ = false;
};

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

constexpr bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Compares without regard to the case of ASCII letters.
bool same_word(std::string_view text, std::string_view lower);
/// A cell's text with its doubled quotes undone.
std::string unescaped(std::string_view cell);
/// Whether a line holds nothing but padding, separators and quotes.
bool is_blank(std::string_view line);
/// A spreadsheet that expects semicolons takes a line with commas for one cell, and may quote it as a whole.
std::string_view unwrapped(std::string_view line);

} // namespace gpuscope::logs
