#include "sampler/gpu_list.hpp"
#include "sampler/schedule.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

gpu::ReadResult report_of(Reading used_gib, Reading process_gib) {
    gpu::ReadResult report{.time = start, .processes = {{.pid = 7}}, .processes_unknown = Reason::none};
    report.readings["memory_used_bytes"] = used_gib.scaled(gibibyte);
    report.processes[0].readings["memory_bytes"] = process_gib.scaled(gibibyte);
    return report;
}

std::vector<Reading> unattributed_gib(std::initializer_list<double> used_gib) {
    GpuTracker tracker({});
    std::vector<Reading> readings;
    for (const double used : used_gib) {
        tracker.accept(report_of(used, 2), {}, {});
        readings.push_back(tracker.sample().readings["memory_unattributed_bytes"].scaled(1 / gibibyte));
    }
    return readings;
}

TEST(GpuTracker, W3_OnlyAGapThatLastsIsUnattributed) {
    EXPECT_THAT(unattributed_gib({2, 10, 2, 1}), ElementsAre(0.0, 0.0, 0.0, 0.0));
    EXPECT_THAT(unattributed_gib({12, 12, 12, 2}), ElementsAre(Reason::not_read, Reason::not_read, 10, 0.0));
}

TEST(GpuTracker, W3_TheBookkeepingOfManyProcessesIsNoHiddenOne) {
    const auto hides = [](int processes, double gap_mib) {
        gpu::ReadResult report{.time = start, .processes_unknown = Reason::none};
        for (int pid = 1; pid <= processes; ++pid) {
            report.processes.push_back(make_process(pid, "python", 0));
            report.processes.back().readings["memory_bytes"] = 500 * mebibyte;
        }
        report.readings["memory_used_bytes"] = ((500 * processes) + gap_mib) * mebibyte;
        GpuTracker tracker({});
        for (int reading = 0; reading < 3; ++reading) {
            tracker.accept(report, {}, {});
        }
        return has_unattributed_memory(tracker.sample());
    };
    EXPECT_TRUE(hides(1, 93));
    EXPECT_FALSE(hides(16, 93));
    EXPECT_TRUE(hides(16, 93 + 300));
}

TEST(GpuTracker, G2_UnknownProcessMemoryIsNotUnattributed) {
    GpuTracker tracker({});
    tracker.accept(report_of(10, Reason::unsupported), {}, {});
    EXPECT_EQ(tracker.sample().readings["memory_unattributed_bytes"], Reading(Reason::unsupported));
}

TEST(GpuTracker, G1_SlicesThatShareMemoryCountOnce) {
    GpuTracker tracker({});
    tracker.accept({.slices = {{0, "", "", 1, 0, 5, 20}, {1, "", "", 1, 1, 5, 20}, {2, "", "", 2, 0, 1, 10}}}, {}, {});
    EXPECT_EQ(tracker.sample().readings["slice_memory_used_bytes"], Reading(6));
    EXPECT_EQ(tracker.sample().readings["slice_memory_total_bytes"], Reading(30));
}

TEST(GpuTracker, D4_AFailureIsAGapWithAnEventAtEachEnd) {
    GpuTracker tracker({});
    tracker.accept(report_of(10, 10), {}, {});
    tracker.accept({.problem = Failure{"gone"}}, {}, {});
    tracker.accept({.problem = Failure{"gone"}}, {}, {});
    EXPECT_EQ(tracker.sample().readings["memory_used_bytes"], Reading(Reason::lost));
    EXPECT_THAT(tracker.sample().processes, IsEmpty());
    tracker.accept(report_of(10, 10), {}, {});
    EXPECT_THAT(tracker.take_events(), ElementsAre(testing::Field(&Event::kind, EventKind::lost),
                                                   testing::Field(&Event::kind, EventKind::recovered)));
}

TEST(GpuList, D1_GpusKeepTheirIndicesWhenTheDriverRenumbers) {
    GpuList list;
    const auto start_helper = [&](const std::vector<std::string>& uuids) {
        list.clear_slots();
        list.assign_slots(static_cast<int>(uuids.size()));
        std::vector<int> indices;
        for (int i = 0; i < std::ssize(uuids); ++i) {
            list.identify(i, {.uuid = uuids[static_cast<std::size_t>(i)]});
            indices.push_back(list.at_slot(i)->tracker.sample().device.index);
        }
        return indices;
    };
    EXPECT_THAT(start_helper({"a", "b", "c", "d"}), ElementsAre(0, 1, 2, 3));
    EXPECT_THAT(start_helper({"a", "c", "d"}), ElementsAre(0, 2, 3));
    EXPECT_FALSE(list.all()[1].slot);
    EXPECT_THAT(start_helper({"new", "d", "b", "a"}), ElementsAre(4, 3, 1, 0));
}

