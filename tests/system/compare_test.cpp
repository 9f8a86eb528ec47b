#include <csignal>

#include "system/recording.hpp"

namespace gpuscope::test {
namespace {

using testing::StartsWith;

class Gates : public Recorded {
protected:
    static long lines(const std::string& text) { return std::ranges::count(text, '\n'); }
};

TEST_F(Gates, CompareShowsThatTheFixedLoaderIsFaster) {
    EXPECT_THAT(output({"compare", "demo:starved", "demo:starved-fixed"}),
                AllOf(StartsWith("AFTER is faster"), HasSubstr("host-cpu"), HasSubstr("recorded on another machine")));
    Json comparison = json({"compare", "demo:starved", "demo:starved-fixed", "--fail-if-slower", "0%"});
    Json before = json({"report", "demo:starved"});
    EXPECT_EQ(comparison["outcome"], "faster");
    EXPECT_EQ(comparison["before"]["energy_joules"], before["energy_joules"]);
    EXPECT_EQ(comparison["before"]["verdict"], before["verdict"]);
    EXPECT_EQ(comparison["steps"].size(), before["steps"].size());
    EXPECT_THAT(comparison["warnings"].dump(), Not(HasSubstr("gpu-work")));
}

TEST_F(Gates, LessGpuWorkIsExpectedWhenALesserCauseOfSlowKernelsIsCured) {
    Json comparison = json({"compare", "demo:finetune", "demo:finetune-3"});
    EXPECT_THAT(comparison["warnings"].dump(), HasSubstr("less-gpu-work"));
    EXPECT_EQ(comparison["comparable"], true);
}

TEST_F(Gates, ASlowerRunExitsWith3AfterTheComparison) {
    const Child::Ending ending =
        run({"compare", "demo:starved-fixed", "demo:starved", "--fail-if-slower", "5", "--json"});
    EXPECT_EQ(ending.status, 3);
    EXPECT_EQ(Json::parse(ending.out)["outcome"], "slower");
    EXPECT_THAT(ending.err, HasSubstr("only 5% more is allowed"));
    EXPECT_EQ(lines(ending.err), 1);
    EXPECT_EQ(run({"compare", "demo:starved-fixed", "demo:starved"}).status, 0);
}

TEST_F(Gates, ARunThatDiedEarlyPassesNeitherGate) {
    ASSERT_EQ(run(running("kill -SEGV $$")).status % 128, SIGSEGV);
    const Child::Ending ending = run({"compare", "demo:starved", file, "--fail-if-slower", "5%"});
    EXPECT_EQ(ending.status, 3);
    EXPECT_THAT(ending.out, StartsWith("AFTER was killed by signal 11"));
    EXPECT_THAT(ending.err, HasSubstr("signal 11"));
    EXPECT_EQ(run({"report", file, "--fail-on", "job-died"}).status, 3);
    EXPECT_EQ(run({"report", file, "--fail-on", "critical"}).status, 3);
}

TEST_F(Gates, CompareTakesSeveralRunsASide) {
    Json comparison = json({"compare", "demo:starved", "--vs", "demo:starved-fixed", "demo:spin"});
    EXPECT_EQ(comparison["before"]["runs"].size(), 1);
    EXPECT_EQ(comparison["after"]["runs"][1]["file"], "demo:spin");
    EXPECT_GT(comparison["noise_percent"], 0);
    const Child::Ending twice = run({"compare", "demo:spin", "demo:spin", "--vs", "demo:starved"});
    EXPECT_EQ(twice.status, 2);
    EXPECT_THAT(twice.err, HasSubstr("twice"));
}

TEST_F(Gates, CompareTakesLogs) {
    const std::string log = SOURCE_FOLDER "/tests/data/logs/query.csv";
    Json comparison = json({"compare", log, log});
    EXPECT_EQ(comparison["outcome"], "same");
    EXPECT_EQ(comparison["comparable"], true);
}

TEST_F(Gates, ReportFailsOnAFindingOrAVerdictAfterPrinting) {
    const Child::Ending ending = run({"report", "--fail-on", "job-died,host-cpu", "--fail-on", "idle", "demo:starved"});
    EXPECT_EQ(ending.status, 3);
    EXPECT_EQ(ending.out, output({"report", "demo:starved"}));
    EXPECT_THAT(ending.err, HasSubstr("verdict host-cpu"));
    EXPECT_EQ(lines(ending.err), 1);
    EXPECT_EQ(run({"report", "demo:spin", "--fail-on", "cpu-spin"}).status, 3);
    EXPECT_EQ(run({"report", "demo:starved", "--fail-on", "job-died,critical"}).status, 0);
}

TEST_F(Gates, BadInputIsRefusedWithARemedy) {
    const auto refused = [&](const Words& arguments, int status, const char* remedy) {
        const Child::Ending ending = run(arguments);
        EXPECT_EQ(ending.status, status) << ending.err;
        EXPECT_THAT(ending.err, HasSubstr(remedy));
        EXPECT_EQ(ending.out, "");
    };
    refused({"compare", "demo:spin"}, 2, "AFTER is required");
    refused({"compare", "demo:spin", "demo:spin", "demo:starved"}, 2, "demo:starved");
    refused({"compare", "demo:spin", "demo:spin", "--fail-if-slower", "fast"}, 2, "such as 5%");
    refused({"compare", "demo:spin", "demo:spin", "--fail-if-slower=-5"}, 2, "such as 5%");
    refused({"compare", "demo:spin", sandbox.path("/nonesuch")}, 1, "nonesuch");
    refused({"report", "demo:spin", "--fail-on", "spin"}, 2, "cpu-spin");
    refused({"report", "demo:spin", "--fail-on", ""}, 2, "host-io");
    refused({"report", "demo:spin", "--from", "2d soon"}, 2, "2d 03:04:07");
}

TEST_F(Gates, FromAndToTakeTheTimesThatAReplayShows) {
    sandbox.write("/days.csv", "timestamp, utilization.gpu [%]\n2025/01/01 00:00:00.000, 1 %\n"
                               "2025/01/03 00:00:00.000, 2 %\n2025/01/05 00:00:00.000, 3 %\n");
    Json report = json({"report", sandbox.path("/days.csv"), "--from", "2d 03:04:07", "--to", "3d 04h"});
    EXPECT_EQ(report["from_seconds"], (51 * 3600) + 247);
    EXPECT_EQ(report["duration_seconds"], (25 * 3600) - 247);
}

} // namespace
} // namespace gpuscope::test
