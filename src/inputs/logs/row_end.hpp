#pragma once

#include <cstdint>
#include <string>

#include "inputs/logs/layout.hpp"
#include "inputs/logs/lines.hpp"

namespace gpuscope::logs {

enum class Ending : std::uint8_t {
    whole,
    doubtful, ///< Its last cell may be the start of a longer number.
    cut,
};

/// Tells whether a row with all its cells has lost the end of the last one. A logger that is killed stops anywhere,
/// but an editor also drops a file's last line end, so the lack of one proves nothing.
class RowEnd {
public:
    /// Must see every row, since it compares each with the one before.
    Ending judge(const Line& line, const Cells& cells, const Layout& layout);

private:
    [[nodiscard]] Ending judge_unended(const Line& line, const Cells& cells, const Layout& layout) const;
    [[nodiscard]] bool is_whole_number(const Cells& cells, const Layout& layout) const;

    std::string last_cell_;
    std::size_t last_length_ = 0; ///< of the line
    std::size_t widest_cell_ = 0;
    bool had_unit_ = false;
};

} // namespace gpuscope::logs
