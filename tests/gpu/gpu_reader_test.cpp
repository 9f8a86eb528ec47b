#include "gpu/nvml/gpu_reader.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// A reader on the fake driver, in this process, where the sanitizers see both.
class Reader : public testing::Test {
protected:
    Reader() {
        setenv("GPUSCOPE_FAKE_SCENARIO", sandbox.path("/scenario.json").c_str(), 1);
        setenv("GPUSCOPE_FAKE_LOG", sandbox.path("/calls").c_str(), 1);
    }

    void play(const std::string& gpu) { play_json(Json::parse(gpu)); }
    void play_json(const Json& gpu) { sandbox.play({{"gpus", {gpu}}}); }

    gpu::ReadResult read(gpu::ReadPlan wanted = {.slow = true, .energy = true, .process_window = 2s}) {
        if (!reader) {
            api.emplace(open_nvidia_library(FAKE_DRIVER_FOLDER "/" + release + "/libnvidia-ml.so.1").value());
            nvmlDevice_t device{};
            api->handle(0, &device);
            reader.emplace(*api, device, [this] { return time; });
        }
        return reader->read(wanted);
    }

    gpu::ReadResult read_counters() {
        read();
        time += 200ms;
        return read({.pcie_spot_check = true});
    }

    Sandbox sandbox;
    Instant time = now(); ///< the reader's clock, which stands still until a test moves it
    std::string release = "current";
    std::optional<nvml::Api> api;
    std::optional<nvml::GpuReader> reader;
};

TEST_F(Reader, GivesEveryReadingInItsUnit) {
    play(R"({"utilization": 97, "unattributed_mib": 100, "temperature": 61, "power_w": 476.5, "fan": 40, "encoder": 3,
             "decoder": 4, "energy_j": 1234.5, "sm_clock": 1450, "clock_reasons": 4, "ecc_corrected": 2,
             "gpm": {"sm": 91.5, "occupancy": 1, "tensor": 2, "fp64": 3, "fp32": 4, "fp16": 5, "dram": 6, "pcie_rx_mib_s": 7, "pcie_tx_mib_s": 8}})");
    const GpuReadings readings = read_counters().readings;
    const std::vector<std::pair<GpuMetric, double>> expected{{"utilization_percent", 97},
                                                             {"memory_used_bytes", 100 * mebibyte},
                                                             {"memory_reserved_bytes", 615 * mebibyte},
                                                             {"temperature_celsius", 61},
                                                             {"power_watts", 476.5},
                                                             {"power_limit_watts", 700},
                                                             {"fan_percent", 40},
                                                             {"encoder_percent", 3},
                                                             {"decoder_percent", 4},
                                                             {"energy_counter_joules", 1234.5},
                                                             {"sm_clock_mhz", 1450},
                                                             {"memory_clock_mhz", 3201},
                                                             {"clock_reasons_mask", 4},
                                                             {"ecc_corrected_errors", 2},
                                                             {"ecc_uncorrected_errors", 0},
                                                             {"sm_active_percent", 91.5},
                                                             {"sm_occupancy_percent", 1},
                                                             {"tensor_active_percent", 2},
                                                             {"fp64_active_percent", 3},
                                                             {"fp32_active_percent", 4},
                                                             {"fp16_active_percent", 5},
                                                             {"dram_active_percent", 6},
                                                             {"pcie_rx_bytes_per_second", 7 * mebibyte},
                                                             {"pcie_tx_bytes_per_second", 8 * mebibyte}};
    for (const auto& [metric, value] : expected) {
        EXPECT_DOUBLE_EQ(readings[metric].value_or(-1), value) << metric.info().name;
    }
    EXPECT_EQ(sandbox.calls("nvmlDeviceGetPcieThroughput 0"), 0);
}

TEST_F(Reader, NvlinkTrafficIsTheGrowthOfItsCounter) {
    play(R"({"nvlink_kib": 1000})");
    read();
    play(R"({"nvlink_kib": 7000})");
    time += 2s;
    EXPECT_EQ(read().readings["nvlink_rx_bytes_per_second"], Reading(3000 * kibibyte));
}

