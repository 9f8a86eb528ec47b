#include "tui/palette.hpp"

#include <array>
#include <charconv>

#include "base/text.hpp"

namespace gpuscope::tui {
namespace {

using Ramp = std::array<short, shade_count>;

struct Colours {
    Ramp on_dark; ///< of the 256
    Ramp on_light;
    short basic; ///< of the 8
};

constexpr Ramp flat(short colour) {
    return {colour, colour, colour, colour};
}

constexpr short none = Look::terminal_default;

/// In the order of Tone.
constexpr std::array<Colours, tone_count> palette{{
    {flat(none), flat(none), none},                  // plain
    {flat(none), flat(none), none},                  // strong
    {flat(245), flat(242), none},                    // muted
    {flat(239), flat(250), none},                    // faint
    {{67, 68, 74, 75}, {68, 32, 26, 25}, 6},         // accent
    {flat(78), flat(28), 2},                         // good
    {{172, 178, 214, 220}, {172, 166, 166, 130}, 3}, // warning
    {flat(203), flat(160), 1},                       // bad
    {{32, 38, 39, 81}, {39, 33, 32, 26}, 6},         // utilization
    {{35, 41, 77, 119}, {71, 35, 34, 28}, 2},        // sm
    {{98, 134, 170, 213}, {140, 134, 128, 91}, 5},   // memory
    {{179, 215, 209, 203}, {172, 166, 202, 160}, 1}, // temperature
    {{136, 178, 220, 222}, {178, 172, 136, 130}, 3}, // power
}};

constexpr short selection_on_dark = 237;
constexpr short selection_on_light = 254;

} // namespace

Look look_of(Style style, int colours, bool light) {
    const Colours& entry = palette.at(static_cast<std::size_t>(style.tone));
    Look look{.bold = style.tone == Tone::strong || style.tone == Tone::bad};
    if (colours >= 256) {
        look.foreground = (light ? entry.on_light : entry.on_dark).at(style.shade);
        if (style.selected) {
            look.background = light ? selection_on_light : selection_on_dark;
            // Named, so that the row can be read even if we guessed the background wrongly.
            const short text = light ? 16 : 255;
            look.foreground = look.foreground == none ? text : look.foreground;
        }
    } else if (style.selected) {
        look.reverse = true;
    } else {
        look.foreground = colours >= 8 ? entry.basic : none;
        look.dim = style.tone == Tone::faint || style.tone == Tone::muted;
    }
    return look;
}

std::optional<bool> is_light_colour(std::string_view report) {
    take_until(report, ':');
    double luminance = 0;
    for (const double weight : {0.30, 0.59, 0.11}) {
        const std::string_view digits = take_until(report, '/').substr(0, 2);
        unsigned value = 0;
        if (std::from_chars(digits.data(), digits.data() + digits.size(), value, 16).ec != std::errc()) {
            return std::nullopt;
        }
        luminance += weight * value / (digits.size() == 1 ? 15 : 255);
    }
    return luminance > 0.5;
}

bool is_light_colorfgbg(std::string_view value) {
    const int background = parse_number<int>(value.substr(value.rfind(';') + 1)).value_or(0);
    return background == 7 || (background >= 9 && background <= 15);
}

} // namespace gpuscope::tui
