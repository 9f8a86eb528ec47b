#include "present/wording/conclusions.hpp"
#include "present/wording/glyphs.hpp"
#include "support/reports.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"
#include "support/screens.hpp"
#include "tui/diagnoser.hpp"
#include "tui/keys.hpp"
#include "tui/line_finder.hpp"
#include "tui/screen.hpp"
#include "tui/update.hpp"

namespace gpuscope::test {
namespace {

using namespace tui;
using testing::ContainsRegex;

/// Two GPUs with unrelated jobs, and a diagnosis that is given.
class Why : public testing::Test {
protected:
    Why() {
        diagnosis.assessment = made_up_assessment(Category::storage, Basis::inferred);
        diagnosis.gpus = {{sample.gpus[0].device, made_up_assessment(Category::workers, Basis::sampled)},
                          {sample.gpus[1].device, made_up_assessment(Category::memory_traffic, Basis::measured)}};
    }

    tui::Frame frame() {
        return draw_screen(size, state, {sample, timeline, facts, holders, nullptr, &diagnosis, lines});
    }
    std::string text() { return screen_text(frame().grid); }
    void press(Input input) { update(state, action_for(input, state, 10), sample); }

    void add_finding(Finding finding, std::size_t gpu) {
        diagnosis.findings.push_back(std::move(finding));
        diagnosis.findings.back().gpus = {sample.gpus[gpu].device};
    }

