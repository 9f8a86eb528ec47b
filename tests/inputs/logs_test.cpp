#include "base/text.hpp"
#include "platform/file.hpp"
#include "support/logs.hpp"

namespace gpuscope::test {
namespace {

using QueryLog = LogTest;
using DmonLog = LogTest;
using CudaMonLog = LogTest;

constexpr Duration ten_o_clock = 1749808800s; // on 13 June 2025

TEST_F(QueryLog, GivesASampleForEachTick) {
    const Imported got = import_text(fixture("query.csv"));
    ASSERT_THAT(got.seconds(), ElementsAre(0, 1, 2)) << got.error;
    EXPECT_THAT(got.readings("utilization_percent", 1), ElementsAre(10, Reason::unsupported, 100));
    EXPECT_THAT(got.readings("memory_used_bytes"), ElementsAre(4 * mebibyte, 40123 * mebibyte, 40125 * mebibyte));
    EXPECT_THAT(got.readings("power_watts"), ElementsAre(61.25, 312.75, 398.10));
    const GpuSample& gpu = got.samples[0].gpus.at(1);
    EXPECT_EQ(gpu.device.name, "NVIDIA A100-SXM4-80GB");
    EXPECT_EQ(gpu.device.pci_address, "0000:5e:00.0");
    EXPECT_EQ(gpu.readings["fan_percent"], Reason::not_recorded);
    EXPECT_EQ(gpu.processes_unknown, Reason::not_recorded);
    const RecordingInfo& info = got.log.info;
    EXPECT_EQ(info.subject, Subject::log);
    EXPECT_EQ(info.command, "gpu.csv");
    EXPECT_EQ(info.driver.version, "550.54.15");
    EXPECT_EQ(info.start.unix_time, ten_o_clock + 100ms);
    EXPECT_EQ(info.end - info.start.instant, 2s);
    EXPECT_EQ(info.interval, 1s);
    EXPECT_TRUE(info.complete && info.has_wall_clock);
    EXPECT_THAT(info.notes, ElementsAre(HasSubstr("local time")));
}

TEST_F(QueryLog, KnowsEverySpellingOfAColumn) {
    struct Case {
        std::string header;
        std::string row;
        GpuMetric metric;
        double value;
    };
    const std::vector<Case> cases{
        {"clocks.sm", "1410", "sm_clock_mhz", 1410},
        {"clocks.current.sm [MHz]", "1410 MHz", "sm_clock_mhz", 1410},
        {"clocks.gr, clocks.sm", "1, 2", "sm_clock_mhz", 2},
        {"clocks.current.memory [MHz]", "1593", "memory_clock_mhz", 1593},
        {"clocks_throttle_reasons.active", "0x0000000000000024", "clock_reasons_mask", 0x24},
        {"clocks_event_reasons.gpu_idle, clocks_event_reasons.sw_power_cap", "Not Active, Active", "clock_reasons_mask",
         4},
        {"power.draw.instant [W], power.draw.average [W]", "1.00, 2.00", "power_watts", 2},
        {"power.draw [W], power.draw.instant [W]", "[N/A], 3.00 W", "power_watts", 3},
        {"pstate", "P8", "performance_state", 8},
        {"Memory Used (GiB)", "1.500", "memory_used_bytes", 1.5 * gibibyte},
        {"memory.used..MiB.", "2", "memory_used_bytes", 2 * mebibyte},
    };
    for (const auto& [header, row, metric, value] : cases) {
        EXPECT_THAT(import_text(formatted("{}\n{}\n", header, row)).readings(metric), ElementsAre(value)) << header;
    }
}

TEST_F(QueryLog, KeepsWhyAReadingIsUnknown) {
    const Imported got = import_text("index, utilization.gpu [%]\n0, [Not Supported]\n0, [Insufficient Permissions]\n"
                                     "0, [GPU is lost]\n0, [Unknown Error]\n0, 101 %\n0, about 5\n0, 7 %\n",
                                     {.interval = 1s});
    ASSERT_THAT(got.readings("utilization_percent"),
                ElementsAre(Reason::unsupported, Reason::no_permission, Reason::lost, Reason::failed,
                            Reason::implausible, Reason::failed, 7));
    EXPECT_EQ(got.samples[2].gpus[0].status, GpuStatus::lost);
    EXPECT_EQ(got.samples[6].gpus[0].status, GpuStatus::ok);
    EXPECT_EQ(got.log.info.health.dropped_readings, 1);
    EXPECT_THAT(got.notes,
                AllOf(HasSubstr("line 6 of gpu.csv: \"101 %\""), HasSubstr("line 7 of gpu.csv: \"about 5\"")));
}

TEST_F(QueryLog, FollowsAHeaderThatChanges) {
    const Imported got =
        import_text("timestamp, index, utilization.gpu [%], serial\n2025/06/13 10:00:00.000, 0, 5, 17\n"
                    "pid, used_gpu_memory [MiB]\n4100, 900 MiB\n"
                    "index, temperature.gpu, timestamp\n0, 44, 2025/06/13 10:00:05.000\n");
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(5, Reason::not_recorded));
    EXPECT_THAT(got.readings("temperature_celsius"), ElementsAre(Reason::not_recorded, 44));
    EXPECT_THAT(got.notes,
                AllOf(HasSubstr("1 column was not used: \"serial\""), HasSubstr("1 row from a different kind")));
}

TEST_F(QueryLog, WithoutAHeaderIsReadOnlyWhereItsUnitsLeaveNoDoubt) {
    const Imported plain = import_text("2025/06/13 10:00:00.000, 0, Tesla T4, 45 %, 900 MiB, 30.50 W\n");
    EXPECT_THAT(plain.readings("power_watts"), ElementsAre(30.5));
    EXPECT_THAT(plain.notes, HasSubstr("--columns timestamp,index,name,utilization.gpu,memory.used,power.draw"));

    const Imported lone = import_text("2025/06/13 10:00:00.000, 0, 98 %, 81000 MiB, 1980 MHz\n");
    EXPECT_THAT(lone.readings("utilization_percent"), ElementsAre(98));
    EXPECT_FALSE(lone.readings("memory_used_bytes").at(0).known()) << "it may be the free memory";
    EXPECT_FALSE(lone.readings("sm_clock_mhz").at(0).known());
    EXPECT_THAT(lone.notes, HasSubstr("Column 4 is ambiguous"));
    EXPECT_FALSE(import_text("2025/06/13 10:00:00.000, 0, 0 %, 11 MiB\n").readings("memory_used_bytes").at(0).known());
    EXPECT_FALSE(import_text("2025/06/13 10:00:00.000, 0, 0 %, 700.00 W\n").readings("power_watts").at(0).known());
    EXPECT_THAT(import_text("2025/06/13 10:00:00.000, 0, 0 %, 71.25 W\n").readings("power_watts"), ElementsAre(71.25));
    EXPECT_THAT(import_text("2025/06/13 10:00:00.000, 0, 0 %, 2 MiB\n").readings("memory_used_bytes"),
                ElementsAre(2 * mebibyte));

    const std::string text = "2025/06/13 10:00:00.000, 45 %, 20 %, 900 MiB, 41\n";
    EXPECT_THAT(import_text(text).error,
                AllOf(HasSubstr("2 columns are in %"),
                      HasSubstr("--columns timestamp,utilization.gpu,utilization.memory,memory.used,temperature.gpu")));
    EXPECT_THAT(import_text(text, {.columns = {"timestamp", "-", "utilization.gpu", "memory.free", "-"}})
                    .readings("utilization_percent"),
                ElementsAre(20));
    EXPECT_THAT(import_text(text, {.columns = {"timestamp", "utilization.gpu"}}).error,
                HasSubstr("--columns names 2 columns, but line 1"));
    EXPECT_THAT(import_text(text, {.columns = {"timestamp", "memory.used", "-", "-", "-"}}).error,
                HasSubstr("wrong unit"));
}

TEST_F(QueryLog, TakesColumnsOverAScriptsOwnHeader) {
    const std::string text = "timestamp,gpu,util,mem\n2025/06/13 10:00:00.000, 0, 45, 90\n";
    EXPECT_THAT(import_text(text).readings("memory_used_bytes"), ElementsAre(Reason::not_recorded));
    EXPECT_THAT(import_text(text).notes, HasSubstr("--columns"));
    EXPECT_THAT(import_text(text, {.columns = {"timestamp", "index", "utilization.gpu", "memory.used"}})
                    .readings("memory_used_bytes"),
                ElementsAre(90 * mebibyte));
    EXPECT_THAT(import_text(replaced(text, "45, 90", "45 %, 90 MiB")).readings("utilization_percent"), ElementsAre(45));
    EXPECT_THAT(import_text(fixture("query.csv"), {.columns = {"fan.speed"}}).error,
                HasSubstr("names 1 column, but line 1"));
}

TEST_F(QueryLog, TellsGpusApartByWhateverItHas) {
    for (const std::string column : {"gpu_uuid", "pci.bus_id"}) {
        const Imported got = import_text(column + ", fan.speed\nA, 1\nB, 2\nA, 3\nB, 4\n", {.interval = 1s});
        EXPECT_THAT(got.readings("fan_percent", 1), ElementsAre(2, 4)) << column;
    }
    const Imported moved = import_text("index, uuid, fan.speed\n0, A, 1\n0, B, 2\n1, A, 3\n", {.interval = 1s});
    EXPECT_THAT(moved.readings("fan_percent", 0), ElementsAre(1, 3));
    EXPECT_THAT(moved.notes, HasSubstr("given a new one"));
    const Imported sorted = import_text("index, fan.speed\n5, 1\n2, 2\n");
    ASSERT_EQ(sorted.samples.size(), 1U);
    EXPECT_EQ(sorted.samples[0].gpus.at(0).device.index, 2);
}

TEST_F(QueryLog, CountsGpusThatItDoesNotName) {
    for (const int count : {1, 2, 3, 8}) {
        std::string text = "timestamp, fan.speed [%]\n";
        for (int row = 0; row < 6 * count; ++row) {
            text += formatted("2025/06/13 10:00:0{}.{:03}, {}\n", row / count, row % count / 2, row % count);
        }
        const Imported got = import_text(text);
        EXPECT_THAT(got.readings("fan_percent", count - 1), AllOf(testing::SizeIs(6), testing::Each(count - 1)));
        EXPECT_THAT(got.notes, HasSubstr("--gpu-count"));
    }
    EXPECT_THAT(import_text("fan.speed\n1\n2\nfan.speed\n3\n4\n", {.interval = 1s}).readings("fan_percent", 1),
                ElementsAre(2, 4));
    const std::string coarse = "timestamp, fan.speed\n10:00:00, 1\n10:00:00, 2\n10:00:01, 3\n10:00:01, 4\n";
    EXPECT_THAT(import_text(coarse).error, HasSubstr("--gpu-count"));
    EXPECT_THAT(import_text(coarse, {.gpu_count = 2}).readings("fan_percent", 1), ElementsAre(2, 4));
    EXPECT_THAT(import_text(coarse, {.gpu_count = 1}).seconds(), ElementsAre(0, 0.5, 1, 1.5));
}

TEST_F(QueryLog, KeepsTicksApartWhenARowIsMissing) {
    const Imported got = import_text("timestamp, index, fan.speed\n10:00:00.010, 1, 1\n10:00:01.000, 0, 2\n"
                                     "10:00:01.010, 1, 3\n10:00:02.000, 0, 4\n");
    ASSERT_THAT(got.seconds(), ElementsAre(0, 0.99, 1.99));
    EXPECT_EQ(got.samples[2].gpus.at(1).read_at, got.samples[1].time);
}

TEST_F(QueryLog, MayBeSeveralFilesInAnyOrder) {
    const auto file = [&](const std::string& name, int gpu, int second) {
        sandbox.write(name, formatted("timestamp, index, fan.speed\n2025/06/13 10:00:0{0}.00{1}, {1}, {0}\n"
                                      "2025/06/13 10:00:0{2}.00{1}, {1}, {2}\n",
                                      second, gpu, second + 2));
        return sandbox.path(name);
    };
    EXPECT_THAT(import_files({file("/b", 0, 4), file("/a", 0, 0)}).readings("fan_percent"), ElementsAre(0, 2, 4, 6));
    EXPECT_THAT(import_files({file("/a", 0, 0), file("/b", 1, 0)}).seconds(), ElementsAre(0, 2));
    EXPECT_THAT(import_files({file("/a", 0, 0), file("/b", 0, 1)}).error, HasSubstr("both have rows for GPU 0"));
}

TEST_F(DmonLog, HasItsOwnNamesForTheReadings) {
    const Imported got = import_text(fixture("dmon.txt"));
    ASSERT_THAT(got.seconds(), ElementsAre(0, 2)) << got.error;
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(0, 99));
    EXPECT_THAT(got.readings("memory_utilization_percent"), ElementsAre(0, 47));
    EXPECT_THAT(got.readings("temperature_celsius"), ElementsAre(33, 61));
    EXPECT_THAT(got.readings("memory_used_bytes", 1), ElementsAre(4 * mebibyte, 520 * mebibyte));
    EXPECT_THAT(got.readings("sm_active_percent"), ElementsAre(Reason::unsupported, 83));
    EXPECT_THAT(got.readings("pcie_rx_bytes_per_second"), ElementsAre(Reason::unsupported, 1200 * mebibyte));
    EXPECT_THAT(got.notes, AllOf(HasSubstr("\"jpg\", \"ofa\""), Not(HasSubstr("skipped"))));
    EXPECT_EQ(got.readings("memory_temperature_celsius").at(0), Reading(40));
}

