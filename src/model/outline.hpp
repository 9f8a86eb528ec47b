#pragma once

// The blocks that a line of code lies in. Indentation shows them, in Python and in any tidy C++ or R.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace gpuscope::outline {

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

/// Without its indentation and its comment.
std::string_view code_of(std::string_view line);
/// The lines after the one that opens a block, to the end of that block.
std::span<const std::string_view> body_of(std::span<const std::string_view> source, int line);
/// The line that opens the function which has that outermost block. 0 if it is in none.
int function_around(std::span<const std::string_view> source, int block);

// The next two take the line of a block that is a loop.

/// Whether a clock ends the loop, as in `while time.time() < end` or `if elapsed > 60: break`.
bool ends_by_the_clock(std::span<const std::string_view> source, int loop);

/// A Python variable, such as `step` or `self.step`, that rises by the same amount once in each turn of a loop.
struct Counter {
    std::string_view variable;
    std::string_view stride = "1"; ///< a number, or a variable that the loop does not change
};

std::optional<Counter> counter_of(std::span<const std::string_view> source, int loop);

} // namespace gpuscope::outline