    Locale locale{"C.UTF-8"};
    Size size{80, 24};
    State state;
    Sample sample = make_sample(2);
    Timeline timeline{1s};
    Diagnosis diagnosis;
    const ShownLines* lines = nullptr;
    std::optional<HostFacts> facts;
    std::optional<std::vector<DeviceHolder>> holders;
};

TEST_F(Why, TheLowestBorderHasTheSelectedGpusVerdictOrElseTheJobs) {
    EXPECT_THAT(row_text(frame().grid, 22), HasSubstr("╰─ w GPU 0 host-cpu (likely): the GPU waits for CPU work ─"));
    press({Key::right});
    EXPECT_THAT(text(), HasSubstr("GPU 1 gpu-memory-bandwidth (confirmed): the chip is full"));
    press({Key::character, U' '});
    EXPECT_THAT(text(), HasSubstr("GPU 0 host-cpu")) << "one that is not watched has no say";
    state.has_job = true;
    EXPECT_THAT(text(), HasSubstr("w host-io (possible)"));
}

TEST_F(Why, FindingsThatDoNotFitTakeAnotherBorderOrElseTheMeaningsPlace) {
    add_finding(made_up_finding("job-died", Severity::warning, "killed"), 1);
    add_finding(made_up_finding("job-died", Severity::info, "crashed"), 0);
    size = {150, 45};
    EXPECT_THAT(text(), HasSubstr("waits for CPU work · The job was killed (GPU 1) · The job crashed"));
    size = {80, 24};
    EXPECT_THAT(text(), AllOf(HasSubstr("╰─ w The job was killed (GPU 1) · The job crashed ─"),
                              HasSubstr("╰─ w GPU 0 host-cpu (likely): the GPU waits for CPU work ─")));
    state.maximized = true;
    size = {70, 24};
    EXPECT_THAT(text(), HasSubstr("host-cpu (likely) · The job was killed (GPU 1) · 1 more"));
    size = {45, 24};
    EXPECT_THAT(text(), HasSubstr("host-cpu (likely) · 2 findings"));
}

TEST_F(Why, ItShowsInAnyPanelAndBreaksNoSize) {
    add_finding(finding_about("訓練\x1b[2J", Severity::critical), 0);
    for (const bool maximized : {false, true}) {
        for (int panel = 0; panel < panel_count; ++panel) {
            state = {.focus = static_cast<Panel>(panel), .maximized = maximized};
            for (const Size each : {Size{60, 8}, Size{80, 24}, Size{150, 45}}) {
                size = each;
                EXPECT_THAT(text(), HasSubstr("host-cpu (likely)"));
            }
        }
    }
    for (size.width = 1; size.width < 100; ++size.width) {
        state.page = size.width % 2 == 0 ? Page::why : Page::none;
        size.height = 1 + (size.width % 23);
        const Grid grid = frame().grid;
        for (int y = 0; y < size.height; ++y) {
            ASSERT_EQ(text_width(row_text(grid, y)), size.width);
        }
    }
}

TEST_F(Why, AKeyOrAClickOpensThePageOfTheWatchedGpus) {
    add_finding(made_up_finding("job-died", Severity::warning, "killed"), 1);
    update(state, frame().action_at(12, 22), sample);
    size = {100, 45};
    EXPECT_THAT(text(), ContainsRegex("GPU 0.*host-cpu.*The job was killed.*dmesg.*GPU 1.*gpu-memory-bandwidth"));
    press({Key::character, U'o'});
    EXPECT_THAT(text(), Not(HasSubstr("gpu-memory-bandwidth")));
    press({Key::character, U' '});
    EXPECT_THAT(text(), HasSubstr("No GPU is watched"));
    press({Key::character, U'w'});
    EXPECT_THAT(text(), AllOf(HasSubstr("Processes"), HasSubstr("w why")));
}

TEST_F(Why, ThePageShowsTheLinesOfAProcessOrElseWhyNotAndItsThreads) {
    ShownLines shown{"python (PID 12)"};
    lines = &shown;
    state.page = Page::why;
    size = {100, 45};
    EXPECT_THAT(text(), ContainsRegex("Lines of code · python .PID 12.*Watching it"));
    const Hotspot hotspot{.place = {.file = "/home/a/train.py", .line = 27, .code = "score(y)\x1b[2J"}, .seconds = 4};
    shown.found = FoundLines{.seconds = 5, .has_stacks = true, .directory = "/home/a", .hotspots = {hotspot}};
    EXPECT_THAT(text(),
                AllOf(ContainsRegex("idle for 4.0 s at train.py:27.*score.y.*Findings"), Not(HasSubstr("\x1b"))));
    shown.found->causes = {{.title = "A metric is slow", .location = hotspot.place, .advice = "Skip it."}};
    shown.found->hotspots.clear();
    EXPECT_THAT(text(), AllOf(ContainsRegex("A metric is slow.*train.py:27.*Skip it"), Not(HasSubstr("No line"))));
    shown.found = FoundLines{
        .seconds = 5, .notes = {"Use sudo."}, .threads = {{12, 13, "reader", 2, 'D', 0.9, "folio_wait_bit_common"}}};
    EXPECT_THAT(text(), AllOf(ContainsRegex("Use sudo.*13 +reader +2% +blocked .90%. +storage, in folio_wait"),
                              Not(HasSubstr("no Python"))));
}

TEST(Diagnoser, WaitsForItsPeriodUnlessTheUserChoosesAnew) {
    WindowDiagnosis history(1s);
    Sample sample = make_sample(1);
    GpuSample& gpu = sample.gpus[0];
    gpu.processes = {make_process(10, "python", 1)};
    for (int second = 0; second <= 240; ++second) {
        gpu.read_at = sample.time = start + (1s * second);
        gpu.readings["utilization_percent"] = second > 120 ? 100 : 0;
        history.add(sample);
    }
    Diagnoser diagnoser;
    State state;
    const auto busy_share = [&](Duration to, Duration clock) {
        diagnoser.update(history, state, start + to, start + clock);
        return diagnoser.diagnosis()->gpus.at(0).assessment.ledger[Use::working] / to_seconds(windows.at(state.window));
    };
    EXPECT_EQ(diagnoser.diagnosis(), nullptr);
    EXPECT_LT(busy_share(100s, 0s), 0.1);
    EXPECT_LT(busy_share(240s, 2s), 0.1);
    EXPECT_GT(busy_share(240s, 3s), 0.9);
    ++state.window;
    EXPECT_LT(busy_share(100s, 3s), 0.1);
    diagnoser.expire();
    EXPECT_GT(busy_share(240s, 3s), 0.9);
}

} // namespace
} // namespace gpuscope::test