TEST_F(DmonLog, IsTheSameInEachOfItsFormats) {
    const std::string expected =
        import_text("# gpu   pwr  temp    sm\n# Idx     W     C     %\n    0    21    46     5\n").digest();
    EXPECT_THAT(expected, HasSubstr(" 46"));
    EXPECT_EQ(import_text("#gpu, pwr, gtemp, sm\n#Idx, W, C, %\n0, 21, 46, 5\n").digest(), expected);
    EXPECT_EQ(import_text("# gpu pwr gtemp sm\n 0 21 46 5\n").digest(), expected);
    EXPECT_EQ(import_text(" 0 21 46 5\n", {.columns = {"gpu", "pwr", "gtemp", "sm"}}).digest(), expected);
    EXPECT_THAT(import_text("0 21 46 5 0 0 0 877 135\n").error,
                HasSubstr("--columns gpu,pwr,temp,sm,mem,enc,dec,mclk,pclk"));
}

TEST_F(DmonLog, WithoutTimesIsTakenToTickEachSecond) {
    const std::string text = "    0     1\n# gpu    sm\n# Idx     %\n    0     2\n    0     3\n";
    const Imported got = import_text(text);
    EXPECT_THAT(got.seconds(), ElementsAre(0, 1, 2));
    EXPECT_FALSE(got.log.info.has_wall_clock);
    EXPECT_THAT(got.notes, AllOf(HasSubstr("--interval"), HasSubstr("1 row above the first header")));
    EXPECT_THAT(import_text(text, {.interval = 5s}).seconds(), ElementsAre(0, 5, 10));
}