TEST_F(Reader, MemoryTemperatureIsReadAlwaysAndReplaysWhenWanted) {
    play(R"({"memory_temperature": 57, "pcie_replays": 3})");
    EXPECT_EQ(read({.replays = true}).readings["pcie_replays"], Reading(3));
    play(R"({"memory_temperature": 58, "pcie_replays": 4})");
    const GpuReadings readings = read({}).readings;
    EXPECT_EQ(readings["memory_temperature_celsius"], Reading(58));
    EXPECT_EQ(readings["pcie_replays"], Reading(3));
    reader.reset();
    play(R"({"memory_temperature": 0})");
    EXPECT_EQ(read({}).readings["memory_temperature_celsius"], Reading(Reason::unsupported));
}

TEST_F(Reader, AsksOnceForWhatIsUnsupported) {
    play("{}");
    read();
    EXPECT_EQ(read().readings["fan_percent"], Reading(Reason::unsupported));
    EXPECT_EQ(sandbox.calls("nvmlDeviceGetFanSpeed 0"), 1);
}

TEST_F(Reader, TheLinksWidthIsReadAfreshWhenALoadBegins) {
    play(R"({"utilization": 0, "pcie_width": 2})");
    EXPECT_EQ(read().readings["pcie_width_lanes"], 2);
    play(R"({"utilization": 90, "pcie_width": 16})");
    EXPECT_EQ(read({}).readings["pcie_width_lanes"], 16);
    read({});
    EXPECT_EQ(sandbox.calls("nvmlDeviceGetCurrPcieLinkWidth 0"), 2);
}

TEST_F(Reader, WithoutGpmPcieIsSpotChecked) {
    play(R"({"gpm": null, "pcie_rx_mib_s": 5000})");
    const GpuReadings readings = read_counters().readings;
    EXPECT_EQ(readings["sm_active_percent"], Reading(Reason::unsupported));
    EXPECT_EQ(readings["pcie_rx_bytes_per_second"], Reading(5000 * mebibyte));
}

TEST_F(Reader, GpmsZerosWithANanAreNoReading) {
    play(R"({"utilization": 100, "gpm": {"sm": 0, "dram": null}})");
    const GpuReadings readings = read_counters().readings;
    EXPECT_EQ(readings["sm_active_percent"], Reading(Reason::failed));
    EXPECT_EQ(readings["tensor_active_percent"], Reading(Reason::failed));
}

TEST_F(Reader, UtilizationSumsAverageUtilization) {
    play(R"({"utilization": 100})");
    read();
    reader.value().sample_utilization();
    play(R"({"utilization": 20})");
    EXPECT_EQ(read().readings["utilization_percent"], Reading(60));
    EXPECT_EQ(read().readings["utilization_percent"], Reading(20));
}

TEST_F(Reader, ListsProcessesAgainAsSoonAsMemoryChanges) {
    play(R"({"processes": [{"pid": 7, "memory_mib": 10}]})");
    for (int i = 0; i < 10; ++i) {
        EXPECT_EQ(read().processes.size(), 1U);
    }
    EXPECT_LT(sandbox.calls("nvmlDeviceGetComputeRunningProcesses_v3 0"), 10);
    play(R"({"processes": []})");
    EXPECT_THAT(read().processes, IsEmpty());
}

TEST_F(Reader, D1_LostAndUnknownMeanLostButOneFailedCallDoesNot) {
    for (const char* fault : {"gpu_is_lost", "unknown"}) {
        play_json({{"faults", {{"readings", fault}}}});
        EXPECT_TRUE(read().problem) << fault;
    }
    play(R"({"faults": {"nvmlDeviceGetTemperature": "unknown"}})");
    const gpu::ReadResult report = read();
    EXPECT_FALSE(report.problem);
    EXPECT_EQ(report.readings["temperature_celsius"], Reading(Reason::failed));
}

