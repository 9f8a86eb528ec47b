#include "tui/painter.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "present/wording/glyphs.hpp"
#include "tui/palette.hpp"

namespace gpuscope::tui {
namespace {

/// Writes cells, remembering where the cursor is and how the pen is set.
class Pen {
public:
    Pen(int colours, bool light) : colours_(colours), light_(light), wanted_(look_of(style_, colours, light)) {
        constexpr std::size_t usual_bytes = 8192;
        bytes_.reserve(usual_bytes);
    }

    void write(int x, int y, const Cell& cell) {
        move_to(x, y);
        if (cell.style != style_) {
            style_ = cell.style;
            wanted_ = look_of(style_, colours_, light_);
        }
        const bool blank = cell.code == U' ' && !shows_background(wanted_) && !shows_background(look_);
        if (!blank) {
            change_to(wanted_);
        }
        const bool is_plot = has_braille_ && (cell.code | char32_t{0xFF}) == last_braille;
        append_utf8(bytes_, is_plot ? cell.code : displayable(cell.code));
        ++x_;
    }

    /// Terminals disagree about the width of some wide characters, so the next move is absolute.
    void lose_place() { y_ = -1; }

    std::string finish() {
        change_to({});
        return std::move(bytes_);
    }

private:
    static constexpr char32_t last_braille = U'\u28FF';

    static bool shows_background(const Look& look) { return look.reverse || look.background != Look::terminal_default; }

    void move_to(int x, int y) {
        if (y != y_) {
            bytes_ += "\033[";
            add_number(y + 1, ';');
            add_number(x + 1, 'H');
        } else if (x != x_) {
            bytes_ += "\033[";
            add_number(x - x_, 'C');
        }
        x_ = x;
        y_ = y;
    }

    void change_to(const Look& look) {
        if (look == look_) {
            return;
        }
        const bool only_colour = look.foreground != Look::terminal_default && look.background == look_.background &&
                                 look.bold == look_.bold && look.dim == look_.dim && look.reverse == look_.reverse;
        bytes_ += "\033[";
        if (!only_colour) {
            bytes_.append("0;")
                .append(look.bold ? "1;" : "")
                .append(look.dim ? "2;" : "")
                .append(look.reverse ? "7;" : "");
            add_colour('4', look.background);
        }
        add_colour('3', look.foreground);
        bytes_.back() = 'm';
        look_ = look;
    }

    void add_colour(char layer, short colour) {
        if (colour != Look::terminal_default) {
            (bytes_ += layer).append(colour < 8 ? "" : "8;5;");
            add_number(colour, ';');
        }
    }

    void add_number(int number, char ending) {
        std::array<char, 12> digits{};
        bytes_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr) += ending;
    }

    int colours_;
    bool light_;
    bool has_braille_ = displayable(last_braille) == last_braille;
    Style style_; ///< of the last cell
    Look wanted_; ///< for that style
    std::string bytes_;
    int x_ = 0;
    int y_ = -1;
    Look look_;
};

} // namespace

std::string paint(const Grid& before, const Grid& after, int colours, bool light) {
    static_assert(std::has_unique_object_representations_v<Cell>);
    Pen pen(colours, light);
    for (int y = 0; y < after.size().height; ++y) {
        const std::span<const Cell> old = before.row(y);
        const std::span<const Cell> cells = after.row(y);
        if (cells.empty() || std::memcmp(old.data(), cells.data(), cells.size_bytes()) == 0) {
            continue;
        }
        for (std::size_t x = 0; x < cells.size(); ++x) {
            if (cells[x].code == Cell::second_half) {
                pen.lose_place();
            } else if (std::bit_cast<std::uint64_t>(cells[x]) != std::bit_cast<std::uint64_t>(old[x])) {
                pen.write(static_cast<int>(x), y, cells[x]);
            }
        }
    }
    return pen.finish();
}

} // namespace gpuscope::tui
