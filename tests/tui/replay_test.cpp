#include <random>

#include "base/text.hpp"
#include "present/wording/glyphs.hpp"
#include "support/memory_recording.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"
#include "support/screens.hpp"
#include "tui/keys.hpp"
#include "tui/replay.hpp"
#include "tui/screen.hpp"
#include "tui/update.hpp"

namespace gpuscope::test {
namespace {

using namespace tui;
using testing::ContainsRegex;

/// A replay without a terminal or a clock: keys and time in, text out.
class Replay : public testing::Test {
protected:
    void open(Instant from = start, Instant to = never) {
        player.emplace(Excerpt{*recording, from, to}, "job.gpuscope");
        state = first_state(*player);
    }

    void add_steps() {
        recording->add_step("load", 0s, 20s);
        recording->add_step("train", 20s, 90s);
        recording->add_step("epoch", 40s, 60s, 1);
        recording->add_step("save", 90s, 100s);
    }

    void wait(Duration time) {
        do {
            const Duration part = std::min<Duration>(time, 1s);
            player->advance(part, windows.at(state.window));
            while (player->loading()) {
                player->advance(0s, windows.at(state.window));
            }
            time -= part;
        } while (time > 0s);
    }

    void act(Action action) {
        if (update(state, action, player->sample()) == Effect::control_replay) {
            player->control(action, windows.at(state.window));
        }
    }

    void press(Key key) {
        act(action_for({key}, state, 10));
        wait(0s);
    }

    void type(std::u32string_view keys) {
        for (const char32_t key : keys) {
            act(action_for({Key::character, key}, state, 10));
        }
        wait(0s);
    }

    tui::Frame frame() {
        return draw_screen(size, state, {player->sample(), player->timeline(), facts, holders, &*player});
    }

    std::string text() { return screen_text(frame().grid); }

    [[nodiscard]] double second() const { return to_seconds(player->position() - start); }

