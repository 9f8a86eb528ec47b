#include "support/samples.hpp"
#include "support/sandbox.hpp"
#include "support/screens.hpp"
#include "tui/painter.hpp"
#include "tui/palette.hpp"

namespace gpuscope::test {
namespace {

using namespace tui;

TEST(Painter, WritesOnlyWhatChanged) {
    Grid before({20, 3});
    before.write({0, 1, 20, 1}, "util 10% of 99");
    Grid after = before;
    EXPECT_EQ(paint(before, after, 256, false), "");
    after.write({5, 1, 1, 1}, "7");
    after.write({13, 1, 1, 1}, "8", Tone::good);
    EXPECT_EQ(paint(before, after, 256, false), "\033[2;6H7\033[7C\033[38;5;78m8\033[0m");
    EXPECT_EQ(paint(before, after, 8, false), "\033[2;6H7\033[7C\033[32m8\033[0m");
    EXPECT_EQ(paint(before, after, 0, false), "\033[2;6H7\033[7C8");
}

TEST(Painter, T1_FindsItsPlaceAgainAfterAWideCharacter) {
    const Locale locale("C.UTF-8");
    Grid after({6, 1});
    after.write({0, 0, 6, 1}, "訓x");
    EXPECT_EQ(paint(Grid({6, 1}), after, 0, false), "\033[1;1H訓\033[1;3Hx");
    after.put(1, 0, U'|', {});
    EXPECT_EQ(row_text(after, 0), " |x   ");
}

TEST(Palette, TellsLightBackgroundsFromDarkOnes) {
    EXPECT_EQ(is_light_colour("rgb:ffff/ffff/dddd\033"), true);
    EXPECT_EQ(is_light_colour("rgb:1e/1e/2e"), false);
    EXPECT_EQ(is_light_colour("?"), std::nullopt);
    EXPECT_TRUE(is_light_colorfgbg("0;default;15"));
    EXPECT_FALSE(is_light_colorfgbg("15;0"));
    EXPECT_FALSE(is_light_colorfgbg(""));
}

} // namespace
} // namespace gpuscope::test
