#include <random>

#include "base/text.hpp"
#include "present/wording/glyphs.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"
#include "support/screens.hpp"
#include "tui/keys.hpp"
#include "tui/rows.hpp"
#include "tui/screen.hpp"
#include "tui/update.hpp"

namespace gpuscope::test {
namespace {

using namespace tui;

/// The monitor without a terminal: keys in, text out.
class Screen : public testing::Test {
protected:
    tui::Frame frame() {
        tui::Frame drawn = draw_screen(size, state, {state.paused ? *state.paused : sample, timeline, facts, holders});
        state.scroll = drawn.scroll;
        return drawn;
    }

    std::string text() { return screen_text(frame().grid); }

    Effect press(Input input) { return update(state, action_for(input, state, 10), sample); }
    Effect press(Key key) { return press(Input{key}); }

    Effect type(std::u32string_view keys) {
        Effect effect = Effect::none;
        for (const char32_t key : keys) {
            effect = press({Key::character, key});
        }
        return effect;
    }

    void click(std::string_view label, int line_offset = 0) {
        const tui::Frame drawn = frame();
        for (int y = 0; y < size.height; ++y) {
            if (const std::string row = row_text(drawn.grid, y); contains(row, label)) {
                update(state, drawn.action_at(text_width(row.substr(0, row.find(label))), y + line_offset), sample);
                return;
            }
        }
        FAIL() << "nothing to click: " << label;
    }

    std::vector<int> pids() {
        std::vector<int> all;
        for (const ProcessRow& row : process_rows(state, sample)) {
            all.push_back(row.id.process.pid);
        }
        return all;
    }

    void record(int seconds) {
        for (int i = 0; i < seconds; ++i) {
            sample.time += 1s;
            for (GpuSample& gpu : sample.gpus) {
                gpu.read_at = sample.time;
            }
            timeline.add(sample);
        }
    }

    void add_processes() {
        sample.gpus[0].processes = {make_process(30, "train", 5, {{20, "bash"}}),
                                    make_process(31, "Zebra", 9, {{30, "train"}, {20, "bash"}})};
        sample.gpus[1].processes = {{.pid = 10}, make_process(40, "eval", 7, {{20, "bash"}})};
    }

