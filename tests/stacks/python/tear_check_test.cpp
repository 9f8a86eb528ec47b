#include "stacks/python/tear_check.hpp"

#include <random>

#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using stacks::python::RawFrame;
using stacks::python::TearCheck;
using Evidence = RawFrame::Evidence;
using RawFrames = std::vector<RawFrame>;

/// Code 1 is at an instruction, which calls code 2, which calls `innermost`.
RawFrames three_frames(std::uint64_t instruction, std::uint64_t innermost, Evidence evidence = Evidence::alive) {
    return {{100, 1, instruction, Evidence::certain}, {200, 2, 0, evidence}, {300, innermost, 0, evidence}};
}

TearCheck::Walk always(const RawFrames& frames, int* walks = nullptr) {
    return [=](std::uint64_t outermost) {
        if (walks != nullptr) {
            ++*walks;
        }
        const auto start = std::ranges::find(frames, outermost, &RawFrame::address);
        return RawFrames(start == frames.end() ? frames.begin() : start, frames.end());
    };
}

TEST(TearCheck, AStackThatHoldsStillIsWholeAndIsSoonReadOnlyOnce) {
    TearCheck check;
    const RawFrames frames = three_frames(10, 3);
    int walks = 0;
    for (int look = 0; look < 1000; ++look) {
        ASSERT_EQ(check.sound_frames(frames, always(frames, &walks)), 3);
    }
    EXPECT_LT(walks, 20);
}

TEST(TearCheck, CutsAStackAtTheFirstCallThatIsNotSeenAgain) {
    EXPECT_EQ(TearCheck().sound_frames(three_frames(10, 3), always(three_frames(10, 4))), 2);
    EXPECT_EQ(TearCheck().sound_frames(three_frames(10, 3), always(three_frames(20, 3))), 1);
    EXPECT_EQ(TearCheck().sound_frames(three_frames(10, 3), [](std::uint64_t) { return std::nullopt; }), 1);
}

TEST(TearCheck, TwoRealCallsDoNotMakeARealStack) {
    TearCheck check;
    for (int look = 0; look < 50; ++look) {
        check.sound_frames(three_frames(10, 3), always(three_frames(10, 3)));
        check.sound_frames(three_frames(20, 4), always(three_frames(20, 4)));
    }
    EXPECT_EQ(check.sound_frames(three_frames(10, 3), always(three_frames(20, 4))), 3);
    EXPECT_EQ(check.sound_frames(three_frames(10, 4), always(three_frames(20, 4))), 2);
}

TEST(TearCheck, ShortCallsThatOnePageShowsTwiceNeedNotHoldStill) {
    TearCheck check;
    const RawFrames frames = three_frames(10, 3, Evidence::beside);
    EXPECT_EQ(check.sound_frames(frames, always({})), 1);
    EXPECT_EQ(check.sound_frames(frames, always({})), 3);
    EXPECT_EQ(check.sound_frames(three_frames(10, 4, Evidence::beside), always({})), 2);
}

TEST(TearCheck, HardlyATearPassesInALoopThatIsFarFasterThanTheReads) {
    // Instruction 0 calls code 10, and 1 calls 11. Each read meets either, and half the calls have returned by then.
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test is to be repeatable
    const auto walk = [&](std::uint64_t) {
        const Evidence evidence = random() % 2 == 0 ? Evidence::alive : Evidence::none;
        RawFrames frames{{100, 1, random() % 4, Evidence::certain}, {200, 10 + random() % 2, 0, evidence}};
        return frames;
    };
    TearCheck check;
    int impossible = 0;
    for (int look = 0; look < 10'000; ++look) {
        const RawFrames frames = walk(0);
        impossible += check.sound_frames(frames, walk) == 2 && frames[1].code != 10 + frames[0].instruction ? 1 : 0;
    }
    EXPECT_LT(impossible, 50);
}

} // namespace
} // namespace gpuscope::test
