#include <zlib.h>

#include "base/text.hpp"
#include "platform/file.hpp"
#include "support/logs.hpp"

namespace gpuscope::test {
namespace {

using TableLog = LogTest;
using WatchedLog = LogTest;
using ToolLog = LogTest;

/// Each line with this in front.
std::string prefixed(const std::string& text, const std::string& prefix) {
    return prefix + replaced(text, "\n", "\n" + prefix) + "\n";
}

std::vector<std::string> processes_of(const GpuSample& gpu) {
    std::vector<std::string> all;
    all.reserve(gpu.processes.size());
    for (const Process& process : gpu.processes) {
        all.push_back(formatted("{} {} {} {}", process.pid, process.type(),
                                process.identity ? process.identity->name : "?",
                                process.readings["memory_bytes"].scaled(1 / mebibyte).value_or(-1)));
    }
    return all;
}

TEST_F(TableLog, GivesReadingsAndProcesses) {
    const Imported got = import_text(fixture("table.txt"));
    ASSERT_THAT(got.seconds(), ElementsAre(0, 60)) << got.error;
    EXPECT_EQ(got.log.info.start.unix_time, 1749808800s);
    EXPECT_EQ(got.log.info.driver.version, "550.54.15");
    EXPECT_EQ(got.log.info.driver.cuda_version, "12.4");
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(90, 100));
    EXPECT_THAT(got.readings("memory_used_bytes"), ElementsAre(11950 * mebibyte, 12000 * mebibyte));
    EXPECT_THAT(got.readings("power_watts"), ElementsAre(280, Reason::failed));
    EXPECT_THAT(got.readings("fan_percent"), ElementsAre(Reason::unsupported, 100));
    EXPECT_THAT(got.readings("utilization_percent", 1), testing::Each(Reason::mig));
    EXPECT_THAT(got.readings("temperature_celsius", 1), ElementsAre(31, 32));
    const std::vector<GpuSample>& gpus = got.samples[0].gpus;
    EXPECT_EQ(gpus.at(0).device.name, "NVIDIA GeForce RTX 4090 ...");
    EXPECT_EQ(gpus.at(1).device.pci_address, "0000:5e:00.0");
    EXPECT_THAT(processes_of(gpus[0]), ElementsAre("4242 C python 11900", "977 C+G chrome.exe -1"));
    EXPECT_THAT(processes_of(gpus[1]), ElementsAre("4243 C python3 30"));
    EXPECT_THAT(got.samples[1].gpus[0].processes, IsEmpty());
    EXPECT_EQ(got.samples[1].gpus[0].processes_unknown, Reason::none);
}

TEST_F(TableLog, IsReadInEachDriversLayout) {
    const std::vector<std::string> tables{
        "|   0  Tesla K20m               | 0000:02:00.0     Off |                    0 |\n"
        "| N/A   41C    P0    52W / 225W |   2%   80MB / 4799MB |     33%      Default |\n"
        "| Compute processes:                                               GPU Memory |\n"
        "|    0      4242  ./solver                                              70MB  |\n",
        "|   0  Tesla K20m          Off  | 00000000:02:00.0 Off |                  N/A |\n"
        "| 34%   41C    P2    52W / 225W |     80MiB /  4799MiB |     33%      Default |\n"
        "| Processes:                                                       GPU Memory |\n"
        "|    0      4242      C   solver                                        70MiB |\n",
        "|   0  Tesla K20m                WDDM  |   00000000:02:00.0  On |                  N/A |\n"
        "|  0%   41C    P8             52W /  N/A  |      80MiB /   4799MiB |     33%      Default |\n"
        "| Processes:                                                                              |\n"
        "|    0   N/A  N/A            4242      C   ...\\bin\\solver                           70MiB |\n",
    };
    for (const std::string& table : tables) {
        const Imported got = import_text(table);
        ASSERT_EQ(got.samples.size(), 1U) << table << got.error;
        const GpuSample& gpu = got.samples[0].gpus.at(0);
        EXPECT_EQ(gpu.device.name, "Tesla K20m") << table;
        EXPECT_EQ(gpu.readings["utilization_percent"], 33) << table;
        EXPECT_EQ(gpu.readings["power_watts"], 52) << table;
        EXPECT_EQ(gpu.readings["memory_used_bytes"], 80 * mebibyte) << table;
        EXPECT_THAT(processes_of(gpu), ElementsAre("4242 C solver 70")) << table;
    }
}

TEST_F(TableLog, IsFoundAmongAJobsOutput) {
    const std::string clean = fixture("table.txt");
    std::string chatter = "epoch,loss\n";
    for (int line = 0; line < 21000; ++line) {
        chatter += "step 7 | loss 0.25\n";
    }
    const std::vector<std::string> forms{
        chatter + clean,
        std::string(100000, 'A') + "\n" + clean + "2025-06-13 11:00:00 done, 5 %\n",
        prefixed(clean, " 0: "),
        prefixed(clean, "2025-06-14T01:02:03.456Z "),
        prefixed(clean, "train-1  | "),
        prefixed(clean, "\x1B[32m[INFO]\x1B[0m "),
        "{\"text\": [\n \"" + replaced(clean, "\n", "\\n\",\n \"") + "\"]}\n",
        R"({"log": ")" + replaced(clean, "\n", "\\n") + "\"}\n",
    };
    const std::string expected = import_text(clean).digest();
    for (const std::string& form : forms) {
        EXPECT_EQ(import_text(form).digest(), expected) << form.substr(0, 200);
    }
}

