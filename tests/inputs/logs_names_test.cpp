#include "base/text.hpp"
#include "support/logs.hpp"

namespace gpuscope::test {
namespace {

using ScriptLog = LogTest;

/// The option in a message, as the command line would pass it on.
logs::Options suggested_in(std::string_view message) {
    message.remove_prefix(std::min(message.rfind("--columns") + 10, message.size()));
    const std::vector<std::string_view> names = split(message.substr(0, message.find_first_of(" \n")), ',');
    return {.columns = {names.begin(), names.end()}};
}

struct NamedCase {
    std::string header;
    std::string row;
    GpuMetric metric;
    Reading value = Reason::not_recorded;
};

TEST_F(ScriptLog, IsReadByWhatItsNamesAndValuesSay) {
    const std::vector<NamedCase> cases{
        {"GPU Load [%]", "90", "utilization_percent", 90.0},
        {"gpuUtilization", "90", "utilization_percent", 90.0},
        {"cpu_percent,gpu_percent", "10,90", "utilization_percent", 90.0},
        {"gpu_load", "0.25", "utilization_percent", 25.0},
        {"gpu_util_pct", "0.25", "utilization_percent", 0.25},
        {"gpu_util,mem_util", "90,20", "memory_utilization_percent", 20.0},
        {"vram_used_gb", "1.5", "memory_used_bytes", 1.5 * gibibyte},
        {"gpu_memory", "9000", "memory_used_bytes", 9000 * mebibyte},
        {"gpu_memory", "90MiB", "memory_used_bytes", 90 * mebibyte},
        {"gpu_mem_used,gpu_mem_total", "90,16384", "memory_used_bytes", 90 * mebibyte},
        {"gpu_mem_used,gpu_mem_total", "1.5,24.0", "memory_used_bytes", 1.5 * gibibyte},
        {"gpu_mem_total", "\"16,384\"", "memory_total_bytes", 16 * gibibyte},
        {"memory_used", "2147483648", "memory_used_bytes", 2 * gibibyte},
        {"gpu_util,mem_used_mb,cpu_pct,ram_mb", "1,900,2,3000", "memory_used_bytes", 900 * mebibyte},
        {"gpu_util,mem_used_mb,temp_c,cpu_pct", "1,900,40,2", "memory_used_bytes", 900 * mebibyte},
        {"cpu_pct,mem_used_mb,gpu_mem_mb", "1,3000,900", "memory_used_bytes", 900 * mebibyte},
        {"gpu_power_mw", "71500", "power_watts", 71.5},
        {"gpu_power", "71500", "power_watts", 71.5},
        {"CPU Package Power [W],GPU Power [W]", "20,71.5", "power_watts", 71.5},
        {"6-Pin #1 Power [W],Board Power Draw [W],a,b,c", "20,71.5,1,1,1", "power_watts", 71.5},
        {"CPU Temperature [\xB0\x43],GPU Temperature [\xB0\x43]", "70,56", "temperature_celsius", 56.0},
        {"sm_clock_mhz,mem_clock_mhz", "1410,5001", "memory_clock_mhz", 5001.0},
        {"GPU (%)", "90", "utilization_percent", 90.0},
        {"gpu,power_w", "90%,71.5", "utilization_percent", 90.0},
        {"gpu%,memory.used", "9,900", "utilization_percent", 9.0},
        {"id,load", "0,1.0", "utilization_percent", 100.0},
        {"GPU Chip Power Draw [W]", "50", "power_watts", 50.0},
        {"GPU only Power Draw [W]", "50", "power_watts", 50.0},
        {"GPU Chip Power Draw [W],Board Power Draw [W]", "50,71.5", "power_watts", 71.5},
        {"GPU Chip Power Draw [W],Power Consumption (W) [W]", "50,71.5", "power_watts", 71.5},
        {"GPU D3D Memory Dedicated [MB]", "900", "memory_used_bytes", 900 * mebibyte},
        {"system.cpu,system.gpu.0.gpu", "5,90", "utilization_percent", 90.0},
        {"system.gpu.0.memory,system.gpu.0.memoryAllocatedBytes", "40,1073741824", "memory_used_bytes", gibibyte},
        {"system.gpu.0.memory", "40", "memory_utilization_percent", 40.0},
        {"system/gpu_0_power_usage_watts", "71.5", "power_watts", 71.5},
        {"gpu_id: 0/utilization.gpu (%)", "90", "utilization_percent", 90.0},
        {"DCGM_FI_DEV_FB_USED", "900", "memory_used_bytes", 900 * mebibyte},
        {"GPU利用率(%),显存使用(MB)", "90,900", "utilization_percent", 90.0},
        {"GPU显存总量(MB),GPU显存使用(MB)", "8000,900", "memory_used_bytes", 900 * mebibyte},
    };
    for (const auto& [header, row, metric, value] : cases) {
        const Imported got = import_text(formatted("time,{}\n10:00:00,{}\n", header, row));
        EXPECT_THAT(got.readings(metric), ElementsAre(value)) << header << got.error;
    }
}

TEST_F(ScriptLog, LeavesOutWhatMayBeSomethingElse) {
    const std::vector<NamedCase> cases{
        {"gpu_memory", "45", "memory_used_bytes"},
        {"gpu_mem_used", "3.5", "memory_used_bytes"},
        {"gpu_memory_percent", "45", "memory_used_bytes"},
        {"gpu_memory_allocated_mb", "900", "memory_used_bytes"},
        {"cpu_pct,memory_used_mb", "5,9000", "memory_used_bytes"},
        {"memory_used,cpu_pct", "9000,5", "memory_used_bytes"},
        {"gpu_mem_mb,mem_used_mb,mem_total_mb", "900,9000,64000", "memory_total_bytes"},
        {"ram_used_mb", "9000", "memory_used_bytes"},
        {"gpu_mem_util", "45.3", "memory_utilization_percent"},
        {"cpu_pct,temperature", "5,60", "temperature_celsius"},
        {"gpu_temp_f", "140", "temperature_celsius"},
        {"gpu_power_w", "4900", "power_watts"},
        {"GPU Power [W],GPU Power [W]", "5,200", "power_watts"},
        {"fan", "1200", "fan_percent"},
        {"GPU総メモリ(MB)", "8000", "memory_used_bytes"},
        {"watts", "250", "power_watts"},
    };
    for (const auto& [header, row, metric, value] : cases) {
        const Imported got = import_text(formatted("time,gpu_util,{}\n10:00:00,90,{}\n", header, row));
        EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(90)) << header << got.error;
        EXPECT_THAT(got.readings(metric), ElementsAre(value)) << header;
    }
    EXPECT_NE(import_text("time,temperature,humidity\n10:00:00,21,40\n").error, "");
    EXPECT_NE(import_text("time,cpu\n10:00:00,21 %\n").error, "");
    EXPECT_NE(import_text("time,cpu_pct,mem_used_mb\n10:00:00,21,4000\n").error, "");
}

TEST_F(ScriptLog, GetsSuggestionsThatWork) {
    const std::vector<NamedCase> cases{
        {"time,gpu_util %,gpu_memory", "10:00:00,90,45", "memory_used_bytes", 45 * mebibyte},
        {"time,cpu,gpu_util,mem_mb", "10:00:00,5,90,900", "memory_used_bytes", 900 * mebibyte},
        {"run,gpu_mem", "a,45", "memory_used_bytes", 45 * mebibyte},
        {"time,cpu,gpu", "10:00:00,5,90", "utilization_percent", 90.0},
        {"timestamp, utilization.gpu [%]", "the 13th at ten, 90 %", "utilization_percent", 90.0},
        {"", "2025/06/13 10:00:00.000, 0, 90, 20, 4000, 24564", "memory_utilization_percent", 20.0},
        {"", "2025/06/13 10:00:00.000, 90, 4000, 71.25", "power_watts", 71.25},
        {"", "2025/06/13 10:00:00.000, 90 %, 4000 MiB", "memory_used_bytes", 4000 * mebibyte},
        {"", "2025/06/13 10:00:00.000, 4000 MiB", "memory_used_bytes", 4000 * mebibyte},
        {"", "0 21 46 5 0 0 0 877 135", "utilization_percent", 5.0},
        {"", "90", "utilization_percent", 90.0},
        {"sec,mw", "1.37,13000.0", "power_watts", 13.0},
        {"time,gpu0,gpu1", "10:00:00,90,10", "utilization_percent", 90.0},
        {"time,gpu_mem_used", "10:00:00,9000000", "memory_used_bytes", 9000000 * kibibyte},
        {"time,gpu_mem_used", "10:00:00,3.5", "memory_used_bytes", 3.5 * gibibyte},
        {"", "4242, python, 900 MiB", "memory_used_bytes", 900 * mebibyte},
        {"", "4242, 900 MiB", "memory_used_bytes", 900 * mebibyte},
        {"", "2025/06/13 10:00:00.000, GPU-a, 4242, python, 900", "memory_used_bytes", 900 * mebibyte},
    };
    for (const auto& [header, row, metric, value] : cases) {
        const std::string text = formatted("{}\n{}\n", header, row);
        const Imported first = import_text(text);
        EXPECT_THAT(first.readings(metric), Not(ElementsAre(value))) << text;
        const std::string message =
            first.error + first.notes.substr(0, first.notes.find('\n', first.notes.find("--columns")));
        const Imported second = import_text(text, suggested_in(message));
        EXPECT_THAT(second.readings(metric), ElementsAre(value)) << message << second.error;
    }
}

TEST_F(ScriptLog, KeepsItsOtherColumnsInASuggestion) {
    const std::string text = "time,memory.used [GiB],GPU利用率(%),gpu_power\n0,2,90,71.5\n500,3,80,72.5\n";
    const std::string notes = import_text(text).notes;
    const Imported got = import_text(text, suggested_in(notes.substr(0, notes.find(".\n", notes.find("--columns")))));
    EXPECT_THAT(got.seconds(), ElementsAre(0, 0.5)) << notes << got.error;
    EXPECT_THAT(got.readings("memory_used_bytes"), ElementsAre(2 * gibibyte, 3 * gibibyte));
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(90, 80));
    EXPECT_THAT(import_text("a,b\n0.5,90\n1.5,80\n").error, HasSubstr("--columns elapsed_s,utilization.gpu"));
    EXPECT_THAT(import_text("80.5,9.5\n70.5,8.5\n").error, HasSubstr("--columns power.draw,-"))
        << "a limit does not vary";
}