TEST(Schedule, DoesNotDriftAndSkipsWhatItMissed) {
    Schedule schedule(start, 1s);
    EXPECT_EQ(schedule.take_due(start + 30ms), start);
    EXPECT_EQ(schedule.take_due(start + 999ms), std::nullopt);
    EXPECT_EQ(schedule.take_due(start + 5400ms), start + 5s);
    EXPECT_EQ(schedule.next(), start + 6s);
}

TEST(BackOff, D4_DoublesUpToAMinute) {
    BackOff back_off;
    std::vector<int> attempts;
    for (int second = 0; second < 200; ++second) {
        if (const Instant time = start + std::chrono::seconds(second); back_off.allows(time)) {
            back_off.attempted(time);
            attempts.push_back(second);
        }
    }
    EXPECT_THAT(attempts, ElementsAre(0, 1, 3, 7, 15, 31, 63, 123, 183));
}

/// How many of a minute's ticks want energy, shares by process, and glances.
std::array<int, 3> dear_readings(double utilization) {
    GpuSample gpu = make_gpu(0);
    gpu.readings["utilization_percent"] = utilization;
    gpu.processes = {make_process(7, "x", 1)};
    gpu.processes[0].readings["utilization_percent"] = utilization;
    Cadence cadence;
    std::array<int, 3> counts{};
    for (int second = 0; second < 120; ++second) {
        const gpu::ReadPlan wanted =
            cadence.plan(start + std::chrono::seconds(second), gpu, {.continuous = true, .interval = 1s});
        counts[0] += second >= 60 && wanted.energy ? 1 : 0;
        counts[1] += second >= 60 && wanted.process_window >= 2s ? 1 : 0;
        counts[2] += second >= 60 && wanted.utilization_span > 0s ? 1 : 0;
    }
    return counts;
}

TEST(Cadence, SharesThatSpanTheStartOfALoadAreSoonReadAgain) {
    GpuSample gpu = make_gpu(0);
    gpu.processes = {make_process(7, "x", 1)};
    gpu.processes[0].readings["utilization_percent"] = 0;
    Cadence cadence;
    std::vector<int> read_at;
    for (int second = 0; second < 40; ++second) {
        gpu.readings["utilization_percent"] = second < 10 ? 0 : 100;
        const Instant tick = start + std::chrono::seconds(second);
        if (cadence.plan(tick, gpu, {.continuous = true, .interval = 1s}).process_window > 0s) {
            read_at.push_back(second);
        }
    }
    EXPECT_THAT(read_at, ElementsAre(0, 10, 15, 35));
}

TEST(Cadence, ReplaysAreReadWithAnEarlyReadingOfEnergy) {
    Cadence cadence;
    EXPECT_TRUE(cadence.plan(start, make_gpu(0), {}).replays);
    EXPECT_FALSE(cadence.plan(start + 5s, make_gpu(0), {}).replays);
    EXPECT_TRUE(cadence.plan(start + 6s, make_gpu(0), {.energy_since = start + 6s}).replays);
}

TEST(Cadence, ASteadyLoadIsReadLessThanAWaveringOne) {
    EXPECT_THAT(dear_readings(100), ElementsAre(1, 3, 0));
    EXPECT_THAT(dear_readings(40), ElementsAre(1, 12, 60));
}

TEST(Cadence, ARecordingFollowsTheSharesOfASharedGpuClosely) {
    GpuSample gpu = make_gpu(0);
    gpu.readings["utilization_percent"] = 100;
    for (const int pid : {1, 2}) {
        gpu.processes.emplace_back(make_process(pid, "python", 1)).readings["utilization_percent"] = 50;
    }
    const auto readings_in_a_minute = [&](bool recording) {
        Cadence cadence;
        int count = 0;
        for (Instant tick = start; tick < start + 1min; tick += 1s) {
            const Demand demand{.continuous = true, .recording = recording, .interval = 1s};
            count += cadence.plan(tick, gpu, demand).process_window > 0s ? 1 : 0;
        }
        return count;
    };
    EXPECT_EQ(readings_in_a_minute(false), 12);
    EXPECT_EQ(readings_in_a_minute(true), 30);
}

/// The ticks, in tenths of a second, at which PCIe traffic is checked on a GPU that is loaded from 12.4 to 16 s.
std::vector<int> pcie_checks(bool recording) {
    GpuSample gpu = make_gpu(0);
    Cadence cadence;
    std::vector<int> ticks;
    for (int tick = 0; tick < 300; tick += 2) {
        gpu.readings["utilization_percent"] = tick >= 124 && tick < 160 ? 40 : 0;
        if (cadence.plan(start + (tick * 100ms), gpu, {.continuous = true, .recording = recording, .interval = 200ms})
                .pcie_spot_check) {
            ticks.push_back(tick);
        }
    }
    return ticks;
}

TEST(Cadence, PcieTrafficIsCheckedMoreOftenUnderLoad) {
    EXPECT_THAT(pcie_checks(true), ElementsAre(0, 100, 124, 134, 144, 154, 164, 264));
    EXPECT_THAT(pcie_checks(false), ElementsAre(0, 100, 130, 160, 260));
}

} // namespace
} // namespace gpuscope::test