TEST_F(TableLog, OfSeveralTasksIsNotMixedUp) {
    const std::string own = fixture("table.txt");
    const Imported got = import_text(prefixed(own, "0: ") + prefixed(replaced(own, " 90%", " 10%"), "1: "));
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(90, 100));
    EXPECT_THAT(got.notes, HasSubstr("other hosts or tasks"));
}

TEST_F(TableLog, GoesOnAfterATableThatWasCutOff) {
    const std::string text = fixture("table.txt");
    for (const std::string cut : {"+-----", "|   0  NVIDIA A100 |   0000"}) {
        EXPECT_THAT(import_text(replaced(text, "Epoch 1 of 2\n", cut)).seconds(), ElementsAre(0, 60)) << cut;
    }
    const Imported undated = import_text(text + text.substr(text.rfind("2025\n") + 5));
    EXPECT_THAT(undated.seconds(), ElementsAre(0, 60, 120)) << "so that each table counts alike";
    EXPECT_FALSE(undated.log.info.has_durations);
}

TEST_F(TableLog, CutAtAnyByteGivesNoWrongValue) {
    const std::string text = fixture("table.txt");
    const std::size_t start = text.find("|100%");
    for (std::size_t length = start; length < text.find('\n', start); ++length) {
        const Imported got = import_text(text.substr(0, length));
        EXPECT_THAT(got.readings("utilization_percent"), testing::AnyOf(ElementsAre(90), ElementsAre(90, 100)));
    }
}

TEST_F(WatchedLog, FollowsTheCharactersThatChange) {
    const std::string first =
        "\x1B[?1049h\x1B[1;24r\x1B[H\x1B[2JEvery 2.0s: nvidia-smi\r\x1B[3dFri Jun 13 10:00:00 2025\r\n"
        "| N/A\x1B[3C60C    P0   280W / 350W |  11950MiB / 46068MiB |\x1B[4;60H85% |\x1B[24;80H";
    const std::string second = "\x1B[3;19H2\x1B[4;59H10\x1B[b\x1B[24;80H";
    const std::string third = "\x1B[3;19H4\x1B[4;59H\x1B[2X\x1B[61G7\x1B[24;80H";
    const Imported got = import_text(first + second + third + "\x1B[?1049l");
    EXPECT_THAT(got.seconds(), ElementsAre(0, 2, 4)) << got.error;
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(85, 100, 7));
    EXPECT_THAT(got.readings("power_watts"), testing::Each(280));
    EXPECT_THAT(import_text(first + "\x1B[3;19H2\x1B[4;60H1").readings("utilization_percent"), ElementsAre(85))
        << "an unfinished update";
}

TEST_F(WatchedLog, FollowsLinesThatScroll) {
    const std::string line = "| N/A   60C    P0   280W / 350W |  11950MiB / 46068MiB | 85% |";
    const Imported got = import_text("\x1B[?1049hFri Jun 13 10:00:00 2025\r\x1B[3d" + line + "\x1B[24;80H" +
                                     "\x1B[2;9r\x1B[9;1H\n\x1B[1;24r\x1B[1;19H2\x1B[2;58H12\x1B[24;80H");
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(85, 12)) << got.error;
}