TEST_F(ScriptLog, OfAfterburnerHasItsUnitsBelowTheHeader) {
    const std::string text =
        "00, 13-06-2025 10:00:00, Hardware monitoring log v1.6\n"
        "02, 13-06-2025 10:00:00, GPU usage, FB usage, Memory usage, Core clock, Power, CPU usage, RAM usage\n"
        "03, 13-06-2025 10:00:00, GPU usage, %, 0.000\n03, 13-06-2025 10:00:00, FB usage, %, 0.000\n"
        "03, 13-06-2025 10:00:00, Memory usage, MB, 0.000\n03, 13-06-2025 10:00:00, Core clock, MHz, 0.000\n"
        "03, 13-06-2025 10:00:00, Power, %, 0.000\n"
        "80, 13-06-2025 10:00:01, 90.000, 20.000, 4000.000, 1900.000, 85.000, 10.000, 9000.000\n";
    const Imported got = import_text(text);
    EXPECT_THAT(got.readings("memory_used_bytes"), ElementsAre(4000 * mebibyte)) << got.error << got.notes;
    EXPECT_THAT(got.readings("power_watts"), ElementsAre(Reason::not_recorded));
    EXPECT_THAT(import_text(replaced(text, "Power, %", "Power, W")).readings("power_watts"), ElementsAre(85));
}

