#include <random>

#include "present/export/step_index.hpp"
#include "support/memory_recording.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

TEST(StepIndex, ThePresentStepIsTheOpenOneThatBeganLast) {
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
    MemoryRecording recording(1000s);
    for (Duration from = 0s; from < 900s; from += random() % 8 * 1s) {
        recording.add_step("step", from, from + (random() % (random() % 20 == 0 ? 90 : 5) * 1s));
    }
    const StepIndex index(recording.steps());
    for (Instant time = start - 1s; time < start + 1000s; time += 500ms) {
        std::optional<StepIndex::Place> expected;
        for (StepIndex::Place place = 0; place < recording.steps().occurrences.size(); ++place) {
            expected = index[place].start <= time && time < index[place].end ? place : expected;
        }
        ASSERT_EQ(index.at(time), expected) << to_seconds(time - start);
    }
}

TEST(StepIndex, AParentIsTheSameWriters) {
    MemoryRecording recording(10s);
    recording.add_step("train", 0s, 9s, 0, "0");
    recording.add_step("load", 1s, 10s, 0, "1");
    recording.add_step("epoch", 2s, 3s, 1, "0");
    recording.add_step("epoch", 3s, 5s, 1, "0");
    const StepIndex index(recording.steps());
    EXPECT_EQ(index.parent(3), 0U);
    EXPECT_EQ(index.parent(1), std::nullopt);
    EXPECT_EQ(index.totals().back().count, 2U);
    EXPECT_EQ(index.totals().back().time, 3s);
}

TEST(StepIndex, StepsTooDenseToReadAreNotMarked) {
    MemoryRecording recording(1000s);
    for (Duration from = 0s; from < 1000s; from += 1s) {
        if (from % 500s == 0s) {
            recording.add_step("epoch", from, from + 500s);
        }
        recording.add_step("batch", from, from + 1s, 1);
    }
    const StepIndex index(recording.steps());
    const auto marked = [&](Duration width) {
        return 100 - std::ranges::count(index.marks(start, width, 100), std::optional<StepIndex::Place>());
    };
    EXPECT_EQ(marked(10s), 2);
    EXPECT_EQ(marked(100ms), 10);
}

} // namespace
} // namespace gpuscope::test