TEST_F(ToolLog, OfTheFullQueryIsTheSameAsTextAndXml) {
    const Imported got = import_text(fixture("query.txt"));
    ASSERT_THAT(got.seconds(), ElementsAre(0)) << got.error;
    const GpuSample& gpu = got.samples[0].gpus.at(0);
    EXPECT_EQ(gpu.readings["utilization_percent"], 90);
    EXPECT_EQ(gpu.readings["memory_used_bytes"], 900 * mebibyte);
    EXPECT_EQ(gpu.readings["power_watts"], 72.5);
    EXPECT_EQ(gpu.readings["sm_clock_mhz"], 1410);
    EXPECT_EQ(gpu.readings["clock_reasons_mask"], 4);
    EXPECT_EQ(got.samples[0].gpus.at(1).readings["temperature_celsius"], 38);
    EXPECT_THAT(processes_of(gpu), ElementsAre("4242 C python 880"));
    const std::string xml = fixture("query.xml");
    EXPECT_EQ(import_text(xml).digest(), got.digest());
    EXPECT_EQ(processes_of(import_text(xml).samples.at(0).gpus[0]), processes_of(gpu));

    const Imported several = import_text(xml + xml.substr(0, 400) + "\n" + replaced(xml, "10:00:00", "10:00:05"));
    EXPECT_THAT(several.seconds(), ElementsAre(0, 5));
    EXPECT_THAT(several.notes, HasSubstr("1 damaged XML document"));
    EXPECT_NE(
        import_text("<nvidia_smi_log>" + replaced(std::string(20000, 'a'), "a", "<a>") + "</nvidia_smi_log>\n").error,
        "");
}

TEST_F(ToolLog, OfGpustatHasItsOptionalParts) {
    const Imported got = import_text(
        "node1   Fri Jun 13 10:00:00 2025  550.54.15\n[0] Tesla T4 | 60'C,  90 % |  9000 / 15360 MB | ann(8990M)\n"
        "node2   Fri Jun 13 10:00:01 2025  550.54.15\n[0] Tesla T4 | 30'C,   1 % |     0 / 15360 MB |\n"
        "node1   Fri Jun 13 10:01:00 2025  550.54.15\n"
        "\x1B[36m[0]\x1B[m Tesla T4 | 61°C,  45 %,  ?? %,   52 /  70 W |  9001 / 15360 MB | ann:python/4242(8990M)\n");
    ASSERT_THAT(got.seconds(), ElementsAre(0, 60)) << got.error;
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(90, Reason::unsupported));
    EXPECT_THAT(got.readings("fan_percent"), ElementsAre(Reason::not_recorded, 45));
    EXPECT_THAT(got.readings("power_watts"), ElementsAre(Reason::not_recorded, 52));
    EXPECT_THAT(got.readings("memory_used_bytes"), ElementsAre(9000 * mebibyte, 9001 * mebibyte));
    EXPECT_THAT(processes_of(got.samples[1].gpus[0]), ElementsAre("4242 C python 8990"));
}

TEST_F(ToolLog, OfGpustatMayHaveSeveralHosts) {
    const std::string round =
        "a  Fri Jun 13 10:00:05 2025\n[0] T4 | 60'C, 90 % | 9 / 15360 MB |\n"
        "b  Fri Jun 13 10:00:01 2025\n[0] 30'C, 1 % | 0 / 15360 MB |\n[1] 30'C, 2 % | 0 / 15360 MB |\n";
    const Imported got = import_text(round + replaced(round, "10:00", "10:01") +
                                     replaced(round.substr(round.find('b')), "10:00", "09:00"));
    EXPECT_THAT(got.seconds(), ElementsAre(0, 60)) << got.error;
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(90, 90));
    EXPECT_THAT(got.readings("utilization_percent", 1), ElementsAre(1, 1));
    EXPECT_THAT(got.readings("utilization_percent", 2), ElementsAre(2, 2));
    EXPECT_THAT(got.notes, HasSubstr("2 rows of other hosts"));
}