TEST_F(Reader, D4_ARefusalOfWhatWorkedIsNotForGood) {
    const std::string sound = R"({"utilization": 50, "gpm": {"sm": 40}})";
    play(sound);
    read();
    for (const char* fault : {"no_permission", "not_supported"}) {
        play_json({{"faults", {{"readings", fault}}}});
        EXPECT_TRUE(read().problem) << fault;
        play_json({{"faults", {{"nvmlDeviceGetMemoryInfo", fault}, {"nvmlGpmSampleGet", fault}}}});
        EXPECT_EQ(read_counters().readings["memory_used_bytes"], Reading(Reason::failed));
        play(sound);
        const GpuReadings readings = read_counters().readings;
        EXPECT_EQ(readings["utilization_percent"], Reading(50));
        EXPECT_EQ(readings["sm_active_percent"], Reading(40));
        EXPECT_TRUE(readings["memory_used_bytes"].known());
    }
}

TEST_F(Reader, W3_AListThatFailsMakesTheProcessesIncomplete) {
    play(R"({"faults": {"nvmlDeviceGetGraphicsRunningProcesses": "unknown"}})");
    EXPECT_EQ(read().processes_unknown, Reason::failed);
    play(R"({"faults": {"nvmlDeviceGetGraphicsRunningProcesses": "not_supported"}})");
    EXPECT_EQ(read().processes_unknown, Reason::none);
}

TEST_F(Reader, D5_ProcessRecordsOfEveryLengthAndNumber) {
    for (const int bytes : {16, 24, 32}) {
        for (const int count : {0, 1, 2, 3, 16, 17, 32, 33, 63, 64, 65, 128, 129, 300}) {
            for (const bool clears : {false, true}) {
                Json processes = Json::array();
                for (int i = 1; i <= count; ++i) {
                    processes.push_back({{"pid", i}, {"memory_mib", i}});
                }
                play_json(
                    {{"process_record_bytes", bytes}, {"clears_process_buffer", clears}, {"processes", processes}});
                reader.reset();
                const std::vector<Process> rows = read({}).processes;
                ASSERT_EQ(std::ssize(rows), count) << bytes << " bytes, clears " << clears;
                for (const Process& row : rows) {
                    ASSERT_EQ(row.readings["memory_bytes"], Reading(row.pid * mebibyte))
                        << bytes << " bytes, " << count;
                }
            }
        }
    }
}

TEST_F(Reader, D5_AnOldDriverFallsBackOnOlderCalls) {
    release = "old";
    play(R"({"clock_reasons": 4, "processes": [{"pid": 7, "memory_mib": 10}, {"pid": 8, "memory_mib": 20}]})");
    const gpu::ReadResult report = read({.slow = true, .energy = true, .errors = true, .process_window = 2s});
    EXPECT_EQ(report.readings["memory_used_bytes"], Reading(645 * mebibyte));
    EXPECT_EQ(report.readings["memory_reserved_bytes"], Reading(Reason::unsupported));
    EXPECT_EQ(report.readings["clock_reasons_mask"], Reading(4));
    EXPECT_EQ(report.processes.at(1).readings["memory_bytes"], Reading(20 * mebibyte));
    EXPECT_EQ(report.processes.at(1).readings["utilization_percent"], Reading(Reason::unsupported));
    EXPECT_EQ(report.errors_unknown, Reason::unsupported);
}

TEST_F(Reader, D6_NonsenseIsDroppedAndCounted) {
    play(R"({"utilization": 37100, "power_w": 752, "power_limit_w": 160,
             "processes": [{"pid": 0, "memory_mib": 1}, {"pid": 7, "memory_mib": 1, "utilization": 900}]})");
    const gpu::ReadResult report = read();
    EXPECT_EQ(report.readings["utilization_percent"], Reading(Reason::implausible));
    EXPECT_EQ(report.readings["power_watts"], Reading(Reason::implausible));
    ASSERT_EQ(report.processes.size(), 1U);
    EXPECT_EQ(report.processes[0].readings["utilization_percent"], Reading(Reason::implausible));
    EXPECT_EQ(report.dropped_readings, 4U);
    play(R"({"power_w": 175, "power_limit_w": 160})");
    EXPECT_EQ(read().readings["power_watts"], Reading(175));
    play(R"({"power_w": 400, "power_limit_w": 100, "default_power_limit_w": 700})");
    EXPECT_EQ(read().readings["power_watts"], Reading(400));
}

