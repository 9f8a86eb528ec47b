#include "base/text.hpp"
#include "present/export/export.hpp"
#include "support/composed.hpp"
#include "support/profiles.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// The GPU works for a quarter of the time, while the main thread waits for it. For the rest, a metric is computed.
class ExportedStacks : public Composed {
protected:
    using Writer = Result<void> (*)(const Excerpt&, exports::Output&);

    ExportedStacks() {
        compose(20s, 1, [](Sample& sample, double) {
            run_kernels(sample.gpus[0], 25);
            use_cpu(sample, 0, 100);
        });
        recording->facts.directory = "/job";
    }

    void add_loop() {
        for (Duration time = 0s; time < 20s; time += 200ms) {
            recording->add_stack(main_thread,
                                 {user_frame("/job/train.py", 20, "torch.cuda.synchronize()"),
                                  installed_frame("torch/cuda/__init__.py", "synchronize")},
                                 time, time + 50ms);
            recording->add_stack(main_thread, {user_frame("/job/train.py", 27, "score(y)"), scorer}, time + 50ms,
                                 time + 200ms);
        }
    }

    Result<std::string> written(Writer write, Instant from = Instant::min(), Instant to = never) {
        std::string all;
        exports::Output output([&](std::string_view piece) -> Result<void> {
            all += piece;
            return {};
        });
        return write({*recording, from, to}, output).map([&] { return all; });
    }

    /// The seconds of each line of folded text.
    std::map<std::string, double> folded(Instant from = Instant::min(), Instant to = never) {
        std::map<std::string, double> seconds;
        const std::string text = written(exports::write_folded, from, to).value();
        for (const std::string_view line : split(trim(text), '\n')) {
            const std::size_t space = line.rfind(' ');
            seconds[std::string(line.substr(0, space))] =
                1e-6 * static_cast<double>(parse_number<long>(line.substr(space + 1)).value());
        }
        return seconds;
    }

    SampledThread main_thread{.pid = 100, .tid = 100, .name = "python"};
    Frame scorer = installed_frame("metrics.py", "score", 7);
    std::string idle_line = "GPU idle;main (train.py:27);score (metrics.py:7)";
};

TEST_F(ExportedStacks, FoldedLinesBeginWithWhatTheGpuDid) {
    add_loop();
    EXPECT_NEAR(folded()[idle_line], 15, 1);
    EXPECT_NEAR(folded()["GPU busy;main (train.py:20);synchronize (torch/cuda/__init__.py:1)"], 5, 1);
    EXPECT_NEAR(folded(start + 4s, start + 12s)[idle_line], 6, 0.5);
}

TEST_F(ExportedStacks, NoNameBreaksAFoldedLine) {
    scorer = {.language = Language::native, .function = "a;b\nc\x1b 12"};
    add_loop();
    EXPECT_THAT(folded(), testing::Contains(testing::Key("GPU idle;main (train.py:27);a,b c\uFFFD_12")));
}

TEST_F(ExportedStacks, SpeedscopeGetsTheGpusTimeAndEachThreadsInOrder) {
    add_loop();
    recording->add_stack({.pid = 100, .tid = 105, .name = "logger"}, {user_frame("/job/log.py", 3, "sleep(9)")}, 0s,
                         20s, ThreadState::sleeping);
    const Json file = Json::parse(written(exports::write_speedscope, start + 2s, start + 12s).value());
    EXPECT_EQ(file["$schema"], "https://www.speedscope.app/file-format-schema.json");
    std::map<std::string, Json> profiles;
    for (const Json& profile : file["profiles"]) {
        profiles[profile["name"]] = profile;
        EXPECT_EQ(profile["type"], "sampled");
        EXPECT_EQ(profile["unit"], "seconds");
        EXPECT_EQ(profile["samples"].size(), profile["weights"].size());
    }
    EXPECT_EQ(file["profiles"][0]["name"], "GPU idle");
    EXPECT_NEAR(profiles.at("GPU busy")["endValue"].get<double>(), 2.5, 0.5);
    EXPECT_EQ(profiles.at("Wall time of thread 105 (logger), PID 100")["weights"], Json::parse("[10]"));
    const Json& wall = profiles.at("Wall time of the main thread (python), PID 100");
    EXPECT_EQ(wall["samples"].size(), 100U);
    EXPECT_EQ(wall["weights"][1], 0.15);
    EXPECT_EQ(file["shared"]["frames"][wall["samples"][1][0].get<std::size_t>()],
              Json::parse(R"j({"name": "main (train.py:27)", "file": "/job/train.py", "line": 27})j"));
}

TEST_F(ExportedStacks, AThreadThatChangesVeryOftenIsSummedByStack) {
    for (int i = 0; i < 12'000; ++i) {
        recording->add_stack(main_thread, {user_frame("/job/train.py", 1 + (i % 3), "")}, i * 1ms, (i + 1) * 1ms);
    }
    const Json wall = Json::parse(written(exports::write_speedscope).value())["profiles"].back();
    EXPECT_THAT(wall["name"].get<std::string>(), HasSubstr("not in order"));
    EXPECT_EQ(wall["weights"], Json::parse("[4, 4, 4]"));
}

TEST_F(ExportedStacks, WithoutStacksTheErrorSaysHowToGetThem) {
    for (const Writer write : {exports::write_folded, exports::write_speedscope}) {
        EXPECT_THAT(written(write).error().remedy, HasSubstr("--no-stacks"));
    }
    recording->add_stack(main_thread, {scorer}, 0s, 2s);
    for (const Writer write : {exports::write_folded, exports::write_speedscope}) {
        EXPECT_THAT(written(write, start + 10s).error().remedy, HasSubstr("--from"));
    }
}

} // namespace
} // namespace gpuscope::test