TEST_F(CudaMonLog, IsFoundByAnyOfItsNames) {
    const std::string prefix = SOURCE_FOLDER "/tests/data/logs/run";
    const std::vector<std::vector<std::string>> ways{
        {prefix},
        {prefix + "_"},
        {prefix + "_events.csv"},
        {prefix + "_compute_processes.csv", prefix + "_device_metrics.csv", prefix + "_events.csv"}};
    for (const auto& paths : ways) {
        const Imported got = import_files(paths);
        EXPECT_EQ(got.samples.size(), 4U) << paths[0] << got.error;
        EXPECT_EQ(got.log.marks.size(), 2U) << paths[0];
        EXPECT_EQ(got.log.info.command, "run_device_metrics.csv");
    }
}

TEST_F(CudaMonLog, GivesReadingsProcessesAndSteps) {
    set_zone("JST-9");
    const Imported got = import_files({SOURCE_FOLDER "/tests/data/logs/run"});
    ASSERT_THAT(got.seconds(), ElementsAre(1, 2, 2.5, 3)) << got.error;
    EXPECT_EQ(got.log.info.start.unix_time, ten_o_clock);
    EXPECT_EQ(got.log.info.pid, 4100);
    EXPECT_THAT(got.readings("power_watts"), ElementsAre(21.5, 100, 148.25, Reason::unsupported));
    EXPECT_THAT(got.readings("memory_total_bytes"), testing::Each(8e9));
    EXPECT_EQ(got.log.marks.at(1).name, "fit, \"full\" model");
    EXPECT_EQ(got.log.marks.at(1).time, got.samples[1].time);

    EXPECT_EQ(got.samples[0].gpus[0].processes_unknown, Reason::none);
    EXPECT_EQ(got.samples[1].gpus[0].processes.size(), 1U);
    const std::vector<Process>& both = got.samples[2].gpus[0].processes;
    ASSERT_EQ(both.size(), 2U);
    EXPECT_EQ(both[0].owner, Owner::job);
    EXPECT_EQ(both[0].readings["memory_bytes"], 2e9);
    EXPECT_EQ(both[1].owner, Owner::stranger);
    EXPECT_FALSE(both[1].readings["memory_bytes"].known());
    EXPECT_THAT(got.samples[3].gpus[0].processes, IsEmpty());
}