TEST_F(Reader, D9_XidsComeOnceAndInOrder) {
    play(R"({"xids": [31, 31, 62]})");
    const auto is = [](std::uint64_t code) { return testing::Field(&gpu::DeviceError::code, code); };
    EXPECT_THAT(read({.errors = true}).errors, ElementsAre(is(31), is(31), is(62)));
    EXPECT_THAT(read({.errors = true}).errors, IsEmpty());
}

TEST_F(Reader, D9_WatchingIsTriedAgainAfterAnErrorButNotAfterARefusal) {
    play(R"({"faults": {"nvmlDeviceRegisterEvents": "unknown"}})");
    EXPECT_EQ(read({.errors = true}).errors_unknown, Reason::failed);
    play(R"({"xids": [999]})");
    EXPECT_THAT(read({.slow = true, .errors = true}).errors, ElementsAre(testing::Field(&gpu::DeviceError::code, 999)));
    EXPECT_THAT(event_text({.kind = EventKind::xid, .xid = 999}), HasSubstr("does not know"));

    reader.reset();
    play(R"({"faults": {"nvmlDeviceRegisterEvents": "not_supported"}})");
    read({.slow = true, .errors = true});
    EXPECT_EQ(read({.slow = true, .errors = true}).errors_unknown, Reason::unsupported);
    EXPECT_EQ(sandbox.calls("nvmlDeviceRegisterEvents 0"), 3);
}

TEST_F(Reader, D3_AGpuThatACgroupBlocksIsDeniedAndNotBroken) {
    play(R"({"faults": {"readings": "blocked"}})");
    EXPECT_THAT(read().problem.value().remedy, HasSubstr("only the GPUs that it was given"));
}

TEST_F(Reader, TheReserveIsNeverUsedMemory) {
    for (const bool included : {false, true}) {
        play_json({{"unattributed_mib", 1000}, {"used_has_reserve", included}});
        EXPECT_EQ(read().readings["memory_used_bytes"], Reading(1000 * mebibyte)) << included;
    }
}

TEST_F(Reader, SharesAreWholeThoughTheDriverCutsItsRecordsSilently) {
    const auto process = [](int pid) {
        return Json{{"pid", pid}, {"memory_mib", 1}, {"utilization", std::vector<int>(100, 40)}};
    };
    play_json({{"utilization", 80}, {"cuts_records", true}, {"processes", {process(7), process(8)}}});
    EXPECT_NEAR(read().processes.at(1).readings["utilization_percent"].value(), 40, 1e-6);
}

TEST(Nvml, EveryTypeOfValueIsRead) {
    EXPECT_EQ(nvml::typed_value(NVML_VALUE_TYPE_SIGNED_LONG_LONG, {.sllVal = -5}), Reading(-5));
    EXPECT_EQ(nvml::typed_value(NVML_VALUE_TYPE_SIGNED_INT, {.siVal = -6}), Reading(-6));
    EXPECT_EQ(nvml::typed_value(NVML_VALUE_TYPE_UNSIGNED_SHORT, {.usVal = 7}), Reading(7));
}

TEST(Nvml, APciAddressHasItsFunction) {
    EXPECT_EQ(nvml::pci_address({.busIdLegacy = "0000:3B:00.4", .bus = 0x3b}), "0000:3b:00.4");
    EXPECT_EQ(nvml::pci_address({.domain = 1, .bus = 0x3b}), "0001:3b:00.0");
}

TEST_F(Reader, G1_MigIsReadBySlice) {
    play(
        R"({"power_w": 434, "encoder": null, "slices": [{}, {"profile": "3g.71gb", "processes": [{"pid": 7, "memory_mib": 500}]}]})");
    const gpu::ReadResult report = read();
    EXPECT_EQ(report.readings["utilization_percent"], Reading(Reason::mig));
    EXPECT_EQ(report.readings["memory_used_bytes"], Reading(Reason::mig));
    EXPECT_EQ(report.readings["encoder_percent"], Reading(Reason::mig));
    EXPECT_EQ(report.readings["power_watts"], Reading(434));
    EXPECT_EQ(report.slices.at(1).profile, "3g.71gb");
    EXPECT_EQ(report.slices.at(1).memory_used_bytes, Reading(500 * mebibyte));
    EXPECT_EQ(report.processes.at(0).slice, 1);
    play(R"({"utilization": 12})");
    EXPECT_EQ(read().readings["utilization_percent"], Reading(12));
}

