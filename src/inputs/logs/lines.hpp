#pragma once

#include <vector>

#include "platform/input_file.hpp"

namespace gpuscope::logs {

/// In bytes of UTF-8. A header with all of nvidia-smi's fields takes about 7,000.
inline constexpr std::size_t longest_line = std::size_t{64} << 10U;

struct Line {
    std::string text;
    std::int64_t number = 0;
    bool ended = true;     ///< false where the file stops without a line end
    bool too_long = false; ///< It comes in pieces, and this is not the last.
};

/// Turns what was sent to a terminal into plain text. `watch` redraws only the characters that have changed, so its
/// screen is kept here, and written out whole for each update.
class Terminal {
public:
    /// Appends to `text`. Stops early if that has grown long, and returns how many bytes it has used.
    std::size_t take(std::string_view bytes, std::string& text);
    void finish(std::string& text) { may_be_cut_ ? void() : show(text); }

private:
    void take_escape(std::string& text);
    void run(char command, std::size_t first, std::size_t second, std::string& text);
    void put(char c, std::string& text);
    std::string& edit(std::string& text);
    void scroll(std::size_t top, std::size_t count, bool up, std::string& text);
    void show(std::string& text);

    static constexpr std::size_t most_rows = 300;
    static constexpr std::size_t most_screen_columns = 1000;
    std::string escape_;              ///< as far as it has come
    std::vector<std::string> screen_; ///< empty unless a program has taken the whole screen
    std::size_t row_ = 0;
    std::size_t column_ = 0;
    std::size_t top_ = 0; ///< of the rows that scroll
    std::size_t bottom_ = most_rows - 1;
    std::pair<std::size_t, std::size_t> edited_; ///< the last place
    char last_ = ' ';
    bool changed_ = false;
    bool may_be_cut_ = false; ///< An update has begun, and the cursor has not moved on since.
    bool shown_ = false;
};

/// The lines of a file or pipe in UTF-8, whichever system wrote them, and without a terminal's escapes.
class LineReader {
public:
    static Result<LineReader> open(const std::string& path);

    /// False at the end.
    Result<bool> next(Line& line);
    /// Whether compressed data stopped before its end.
    [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

private:
    Result<void> read_more();
    Result<void> choose_encoding(std::string_view start);
    void convert();

    InputFile file_;
    std::shared_ptr<void> converter_; ///< null for UTF-8
    Terminal terminal_;
    std::string bytes_;     ///< read, but not yet converted
    std::string converted_; ///< but not yet through the terminal
    std::string text_;
    std::size_t position_ = 0; ///< in `text_`
    std::int64_t number_ = 0;
    bool started_ = false;
    bool after_return_ = false;
    bool at_end_ = false;
    bool is_cut_short_ = false;
};

} // namespace gpuscope::logs