TEST_F(CudaMonLog, NeedsOnlyTheFileOfDevices) {
    sandbox.write("/a_events.csv",
                  fixture("run_events.csv") + "\"2025-06-13 10:00:09 UTC\",4100,\"two\nlines\"\n\"2025-06");
    EXPECT_THAT(import_files({sandbox.path("/a")}).error, HasSubstr("_device_metrics.csv"));
    sandbox.write("/a_device_metrics.csv", fixture("run_device_metrics.csv"));
    sandbox.write("/a_compute_processes.csv", "");
    const Imported got = import_files({sandbox.path("/a")});
    ASSERT_EQ(got.log.marks.size(), 3U) << got.error;
    EXPECT_EQ(got.log.marks[2].name, "two\nlines");
    EXPECT_EQ(got.log.info.end, got.log.marks[2].time);
    EXPECT_EQ(got.samples[0].gpus[0].processes_unknown, Reason::not_recorded);
    EXPECT_THAT(got.notes, AllOf(HasSubstr("a_compute_processes.csv is empty"), HasSubstr("cut short")));
    sandbox.write("/a_events.csv", "timestamp,step\n10:00:00,load\n");
    EXPECT_THAT(import_files({sandbox.path("/a")}).error, HasSubstr("has no date"));
}

TEST_F(LogTest, TimesThatMayBeMinutesAndSecondsAreCalledAmbiguous) {
    EXPECT_THAT(import_text("time,gpu_util\n00:00,10\n00:05,20\n").notes, HasSubstr("60 times too long"));
    const Imported morning = import_text("time,gpu_util\n09:00,10\n09:05,20\n");
    EXPECT_THAT(morning.seconds(), ElementsAre(0, 300));
    EXPECT_THAT(morning.notes, Not(HasSubstr("60 times")));
}