TEST_F(ScriptLog, TakesOnlyNumbersThatTakeTurnsForGpus) {
    for (const std::string name : {"gpu_num", "rank", "gpu"}) {
        EXPECT_THAT(import_text(name + ",power_w\n0,1\n1,2\n0,3\n1,4\n").readings("power_watts", 1), ElementsAre(2, 4))
            << name;
    }
    for (const std::string text : {"gpu,power_w\n0,1\n0,2\n1,3\n2,4\n", "gpu,power_w\n5,1\n7,2\n12,3\n3,4\n",
                                   "sample_id,power_w\n0,1\n0,2\n1,3\n1,4\n"}) {
        EXPECT_THAT(import_text(text).readings("power_watts"), ElementsAre(1, 2, 3, 4)) << text;
    }
    EXPECT_THAT(import_text("power.draw,power.draw\n1,2\n").notes, HasSubstr("1 column was not used"));
}

TEST_F(ScriptLog, MayHaveColumnsForEachGpu) {
    const Imported got = import_text("ts,gpu0_util,GPU 1 Util,gpu0_mib,gpu1_mib,mem_used_mb\n"
                                     "1749808800,90,10,900,5,64000\n1749808801,80,20,950,5,64000\n");
    EXPECT_THAT(got.readings("utilization_percent", 1), ElementsAre(10, 20)) << got.error;
    EXPECT_THAT(got.readings("memory_used_bytes"), ElementsAre(900 * mebibyte, 950 * mebibyte));
}