TEST_F(ToolLog, OfGpustatMayBeColouredOrJson) {
    const Imported coloured = import_text("\x1B[36m[0]\x1B(B\x1B[m T4 | 60°C\x1B(B\x1B[m, 90 % | 9 / 15360 MB |\n");
    EXPECT_THAT(coloured.readings("utilization_percent"), ElementsAre(90)) << coloured.error;
    const std::string json =
        R"({"hostname": "a", "query_time": "2025-06-13T10:00:00.250000", "gpus": [{"index": 0, )"
        R"("name": "T4", "fan.speed": null, "utilization.gpu": 90, "memory.used": 900, "processes": [)"
        R"({"command": "python", "gpu_memory_usage": 880, "pid": 4242}]}, {"index": 1, "utilization.gpu": 5}]})"
        "\n";
    const Imported got = import_text(json + replaced(replaced(json, ":00.", ":02."), ", ", ",\n    "));
    ASSERT_THAT(got.seconds(), ElementsAre(0, 2)) << got.error;
    EXPECT_THAT(got.readings("memory_used_bytes"), ElementsAre(900 * mebibyte, 900 * mebibyte));
    EXPECT_THAT(got.readings("utilization_percent", 1), ElementsAre(5, 5));
    EXPECT_THAT(processes_of(got.samples[1].gpus[0]), ElementsAre("4242 C python 880"));
}

TEST_F(ToolLog, OfTheFullQueryGoesOnAfterAJobsLine) {
    const std::string text = fixture("query.txt");
    EXPECT_EQ(import_text(replaced(text, "    Utilization", "epoch : 3\n    Utilization")).digest(),
              import_text(text).digest());
}

TEST_F(ToolLog, OfOldDcgmIsNotTakenForDmon) {
    EXPECT_THAT(import_text("# GPU  SMOCC\n  Id\n  0  0.250\n").readings("sm_occupancy_percent"), ElementsAre(25));
}

TEST_F(TableLog, WithoutADateHasThatOfItsPrefix) {
    const std::string text = fixture("table.txt");
    const std::string table = text.substr(text.rfind("2025\n") + 5);
    const Imported got =
        import_text(prefixed(table, "[2025-06-13 10:00:00] ") + prefixed(table, "[2025-06-13 10:00:10] "));
    EXPECT_THAT(got.seconds(), ElementsAre(0, 10)) << got.error;
}

TEST_F(ToolLog, OfDcgmHasFractions) {
    const Imported got =
        import_text("#Entity   GRACT   SMACT   FBUSD  POWER   XIDER\nID   MB  W\n"
                    "GPU 1     0.500   0.250   900    71.5    0\nGPU-I 0   0.100   0.100   1   1   0\n"
                    "GPU 0     N/A     N/A     10     20.0    0\nGPU 1     1.000   0.750   900    80.0    0\n");
    EXPECT_THAT(got.readings("utilization_percent", 1), ElementsAre(50, 100)) << got.error;
    EXPECT_THAT(got.readings("sm_active_percent", 1), ElementsAre(25, 75));
    EXPECT_THAT(got.readings("memory_used_bytes"), ElementsAre(10 * mebibyte));
    EXPECT_FALSE(got.log.info.has_durations);
    EXPECT_THAT(got.notes, HasSubstr("\"XIDER\""));
}

TEST_F(ToolLog, WithTheShellsTimeBeforeItsOwnHasOneCellTooMany) {
    const Imported got = import_text("time,gpu_index,gpu_util_percent\n"
                                     "2026-05-06 10:06:45,2026/05/06 10:06:45.500, 0, 90\n"
                                     "2026-05-06 10:06:46,2026/05/06 10:06:47.000, 0, 70\n");
    ASSERT_THAT(got.seconds(), ElementsAre(0, 1.5)) << got.error;
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(90, 70));
}

TEST_F(ToolLog, WithoutAHeaderLosesOnlyTheColumnThatHasNoUnit) {
    const Imported got = import_text("38, 1.89 W, 5 %\n39, 15.78 W, 36 %\n");
    ASSERT_THAT(got.readings("utilization_percent"), ElementsAre(5, 36)) << got.error;
    EXPECT_THAT(got.readings("temperature_celsius"), testing::Each(Reason::not_recorded));
    EXPECT_THAT(got.notes, HasSubstr("If it is temperature.gpu"));
}

