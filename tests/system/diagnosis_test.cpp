#include "system/recording.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;

class Diagnosed : public Recorded {
protected:
    /// A line of script after which its shell is on the GPU, which has these keys too.
    static std::string on_gpu(const std::string& keys) {
        return R"(play '{"gpus": [{"processes": [{"pid": '$$', "memory_mib": 100, "utilization": 99}], )" + keys +
               "}]}'\n";
    }
    static std::vector<std::string> ids(const Json& report) {
        std::vector<std::string> all;
        std::ranges::transform(report["findings"], std::back_inserter(all),
                               [](const Json& finding) { return finding["id"]; });
        return all;
    }
};

TEST_F(Diagnosed, TheBriefIsAGateTooAndRefusesWhatMakesNoSense) {
    const Child::Ending gated = run({"report", "demo:starved", "--brief", "--from", "10s", "--fail-on", "host-cpu"});
    EXPECT_EQ(gated.status, 3);
    EXPECT_THAT(gated.out, AllOf(HasSubstr("(host-cpu,"), HasSubstr("train.py:27"), Not(HasSubstr("About this run"))));
    EXPECT_EQ(Json::parse(run({"report", "demo:starved-fixed", "--brief", "--json"}).out)["healthy"], true);
    for (const char* other : {"--all", "--html=-"}) {
        const Child::Ending refused = run({"report", "demo:starved", "--brief", other});
        EXPECT_EQ(refused.status, 2);
        EXPECT_THAT(refused.err, HasSubstr("--brief cannot be combined with"));
    }
}

TEST_F(Diagnosed, RunEndsWithTheCauseAndTheFix) {
    Child job(launch(running(on_gpu(R"("utilization": 100, "gpm": {"sm": 2, "occupancy": 1, "fp32": 1, "dram": 0})") +
                             "gpuscope mark '<b>fit'; await done")));
    EXPECT_TRUE(report_comes([](Json report) { return report["steps"][0]["budget"]["working_seconds"] > 3; }));
    sandbox.write("/done", "");
    const Child::Ending ending = job.finish(60s).value();
    EXPECT_EQ(ending.out, "");
    Json found = report();
    std::string said = ending.err;
    std::ranges::replace(said, '\n', ' ');
    said.erase(std::ranges::unique(said, [](char one, char next) { return one == ' ' && next == ' '; }).begin(),
               said.end());
    EXPECT_THAT(said, AllOf(HasSubstr("on only a small part of the chip (confidence: "),
                            HasSubstr(found["advice"].get<std::string>()), HasSubstr("gpuscope report " + file)));
    EXPECT_LE(std::ranges::count(ending.err, '\n'), 25);
    EXPECT_EQ(found["verdict"], "underfilled");
    EXPECT_THAT(found["confidence"].get<std::string>(), AnyOf("likely", "confirmed"));
    EXPECT_EQ(found["steps"][0]["verdict"], "underfilled");
    EXPECT_EQ(found["gpus"][0]["memory"]["fullest"]["processes"][0]["name"], "bash");
    double seconds = 0;
    for (const auto& [key, value] : found["budget"].items()) {
        seconds += key.ends_with("_seconds") && !key.starts_with("greatest") ? value.get<double>() : 0;
    }
    EXPECT_NEAR(seconds, found["duration_seconds"].get<double>(), 0.01);
}

TEST_F(Diagnosed, ADeathOpensTheReportAndFailsCi) {
    Child job(launch(running(on_gpu(R"("utilization": 100)") + "gpuscope mark train; await done; kill -SEGV $$")));
    EXPECT_TRUE(report_comes([](Json report) {
        return report["steps"][0]["verdict"].is_string() && report["steps"][0]["verdict"] != "unknown";
    }));
    sandbox.write("/done", "");
    job.finish(60s).value();
    Json death = report()["findings"][0];
    EXPECT_EQ(death["id"], "job-died");
    EXPECT_EQ(death["severity"], "critical");
    EXPECT_EQ(death["step"], "train");
    EXPECT_EQ(death["gpus"], Json::array({report()["gpus"][0]["uuid"]}));
    EXPECT_THAT(death["evidence"].get<std::string>(),
                AllOf(HasSubstr("signal 11"), HasSubstr("The job's process, bash")));
    const Child::Ending ending = run({"report", file, "--fail-on", "job-died"});
    EXPECT_EQ(ending.status, 3);
    EXPECT_THAT(ending.out, StartsWith("Critical  The job crashed"));
}

TEST_F(Diagnosed, W5AStrangersLoadGivesTheJobNoGpuVerdict) {
    Json found = recorded_until(
        R"(play '{"gpus": [{"utilization": 90, "processes": [{"pid": 1, "memory_mib": 100, "utilization": 90}]}]}'
                                   await done)",
        [](Json report) { return report["verdict"] != "unknown"; });
    EXPECT_THAT(found["verdict"].get<std::string>(), AnyOf("idle", "host-cpu", "host-io"));
    EXPECT_THAT(ids(found), ElementsAre("gpu-unused"));
}

} // namespace
} // namespace gpuscope::test