TEST_F(ScriptLog, TellsGpusFromOtherNumbers) {
    EXPECT_THAT(import_text("index,gpu_util\n0,1\n1,2\n2,3\n").readings("utilization_percent"), ElementsAre(1, 2, 3));
    EXPECT_THAT(import_text("device,gpu_util\ncuda:0,1\ncuda:1,2\n").readings("utilization_percent", 1),
                ElementsAre(2));
    const Imported hosts = import_text("host,gpu_id,gpu_util\na,0,1\nb,0,2\na,0,3\nb,0,4\n");
    EXPECT_THAT(hosts.readings("utilization_percent", 1), ElementsAre(2, 4));
    const Imported echoed = import_text("time,gpu_util,temp\n10:00:00,1,40\n2,41\n10:00:05,3,42\n4,43\n");
    EXPECT_THAT(echoed.readings("utilization_percent", 1), ElementsAre(2, 4)) << echoed.error;
    EXPECT_THAT(import_text("time,gpu_util\n10:00:00,90\n10:00:01,80\nTotal,170\n").readings("utilization_percent"),
                ElementsAre(90, 80));
    const std::string turns = "memory.used\n900\n5\n900\n5\n900\n5\n900\n5\n";
    EXPECT_THAT(import_text(turns).readings("memory_used_bytes", 1),
                AllOf(testing::SizeIs(4), testing::Each(5 * mebibyte)));
    std::string fast = "time,gpu_util\n";
    for (int row = 0; row < 40; ++row) {
        fast += formatted("10:00:{:02},5\n", row * 2 / 7);
    }
    EXPECT_EQ(import_text(fast).samples.size(), 40U);
}

TEST_F(ScriptLog, HasItsTimesInAnyForm) {
    const std::vector<std::array<std::string, 3>> cases{
        {"elapsed_sec", "1", "3"},
        {"Time (ms)", "500", "2500"},
        {"time", "45821.25", "45823.25"},
        {"unix_ns", "1749808800000000000", "1749808802000000000"},
        {"logged", "2025-06-13_10-00-00", "2025-06-13_10-00-02"},
        {"Date,Time", "13.6.2025,10:0:0.5", "13.6.2025,10:0:2.5"},
        {"timestamp,elapsed_s", "10:00:00,0.5", "10:00:02,2.7"},
    };
    for (const auto& [name, first, second] : cases) {
        const Imported got = import_text(formatted("{},gpu_util\n{},1\n{},2\n", name, first, second));
        EXPECT_THAT(got.seconds(), ElementsAre(0, 2)) << name << got.error;
    }
    EXPECT_THAT(import_text("index, fan.speed\n10:00:00, 0, 1\n10:00:02, 0, 2\n").seconds(), ElementsAre(0, 2));
    EXPECT_THAT(import_text("unix_time gpu_util temp_c\n1749808800 1 40\n1749808802 2 40\n").seconds(),
                ElementsAre(0, 2));
    EXPECT_THAT(import_text("time_min,gpu_util\n1,1\n2,2\n").seconds(), ElementsAre(0, 60));
    EXPECT_FALSE(import_text("time,gpu_util\n0.5,1\n1001.3,2\n").log.info.has_durations) << "it may be milliseconds";
    for (const std::string name : {"epoch", "time", "gpu_time_ms"}) {
        EXPECT_FALSE(import_text(name + ",gpu_util\n1,1\n2,2\n").log.info.has_durations) << name;
    }
}

TEST_F(ScriptLog, MayHaveItsTimesOnLinesOfTheirOwn) {
    const Imported got = import_text("Fri Jun 13 10:00:00 UTC 2025\nutilization.gpu [%]\n90 %\n0 %\n"
                                     "=== 2025-06-14 10:00:00 ===\nutilization.gpu [%]\n80 %\n1 %\n");
    EXPECT_THAT(got.seconds(), ElementsAre(0, 86400)) << got.error;
    EXPECT_THAT(got.readings("utilization_percent", 1), ElementsAre(0, 1));
    const Imported runs = import_text("10:00:00\nindex, fan.speed\n0, 1\n0, 2\n11:00:00\n0, 3\n0, 4\n");
    EXPECT_THAT(runs.readings("fan_percent"), ElementsAre(1, 2, 3, 4));
    EXPECT_FALSE(runs.log.info.has_durations);
}

TEST_F(ScriptLog, MayHaveLineBreaksInQuotes) {
    const Imported got =
        import_text("time,util,power\n10:00:00,90,\"26.11\n0\"\n10:00:01,80,\"27\n10:00:02,70,28.50\n");
    EXPECT_THAT(got.readings("power_watts"), ElementsAre(26.11, 28.5)) << got.error;
    EXPECT_THAT(got.notes, AllOf(HasSubstr("several lines"), HasSubstr("cut short")));
}

} // namespace
} // namespace gpuscope::test
