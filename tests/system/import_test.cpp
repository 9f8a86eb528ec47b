#include <filesystem>

#include "system/recording.hpp"

namespace gpuscope::test {
namespace {

using Import = Recorded;

TEST_F(Import, GivesTheSameReportAsTheLogItself) {
    const std::string log = sandbox.path("/log.csv");
    sandbox.write("/log.csv",
                  "timestamp, index, utilization.gpu [%], power.draw [W]\n2026/01/10 10:00:00.000, 0, 10 %, 100.00 W\n"
                  "2026/01/10 10:00:01.000, 0, 20 %, 100.00 W\n2026/01/10 10:00:02.000, 0, 60 %, 100.00 W\n");
    EXPECT_EQ(run({"import", log, "-o", file}).status, 0);
    const Json result = report();
    EXPECT_EQ(result, json({"report", log}));
    EXPECT_EQ(result["duration_seconds"], 2);
    EXPECT_EQ(result["gpus"][0]["metrics"]["utilization_percent"], Json({{"mean", 30}, {"min", 10}, {"max", 60}}));
    EXPECT_EQ(result["gpus"][0]["energy_joules"], 200);
    EXPECT_TRUE(result["gpus"][0]["metrics"]["temperature_celsius"]["mean"].is_null());
    EXPECT_THAT(run({"import", log, "-o", file}).err, HasSubstr("--force"));
    EXPECT_THAT(run({"import", log, "-o", log, "--force"}).err, HasSubstr("is an input too"));
}

TEST_F(Import, ALogWithoutTimesHasMeansButNoDurationOrEnergy) {
    const std::string log = sandbox.path("/log.csv");
    sandbox.write("/log.csv", "run,gpu_util,power_w,gpu_mem\na,90,100,45\na,80,100,45\na,100,100,45\na,70,100,45\n");
    EXPECT_EQ(run({"import", log, "-o", file}).status, 0);
    const Json result = report();
    EXPECT_EQ(result["gpus"][0]["metrics"]["utilization_percent"], Json({{"mean", 85}, {"min", 70}, {"max", 100}}));
    EXPECT_TRUE(result["duration_seconds"].is_null() && result["energy_joules"].is_null());
    EXPECT_EQ(result["verdict"], "unknown");
    EXPECT_THAT(run({"compare", log, log}).err, HasSubstr("--interval"));

    const std::string option = "--columns=-,gpu_util,power_w,gpu_mem_mib";
    EXPECT_THAT(result["notes"].dump(), HasSubstr(option));
    const Json timed = json({"report", log, "--interval", "2s", option + "."});
    EXPECT_EQ(timed["energy_joules"], 600);
    EXPECT_EQ(timed["gpu_figures"]["peak_memory_bytes"], 45 << 20);
}

TEST_F(Import, EveryDemoIsAWholeRecordingAndSaysThatItIsAReplay) {
    for (const auto& entry : std::filesystem::directory_iterator(SOURCE_FOLDER "/demos")) {
        if (entry.path().extension() != ".gpuscope") {
            continue;
        }
        const std::string name = entry.path().stem();
        SCOPED_TRACE(name);
        EXPECT_THAT("\n" + output({"demo", "--list"}), HasSubstr("\n" + name + " "));
        EXPECT_THAT(output({"demo", name}),
                    AllOf(HasSubstr("recorded on another machine"), testing::ContainsRegex("H[12]00")));
        Json report = json({"report", "demo:" + name});
        EXPECT_EQ(report["complete"], true);
        EXPECT_EQ(report["has_stacks"], true);
        EXPECT_EQ(report["exit_code"] != 0, name == "hang" || name == "out-of-memory");
    }
    for (const std::string name : {"analysis", "spin", "starved", "starved-fixed"}) {
        EXPECT_GT(json({"report", "demo:" + name})["steps"].size(), 1);
    }
}

TEST_F(Import, AnAmbiguousLogNamesItsFlagAndLeavesNoFile) {
    const std::string log = sandbox.path("/logs/log.csv");
    sandbox.write("/logs/log.csv", "01/02/2026 10:00:00, 10 %, 20 %\n01/02/2026 10:00:01, 30 %, 40 %\n");
    Words command{"import", log, "-o", sandbox.path("/logs/log.gpuscope")};
    const auto ending = run(command);
    const std::string columns = "timestamp,utilization.gpu,utilization.memory";
    EXPECT_EQ(ending.status, 1);
    EXPECT_THAT(ending.err, HasSubstr("--columns " + columns));
    EXPECT_THAT(list_directory(sandbox.path("/logs")).value(), ElementsAre("log.csv"));
    EXPECT_TRUE(json({"report", log, "--columns", columns})["start_time"].is_null());
    command.insert(command.end(), {"--columns", columns, "--date-order", "dmy"});
    environment["TZ"] = "UTC";
    EXPECT_EQ(run(command).status, 0);
    EXPECT_EQ(json({"report", command[3]})["start_time"], "2026-02-01T10:00:00.000Z");
}

} // namespace
} // namespace gpuscope::test
