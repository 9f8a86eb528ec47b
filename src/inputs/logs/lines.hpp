#pragma once

#include "inputs/logs/terminal.hpp"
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

/// The lines of a file or pipe in UTF-8, whichever system wrote them, and without a terminal's escapes.
class LineReader {
public:
    static Result<LineReader> open(const std::string& path);

    /// False at the end.
    Result<bool> next(Line& line);
    [[nodiscard]] const InputFile& file() const { return file_; }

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
};

} // namespace gpuscope::logs