TEST_F(Reader, G1_MigIsLookedForOnlyOnceUtilizationHasGone) {
    play(R"({"utilization": 12})");
    read();
    read();
    EXPECT_EQ(sandbox.calls("nvmlDeviceGetMigMode 0"), 1);
    play(R"({"slices": [{}]})");
    read({});
    EXPECT_THAT(read().slices, testing::SizeIs(1));
}

TEST_F(Reader, G4_APidIsOneRowHoweverManyListsHaveIt) {
    play(R"({"processes": [{"pid": 1, "memory_mib": 5, "lists": ["compute", "graphics"]},
                           {"pid": 2, "memory_mib": 6, "lists": ["graphics"]}, {"pid": 3, "memory_mib": 7, "lists": ["mps"]}]})");
    const std::vector<Process> rows = read().processes;
    EXPECT_THAT(rows, ElementsAre(testing::Property(&Process::type, "C+G"), testing::Property(&Process::type, "G"),
                                  testing::Property(&Process::type, "C")));
    EXPECT_EQ(rows.at(0).readings["memory_bytes"], Reading(5 * mebibyte));
}

TEST_F(Reader, SharesAreWeightedByTheirSlicesOfTime) {
    play(R"({"utilization": 100, "processes": [{"pid": 1, "memory_mib": 1, "utilization": [100, 0, 100, 100]},
             {"pid": 2, "memory_mib": 1, "utilization": [0, 100, 0, 0]}, {"pid": 3, "memory_mib": 1}]})");
    std::vector<Reading> shares;
    for (const Process& process : read().processes) {
        shares.push_back(process.readings["utilization_percent"]);
    }
    EXPECT_THAT(shares, ElementsAre(75, 25, 0.0));
}

class Shares : public Reader {
protected:
    /// The share of process 7, of which the driver says `own` while the GPU is at `whole`.
    Reading share_at(int whole, int own, Json gpu = Json::object()) {
        gpu["utilization"] = whole;
        gpu["processes"].push_back({{"pid", 7}, {"memory_mib", 500}, {"utilization", own}});
        play_json(gpu);
        return read().processes.at(0).readings["utilization_percent"];
    }

    [[nodiscard]] auto questions() const { return sandbox.calls("nvmlDeviceGetProcessUtilization 0"); }
};

TEST_F(Shares, AProcessAloneFollowsTheGpuOnceTheDriverHasAgreed) {
    EXPECT_EQ(share_at(90, 87), Reading(87));
    EXPECT_EQ(share_at(30, 87), Reading(30));
    EXPECT_EQ(questions(), 1);
}

TEST_F(Shares, ADriverThatCountsOtherwiseIsAskedEveryTime) {
    EXPECT_EQ(share_at(0, 0), Reading(0.0)); // Agreeing on no work shows nothing.
    EXPECT_EQ(share_at(90, 40), Reading(40));
    EXPECT_EQ(share_at(90, 30), Reading(30));
}

TEST_F(Shares, W1_AHiddenProcessDoesNotLendItsLoad) {
    share_at(90, 90);
    EXPECT_EQ(share_at(90, 20, {{"unattributed_mib", 500}}), Reading(20));
}

TEST_F(Shares, W5_NorDoesOneThatIsListed) {
    share_at(90, 90);
    const Json shared = Json::parse(R"({"processes": [{"pid": 8, "memory_mib": 5, "utilization": 70}]})");
    share_at(90, 20, shared);
    time += 1s; // A newcomer's share needs a window of its own.
    EXPECT_EQ(share_at(90, 20, shared), Reading(20));
}

TEST_F(Shares, W5_NorOneThatHasJustGone) {
    share_at(90, 90);
    const Json shared = Json::parse(R"({"processes": [{"pid": 8, "memory_mib": 5, "utilization": 100}]})");
    share_at(100, 0, shared);
    EXPECT_EQ(share_at(100, 1), Reading(1));
    time += 1s;
    EXPECT_EQ(share_at(50, 1), Reading(50));
}

