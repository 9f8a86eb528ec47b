#pragma once

// The blocks that a line of code lies in. Indentation shows them, in Python and in any tidy C++ or R.

#include <span>
#include <string_view>
#include <vector>

namespace gpuscope::iterations {

struct Block {
    enum class Kind : std::uint8_t {
        plain,
        loop,
        one_line_loop, ///< a comprehension, or a loop with its body on the same line
        now_and_then,  ///< It depends on a counter or a clock, as `if step % 100 == 0` does.
    };

    int line = 0;
    Kind kind = Kind::plain;
};

/// Those within its function, the outermost first. The last is the statement itself. Empty if there is no such line.
std::vector<Block> blocks_around(std::span<const std::string_view> source, int line);

} // namespace gpuscope::iterations