    Locale locale{"C.UTF-8"};
    Size size{150, 45};
    std::optional<MemoryRecording> recording{std::in_place, 100s};
    std::optional<Player> player;
    State state;
    std::optional<HostFacts> facts;
    std::optional<std::vector<DeviceHolder>> holders;
};

TEST_F(Replay, PlaysPausesAndChangesSpeed) {
    open();
    wait(7s);
    EXPECT_THAT(text(), AllOf(HasSubstr("0:07 / 1:40"), HasSubstr("Utilisation 7%"), HasSubstr("Job's CPU 250%"),
                              HasSubstr("Job's RAM 3.0 GiB"), HasSubstr("+- 2 min")));
    type(U" ");
    wait(5s);
    EXPECT_THAT(text(), HasSubstr("PAUSED 0:07"));
    EXPECT_EQ(player->next_work(), std::nullopt);
    type(U"p]]");
    wait(2s);
    EXPECT_THAT(text(), ContainsRegex("0:15 / 1:40 +4×"));
    type(U"[[[");
    wait(2s);
    EXPECT_EQ(second(), 16);
}

TEST_F(Replay, SeeksByStridesAndSteps) {
    add_steps();
    open();
    type(U"p>>>");
    press(Key::left);
    EXPECT_EQ(second(), 20);
    type(U"n");
    EXPECT_THAT(text(), AllOf(HasSubstr("train > epoch"), HasSubstr("Utilisation 40%"), HasSubstr("└train")));
    type(U"g}}");
    EXPECT_EQ(second(), 90);
    type(U"N");
    EXPECT_EQ(second(), 40);
    type(U".");
    EXPECT_EQ(second(), 100);
    press(Key::home);
    EXPECT_THAT(text(), Not(HasSubstr("└train")));
}

TEST_F(Replay, AClickOnAStepsEdgeGoesToThatStep) {
    add_steps();
    open();
    const int y = size.height - 3;
    const std::string bar = row_text(frame().grid, y);
    act(frame().action_at(text_width(bar.substr(0, bar.rfind("│"))), y));
    wait(0s);
    EXPECT_NEAR(second(), 90, 0.001);
    EXPECT_THAT(text(), ContainsRegex("1× +save"));
}

TEST_F(Replay, TheEndSaysHowTheJobEnded) {
    recording->facts.exit_code = 3;
    open();
    wait(200s);
    EXPECT_THAT(text(), AllOf(HasSubstr("END 1:40"), HasSubstr("exit status 3")));
    recording->facts.signal = 9;
    EXPECT_THAT(text(), HasSubstr("killed by signal 9"));
    type(U"p");
    EXPECT_EQ(second(), 0);
}

TEST_F(Replay, StaysBetweenFromAndTo) {
    open(start + 30s, start + 50s);
    type(U"<");
    EXPECT_EQ(second(), 30);
    wait(60s);
    EXPECT_THAT(text(), AllOf(HasSubstr("END 0:50"), HasSubstr("after --to"), Not(HasSubstr("exit status"))));
}

TEST_F(Replay, FollowsARecordingThatGrows) {
    recording->facts.complete = false;
    recording->facts.exit_code.reset();
    open();
    type(U"G");
    EXPECT_THAT(text(), HasSubstr("incomplete"));
    recording->growth = 3s;
    recording->add_step("late", 101s, 104s);
    wait(4s);
    EXPECT_THAT(text(), AllOf(HasSubstr("Following"), HasSubstr("Utilisation 3%"), HasSubstr("└")));
    wait(20s);
    EXPECT_THAT(text(), HasSubstr("incomplete"));
}

TEST_F(Replay, ASeekInAWeekReadsOnlyItsWindow) {
    recording.emplace(7 * 24h);
    open();
    recording->samples_read = 0;
    type(U"p>>>>>");
    EXPECT_THAT(text(), HasSubstr("3d 12:00:00 / 7d 00:00:00"));
    EXPECT_LT(recording->samples_read, 330);
    const auto history = [&] { return player->position() - player->timeline().gpu(0)["utilization_percent"][0].time; };
    EXPECT_GE(history(), 5min);
    act({Verb::zoom, 9});
    player->advance(0s, windows.at(state.window));
    EXPECT_THAT(text(), HasSubstr("Reading…")) << "keys are looked at between the parts of a long read";
    wait(0s);
    EXPECT_GE(history(), 59min);
}

TEST_F(Replay, GapsAndDamageAreSaidAndPassed) {
    recording.emplace(1h);
    recording->shape = [](Sample&, Duration time) { return time < 10s || time > 30min; };
    recording->damaged_at = 40min;
    open();
    wait(30s);
    EXPECT_THAT(text(), HasSubstr("No reading for 0:21."));
    type(U">>");
    EXPECT_THAT(text(), HasSubstr("Nothing was recorded at this time."));
    type(U">>>>>");
    EXPECT_THAT(text(), AllOf(HasSubstr("PAUSED"), HasSubstr("damaged")));
    type(U">");
    EXPECT_THAT(text(), AllOf(HasSubstr("Utilisation"), Not(HasSubstr("damaged"))));
}

TEST_F(Replay, TellsStrangersAndLeavesThisMachineAlone) {
    recording->shape = [](Sample& sample, Duration) {
        sample.gpus[0].processes = {make_process(30, "train", 5), make_process(31, "miner", 9)};
        sample.gpus[0].processes[0].owner = Owner::job;
        sample.gpus[0].processes[1].owner = Owner::stranger;
        sample.gpus[0].readings["memory_unattributed_bytes"] = gibibyte;
        return true;
    };
    add_steps();
    open();
    size = {80, 24};
    EXPECT_THAT(text(), AllOf(ContainsRegex("job +train"), ContainsRegex("other +miner")));
    type(U"k");
    EXPECT_THAT(text(), HasSubstr("this is a replay"));
    press(Key::page_down);
    press(Key::enter);
    EXPECT_THAT(text(), AllOf(HasSubstr("Managed (unified)"), Not(HasSubstr("/proc"))));
    type(U"d");
    EXPECT_THAT(text(), AllOf(HasSubstr("python train.py"), ContainsRegex("0:40 +1 +20.0 s +epoch")));
}

TEST_F(Replay, OpensOnTheJobsGpusWhateverTheirIndices) {
    recording.emplace(20s, 6);
    recording->shape = [](Sample& sample, Duration) {
        sample.gpus.erase(sample.gpus.begin(), sample.gpus.begin() + 3);
        sample.gpus[1].used_by_job = true;
        return true;
    };
    open();
    EXPECT_THAT(text(), AllOf(HasSubstr("[ ] 3"), HasSubstr("[x] 4"), HasSubstr("+- 30 s")));
    act({Verb::cycle_gpu, 1});
    EXPECT_EQ(state.selected_gpu, 5);
}

TEST_F(Replay, EightGpusAllShowAt80By24) {
    recording.emplace(20s, 8);
    size = {80, 24};
    open();
    EXPECT_THAT(text(), AllOf(HasSubstr("[x] 7 H100"), HasSubstr("0:00 / 0:20"), Not(HasSubstr(" of 8"))));
}

TEST_F(Replay, ALogWithoutDatesShowsNoTimeOfDay) {
    recording->facts.has_wall_clock = false;
    recording->happened = {{start + 5s, 0, EventKind::xid, 31}, {start + 50s, 0, EventKind::lost}};
    open();
    wait(9s);
    type(U"e");
    EXPECT_THAT(text(), AllOf(HasSubstr("0:05  GPU 0  Xid 31"), Not(HasSubstr("lost:")), Not(ContainsRegex(":..:"))));
}

TEST_F(Replay, MemoryIsPlottedInBytesWhereALogLacksTheTotal) {
    recording->shape = [](Sample& sample, Duration) {
        sample.gpus[0].readings["memory_total_bytes"] = Reason::not_recorded;
        sample.gpus[0].readings["memory_used_bytes"] = 30 * gibibyte;
        return true;
    };
    open();
    wait(9s);
    EXPECT_THAT(text(), AllOf(HasSubstr(" 30.0 GiB"), HasSubstr("32.0 GiB┤")));
}

TEST_F(Replay, TheAxisOfAJobWithManyCoresIsWhole) {
    recording->shape = [](Sample& sample, Duration) {
        sample.job.readings["cpu_percent"] = 12'000;
        return true;
    };
    open();
    wait(9s);
    EXPECT_THAT(text(), HasSubstr("15000%┤"));
}

TEST_F(Replay, WithoutGpusItGivesTheReasonAndTheJob) {
    recording.emplace(20s, 0);
    recording->facts.driver_failure = "No NVIDIA driver is installed.";
    open();
    EXPECT_THAT(text(), AllOf(HasSubstr("No NVIDIA driver is installed."), HasSubstr("Job's CPU 250%")));
}

/// Seeded: any keys and clicks, at any size, among hostile steps. The sanitizers watch the bounds.
TEST_F(Replay, EveryScreenIsLabelledAndInert) {
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
    const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
    constexpr std::u32string_view characters = U"?dieRz+-p sk16,.<>gGnN{}[]";
    for (const auto& [length, gpus] : {std::pair(0s, 1), {100s, 0}, {100s, 1}, {100s, 8}}) {
        recording.emplace(length, gpus);
        Duration from = 0s;
        for (const std::string& name : hostile_names()) {
            recording->add_step(name, from, length, static_cast<int>(recording->steps().names.size()));
            recording->facts.command = name;
            from += length / 12;
        }
        open();
        for (int round = 0; round < 150; ++round) {
            size = round % 2 == 0 ? Size{below(201), 1 + below(61)} : Size{below(50), 1 + below(20)};
            const tui::Frame drawn = frame();
            for (int y = 0; y < size.height; ++y) {
                const std::string row = row_text(drawn.grid, y);
                ASSERT_EQ(text_width(row), size.width);
                ASSERT_EQ(row, printable(row));
            }
            ASSERT_THAT(row_text(drawn.grid, 0), HasSubstr(size.width >= 6 ? "REPLAY" : ""));
            ASSERT_THAT(row_text(drawn.grid, 0), HasSubstr(size.width >= 24 ? "job.gpuscope" : ""));
            act(drawn.action_at(below(size.width + 1), below(size.height + 1)));
            press(static_cast<Key>(2 + below(13)));
            type(characters.substr(random() % characters.size(), 1));
            wait(1s);
        }
    }
}

} // namespace
} // namespace gpuscope::test