TEST_F(ToolLog, InXmlIsNotTakenForCsvWithTagsAsItsHeader) {
    const std::string reasons = "<clocks_throttle_reasons>\n"
                                "<clocks_throttle_reason_gpu_idle>Active</clocks_throttle_reason_gpu_idle>\n"
                                "</clocks_throttle_reasons>\n";
    const Imported got =
        import_text("<nvidia_smi_log>\n<gpu id=\"0:01:00.0\">\n" + reasons +
                    "<utilization>\n<gpu_util>2 %</gpu_util>\n</utilization>\n</gpu>\n</nvidia_smi_log>\n");
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(2)) << got.error;
}

TEST_F(ToolLog, OfTegrastatsGivesOnlyWhatIsTheGpus) {
    const Imported got = import_text("06-03-2025 10:00:00 RAM 2274/6834MB (lfb 27x4MB) CPU [99%@1189] GR3D_FREQ "
                                     "90%@[612] gpu@38.5C VDD_GPU_SOC 900mW/900mW\n"
                                     "06-03-2025 10:00:02 RAM 2274/6834MB (lfb 27x4MB) CPU [99%@1189] GR3D_FREQ 5%@921 "
                                     "GPU@39C POM_5V_GPU 1500/900\n");
    ASSERT_THAT(got.seconds(), ElementsAre(0, 2)) << got.error;
    EXPECT_EQ(got.log.info.start.unix_time, 1748944800s) << "3 June";
    EXPECT_THAT(got.readings("utilization_percent"), ElementsAre(90, 5));
    EXPECT_THAT(got.readings("sm_clock_mhz"), ElementsAre(612, 921));
    EXPECT_THAT(got.readings("temperature_celsius"), ElementsAre(38.5, 39));
    EXPECT_THAT(got.readings("power_watts"), ElementsAre(Reason::not_recorded, 1.5));
    EXPECT_THAT(got.readings("memory_used_bytes"), testing::Each(Reason::not_recorded));
}

TEST_F(ToolLog, OfProcessesIsAddedUpForEachGpu) {
    const Imported pmon = import_text("# gpu pid type sm mem fb command\n# Idx # C/G % % MB name\n"
                                      " 0 41 C 50 1 900 python\n 0 42 G 20 1 100 Web Content\n 1 - - - - - -\n"
                                      " 0 41 C 60 1 950 python\n 1 - - - - - -\n");
    ASSERT_THAT(pmon.readings("utilization_percent"), ElementsAre(70, 60)) << pmon.error;
    EXPECT_THAT(pmon.readings("memory_used_bytes"), ElementsAre(1000 * mebibyte, 950 * mebibyte));
    EXPECT_THAT(processes_of(pmon.samples[0].gpus[0]), ElementsAre("41 C python 900", "42 G Web 100"));
    EXPECT_THAT(pmon.readings("utilization_percent", 1), ElementsAre(Reason::unsupported, Reason::unsupported));

    const Imported apps = import_text("timestamp, gpu_uuid, pid, process_name, used_gpu_memory [MiB]\n"
                                      "2025/06/13 10:00:00.000, GPU-a, 41, /usr/bin/python, 900 MiB\n"
                                      "2025/06/13 10:00:00.001, GPU-a, 42, R, 100 MiB\n"
                                      "2025/06/13 10:00:00.002, GPU-b, 41, /usr/bin/python, 5 MiB\n"
                                      "2025/06/13 10:00:01.000, GPU-a, 42, R, 200 MiB\n");
    EXPECT_THAT(apps.readings("memory_used_bytes"), ElementsAre(1000 * mebibyte, 200 * mebibyte)) << apps.error;
    EXPECT_THAT(apps.readings("memory_used_bytes", 1), ElementsAre(5 * mebibyte));
}

TEST_F(ToolLog, MayBeCompressed) {
    const std::string text = fixture("table.txt");
    const std::string path = sandbox.path("/gpu.log.gz");
    gzFile file = gzopen(path.c_str(), "wb");
    ASSERT_GT(gzputs(file, text.c_str()), 0);
    gzclose(file);
    EXPECT_EQ(import_files({path}).digest(), import_text(text).digest());
    const std::string packed = read_file(path).value();
    EXPECT_THAT(import_text(packed.substr(0, packed.size() - 12)).notes, HasSubstr("stops before its end"));
}

} // namespace
} // namespace gpuscope::test
