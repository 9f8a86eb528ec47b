#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/failure.hpp"
#include "platform/file.hpp"

namespace gpuscope::logs {

/// In bytes of UTF-8. A header with all of nvidia-smi's fields takes about 7,000.
inline constexpr std::size_t longest_line = std::size_t{64} << 10U;

struct Line {
    std::string_view text;
    std::int64_t number = 0;
    bool ended = true; ///< false where the file stops without a line end
};

/// The lines of a file or pipe in UTF-8, whichever system wrote them.
class LineReader {
public:
    static Result<LineReader> open(const std::string& path);

    /// False at the end. The text lasts until the next call.
    Result<bool> next(Line& line);

    [[nodiscard]] const std::string& path() const { return path_; }

private:
    Result<void> choose_encoding();
    Result<void> read_more();
    void decode();
    Line take(std::size_t length);

    std::string path_;
    Descriptor file_;
    std::shared_ptr<void> converter_; ///< null for UTF-8
    std::string bytes_;               ///< read, but not yet decoded
    std::string text_;
    std::size_t position_ = 0; ///< in `text_`
    std::int64_t number_ = 0;
    bool after_return_ = false;
    bool at_end_ = false;
};

} // namespace gpuscope::logs