/// Logs that other people saved. They are no part of the project, and may be absent.
class RealLog : public LogTest {
protected:
    void SetUp() override {
        if (!exists(folder)) {
            GTEST_SKIP() << "There is no " << folder;
        }
    }

    const std::string folder = SOURCE_FOLDER "/../shared/logs/";
};

TEST_F(RealLog, IsReadWithoutASkippedLine) {
    const std::vector<std::tuple<std::string, std::size_t, std::size_t>> cases{{"header-units.csv", 107, 1},
                                                                               {"no-units-8gpu.csv", 1, 8},
                                                                               {"mig-repeated-header.csv", 2, 1},
                                                                               {"dmon-old.txt", 286, 1}};
    for (const auto& [name, ticks, gpus] : cases) {
        const Imported got = import_files({folder + name});
        ASSERT_EQ(got.samples.size(), ticks) << name << got.error;
        EXPECT_EQ(got.samples.back().gpus.size(), gpus) << name;
        EXPECT_THAT(got.notes, AllOf(Not(HasSubstr("skipped")), Not(HasSubstr("left out")))) << name;
    }
    const Imported mig = import_files({folder + "mig-repeated-header.csv"});
    EXPECT_THAT(mig.readings("utilization_percent"), testing::Each(Reason::mig));
    EXPECT_THAT(mig.readings("power_watts"), ElementsAre(71.15, 433.78));
}

TEST_F(RealLog, WithoutAHeaderNamesTheFlagThatSettlesIt) {
    const std::vector<std::string> columns{"timestamp",   "utilization.gpu", "utilization.memory", "memory.used",
                                           "memory.free", "temperature.gpu", "power.draw"};
    EXPECT_THAT(import_files({folder + "no-header.csv"}).error, HasSubstr("--columns " + join(columns, ",")));
    const Imported got = import_files({folder + "no-header.csv"}, {.columns = columns});
    EXPECT_EQ(got.samples.size(), 300U);
    EXPECT_NEAR(to_seconds(got.log.info.interval), 5, 0.05);
}

TEST_F(LogTest, WhatALogSaysOfTheHardwareIsKept) {
    const Imported log =
        import_text("timestamp, power.draw [W], power.limit [W], temperature.gpu, clocks.max.sm [MHz]\n"
                    "2025/06/13 10:00:00.000, 593.51 W, 35.00 W, 60, 1980 MHz\n"
                    "2025/06/13 10:00:01.000, 10.00 W, 35.00 W, [GPU requires reset], 1980 MHz\n");
    EXPECT_THAT(log.readings("power_watts"), ElementsAre(Reason::implausible, 10));
    EXPECT_THAT(log.readings("recovery_action"), ElementsAre(Reason::not_recorded, 1));
    EXPECT_EQ(log.samples.at(0).gpus[0].properties->max_sm_clock_mhz, 1980);
}

} // namespace
} // namespace gpuscope::test