TEST_F(Shares, W1_AreNotAskedForWhereNoProcessIsListed) {
    play(R"({"utilization": 90, "unattributed_mib": 500})");
    read();
    EXPECT_EQ(questions(), 0);
}

TEST_F(Shares, AnIdleGpuIsAskedAgainOnlyAfterSomeLoad) {
    const Json shared = Json::parse(R"({"processes": [{"pid": 8, "memory_mib": 5}]})");
    share_at(0, 0, shared);
    EXPECT_EQ(share_at(0, 0, shared), Reading(0.0));
    EXPECT_EQ(questions(), 1);
    EXPECT_EQ(share_at(4, 3, shared), Reading(3));
    EXPECT_EQ(share_at(0, 0, shared), Reading(0.0));
}

TEST_F(Reader, ABusyGpuWithNoRecordsLeavesSharesUnknown) {
    play(R"({"utilization": 90, "processes": [{"pid": 1, "memory_mib": 1}]})");
    EXPECT_FALSE(read().processes.at(0).readings["utilization_percent"].known());
}

TEST_F(Reader, TellsWhetherAGpuCanTakeWork) {
    const auto of = [&](const char* scenario, GpuMetric metric) {
        reader.reset();
        sandbox.play(Json::parse(scenario));
        return read().readings[metric];
    };
    EXPECT_EQ(of(R"({"gpus": [{"recovery_action": 1}]})", "recovery_action"), 1.0);
    EXPECT_EQ(of(R"({"gpus": [{}]})", "fabric_state"), Reason::unsupported);
    EXPECT_EQ(of(R"({"gpus": [{"fabric": [3, 0]}]})", "fabric_state"), 0.0);
    EXPECT_EQ(of(R"({"gpus": [{"fabric": [2, 0]}]})", "fabric_state"), 1.0);
    EXPECT_EQ(of(R"({"gpus": [{"fabric": [3, 999]}]})", "fabric_state"), 2.0);
    EXPECT_EQ(of(R"({"gpus": [{}]})", "unlicensed"), Reason::unsupported);
    EXPECT_EQ(of(R"({"gpus": [{"licensed": 0}]})", "unlicensed"), 1.0);
    EXPECT_EQ(of(R"({"gpus": [{"licensed": 1}]})", "unlicensed"), 0.0);
    EXPECT_EQ(of(R"({"gpus": [{}]})", "confidential_not_ready"), Reason::unsupported);
    EXPECT_EQ(of(R"({"confidential_ready": 0, "gpus": [{}]})", "confidential_not_ready"), 1.0);
    EXPECT_EQ(of(R"({"confidential_ready": 1, "gpus": [{}]})", "confidential_not_ready"), 0.0);
}

TEST_F(Reader, EachSliceHasItsOwnSmActivityAndXids) {
    play(R"({"slices": [{"profile": "3g.71gb", "gpm": {"sm": 80}}, {"gpm": {"sm": 20}}], "xids": [[31, 8], 79]})");
    const gpu::ReadResult first = read({.slow = true, .errors = true});
    ASSERT_EQ(first.errors.size(), 2);
    EXPECT_EQ(first.errors[0].gpu_instance, 8);
    EXPECT_EQ(first.errors[1].gpu_instance, std::nullopt);
    const gpu::ReadResult report = read_counters();
    EXPECT_EQ(report.slices.at(0).sm_active_percent, 80.0);
    EXPECT_EQ(report.slices.at(1).sm_active_percent, 20.0);
    EXPECT_EQ(report.readings["slice_sm_active_percent"], 65.0);
}

TEST_F(Reader, ProcessesOnAGpuThatHasFallenIdleShowNoLoad) {
    const std::string processes =
        R"("processes": [{"pid": 1, "memory_mib": 9, "utilization": 5}, {"pid": 2, "memory_mib": 9, "utilization": 1}]})";
    play(R"({"utilization": 0, )" + processes);
    EXPECT_EQ(read().processes.at(0).readings["utilization_percent"], 5.0) << "its window may have had work";
    time += 1s;
    EXPECT_EQ(read({}).processes.at(0).readings["utilization_percent"], 0.0);
    EXPECT_EQ(read({}).processes.at(1).readings["utilization_percent"], 0.0);
}

} // namespace
} // namespace gpuscope::test