    Locale locale{"C.UTF-8"};
    Size size{150, 45};
    State state;
    Sample sample = make_sample(2);
    Timeline timeline{1s};
    std::optional<HostFacts> facts;
    std::optional<std::vector<DeviceHolder>> holders;
};

TEST_F(Screen, BusyButUnusedIsALineAtTheTopOverAnEmptyPlot) {
    sample = make_sample(1);
    sample.gpus[0].readings["utilization_percent"] = 100;
    sample.gpus[0].readings["sm_active_percent"] = 1;
    record(70);
    EXPECT_THAT(text(), AllOf(HasSubstr("Utilisation 100%   ■ SM activity 1%"), HasSubstr("100%┤⠉⠉⠉⠉"),
                              HasSubstr("0┤⣀⣀⣀⣀"), Not(HasSubstr("⣿"))));
    sample.gpus[0].readings["sm_active_percent"] = 95;
    record(10);
    EXPECT_THAT(text(), HasSubstr("⣿⣿⣿⣿"));
}

TEST_F(Screen, EightGpusAllShowAt80By24) {
    size = {80, 24};
    sample = make_sample(8);
    EXPECT_THAT(text(), AllOf(HasSubstr("[x] 0 H100"), HasSubstr("[x] 7 H100"), HasSubstr("Not seeing a GPU?"),
                              HasSubstr("Activity"), HasSubstr("Processes"), Not(HasSubstr(" of 8"))));
    press(Key::back_tab);
    EXPECT_THAT(text(), AllOf(HasSubstr("Index (CUDA)"), HasSubstr("Total memory"), HasSubstr("show all")));
}

TEST_F(Screen, ThePropertiesPanelLeavesOutWhatDoesNotApply) {
    size = {150, 60};
    EXPECT_THAT(text(), AllOf(HasSubstr("Energy"), Not(HasSubstr("Driver model")), Not(HasSubstr("Encoder")),
                              Not(HasSubstr("Decoder"))));
    properties_of(sample.gpus[0]).driver_model = "WDDM";
    sample.gpus[0].readings["decoder_percent"] = 40;
    EXPECT_THAT(text(), AllOf(testing::ContainsRegex("Driver model +WDDM"), testing::ContainsRegex("Decoder +40%"),
                              Not(HasSubstr("Encoder"))));
}

TEST_F(Screen, PodsOfOneJobAreToldApartAndFoundByAnyOfTheirNames) {
    const auto in_pod = [](int pid, const std::string& pod, const std::string& container) {
        Process process = make_process(pid, "python", 5);
        ProcessIdentity identity = *process.identity;
        identity.container_name = container;
        identity.pod = pod;
        identity.pod_namespace = "machine-learning";
        process.identity = std::make_shared<const ProcessIdentity>(identity);
        return process;
    };
    sample.gpus[0].processes = {in_pod(30, "trainer-7d9f8b6c5-xk2lp", "pytorch"),
                                in_pod(31, "trainer-7d9f8b6c5-q8z4m", "sidecar")};
    for (const int width : {80, 150}) {
        size.width = width;
        EXPECT_THAT(text(), AllOf(HasSubstr("machi"), HasSubstr("xk2lp"), HasSubstr("q8z4m")));
    }
    state.filter = "SideCar";
    EXPECT_THAT(text(), AllOf(Not(HasSubstr("xk2lp")), HasSubstr("q8z4m")));
}

TEST_F(Screen, ANarrowTableDropsTheTypeBeforeTheContainer) {
    Process process = make_process(30, "python", 5);
    ProcessIdentity identity = *process.identity;
    identity.container = "docker:3f4e8a1b2c5d";
    identity.command = "python train.py";
    process.identity = std::make_shared<const ProcessIdentity>(identity);
    sample.gpus[0].processes = {process};
    for (size.width = 60; size.width <= 150; ++size.width) {
        const std::string all = text();
        EXPECT_TRUE(!contains(all, "Type") || contains(all, identity.container)) << all;
        EXPECT_TRUE(size.width < 80 || contains(all, "docker:3f4e")) << all;
        EXPECT_THAT(all, AllOf(HasSubstr("python"), HasSubstr("train.py")));
    }
    EXPECT_THAT(text(), HasSubstr("Type"));
}

TEST_F(Screen, PlotsSwitchAndZoomOutToAnHour) {
    type(U"2");
    EXPECT_THAT(text(), AllOf(HasSubstr("Temperature"), HasSubstr("Power 0 W"), HasSubstr("-60 s")));
    type(U"3---------");
    EXPECT_THAT(text(), AllOf(HasSubstr("PCIe to GPU 0 B/s"), HasSubstr("-60 min")));
}

TEST_F(Screen, PauseFreezesThePicture) {
    record(5);
    type(U"p");
    const std::string before = text();
    sample.gpus[0].readings["utilization_percent"] = 77;
    record(5);
    EXPECT_EQ(text(), before);
    EXPECT_THAT(before, HasSubstr("PAUSED"));
    type(U"p");
    EXPECT_THAT(text(), HasSubstr("77%"));
}

TEST_F(Screen, CheckBoxesChooseWhatIsWatched) {
    add_processes();
    click("[x] 0");
    EXPECT_THAT(text(), HasSubstr("[ ] 0"));
    EXPECT_THAT(pids(), ElementsAre(40, 10));
    press(Key::tab);
    press(Key::down);
    type(U" ");
    EXPECT_THAT(text(), HasSubstr("No GPU is watched"));
    press(Key::down);
    press(Key::enter);
    EXPECT_EQ(state.page, Page::doctor);
}

TEST_F(Screen, ProcessesSortWithUnknownsLast) {
    add_processes();
    EXPECT_THAT(pids(), ElementsAre(31, 40, 30, 10));
    click("GPU mem▼");
    EXPECT_THAT(pids(), ElementsAre(30, 40, 31, 10));
    press({Key::function, 6});
    press(Key::end);
    press(Key::enter);
    EXPECT_THAT(pids(), ElementsAre(40, 30, 31, 10));
}

TEST_F(Screen, TheFilterTakesEveryLetterAndEscapeClearsIt) {
    add_processes();
    EXPECT_EQ(type(U"/zebrq訓"), Effect::none);
    EXPECT_THAT(text(), HasSubstr("No process matches"));
    press(Key::backspace);
    press(Key::backspace);
    EXPECT_THAT(pids(), ElementsAre(31));
    press(Key::escape);
    EXPECT_EQ(pids().size(), 4U);
}

TEST_F(Screen, TheTreeShowsAncestors) {
    add_processes();
    type(U"t");
    EXPECT_THAT(pids(), ElementsAre(20, 30, 31, 40, 10));
    EXPECT_THAT(text(), AllOf(HasSubstr("├ train"), HasSubstr("│ └ Zebra"), HasSubstr("└ eval")));
}

TEST_F(Screen, TheCursorFollowsItsProcessIntoItsHistory) {
    add_processes();
    press(Key::down);
    sample.gpus[1].processes[1].readings["memory_bytes"] = 60 * gibibyte;
    record(3);
    press(Key::enter);
    EXPECT_THAT(text(), AllOf(HasSubstr("Process 40: eval"), HasSubstr("GPU memory 60.0 GiB"), HasSubstr("⣿")));
    sample.gpus[1].processes.clear();
    record(1);
    EXPECT_THAT(text(), AllOf(HasSubstr("no longer lists"), HasSubstr("⣿")));
}

TEST_F(Screen, ASignalNeedsAnExplicitYesAndKeepsItsTarget) {
    add_processes();
    type(U"k");
    press(Key::enter);
    EXPECT_THAT(text(), HasSubstr("Send SIGTERM to 31 (Zebra) of user?"));
    EXPECT_EQ(press(Key::enter), Effect::none);
    EXPECT_EQ(type(U"y"), Effect::none);
    type(U"k");
    press(Key::enter);
    sample.gpus[0].processes.clear();
    EXPECT_EQ(type(U"y"), Effect::send_signal);
    EXPECT_EQ(state.subject.pid, 31);
}

TEST_F(Screen, W1_NoSignalWhenReadonlyOrNotVisible) {
    add_processes();
    press(Key::end);
    type(U"k");
    EXPECT_THAT(text(), HasSubstr("Process 10 is not visible from here"));
    state.readonly = true;
    press(Key::home);
    type(U"k");
    EXPECT_THAT(text(), HasSubstr("--readonly"));
    EXPECT_EQ(state.menu, Menu::none);
}

TEST_F(Screen, W3_UnattributedMemoryHasARowAndAnExplanation) {
    sample.gpus[1].readings["memory_unattributed_bytes"] = 10 * gibibyte;
    sample.gpus[1].readings["memory_used_bytes"] = 10 * gibibyte;
    EXPECT_THAT(text(), testing::ContainsRegex("10.0 GiB +.unattributed."));
    holders = {{{77, "worker", {"/dev/nvidia1"}}}};
    press(Key::enter);
    EXPECT_THAT(text(),
                AllOf(HasSubstr("Managed (unified)"), HasSubstr("77  worker  not listed"), Not(HasSubstr("leak"))));
}

TEST_F(Screen, T1_HostileNamesKeepEveryRowAtItsWidth) {
    for (const std::string& name : hostile_names()) {
        sample.hostname = sample.gpus[0].device.name = name;
        sample.gpus[0].processes = {make_process(7, name, 1)};
        const std::string all = text();
        EXPECT_EQ(std::ranges::count(all, '\n'), size.height);
        for (const std::string_view row : split(all, '\n')) {
            EXPECT_EQ(row, printable(row));
            EXPECT_THAT(text_width(row), testing::AnyOf(0, size.width));
        }
    }
}

/// Seeded: any keys and clicks, at any size, with any number of GPUs. The sanitizers watch the bounds.
TEST_F(Screen, T2_AnySizeAndAnyKeys) {
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
    const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
    constexpr std::u32string_view characters = U"?die aoz+-p/tsrk12345y訓";
    for (const int gpus : {0, 1, 3, 8, 16}) {
        sample = make_sample(gpus);
        timeline = Timeline(1s);
        for (GpuSample& gpu : sample.gpus) {
            gpu.processes = {make_process(100 + gpu.device.index, "訓練ジョブ訓練ジョブ", 3, {{20, "bash"}})};
            gpu.readings["memory_unattributed_bytes"] = gibibyte;
            gpu.readings["utilization_percent"] = below(101);
            gpu.status = static_cast<GpuStatus>(gpu.device.index % 5 % 4);
            if (gpus == 8) {
                add_slices(gpu, 7);
            }
        }
        record(20);
        for (int round = 0; round < 250; ++round) {
            size = round % 3 == 0 ? Size{below(301), below(101)} : Size{below(round % 3 == 1 ? 12 : 90), below(20)};
            const tui::Frame drawn = frame();
            for (int y = 0; y < size.height; ++y) {
                ASSERT_EQ(text_width(row_text(drawn.grid, y)), size.width) << size.width << "x" << size.height;
            }
            update(state, drawn.action_at(below(size.width + 1), below(size.height + 1)), sample);
            press(static_cast<Key>(2 + below(13)));
            press({Key::character, characters[random() % characters.size()]});
        }
    }
}

} // namespace
} // namespace gpuscope::test
