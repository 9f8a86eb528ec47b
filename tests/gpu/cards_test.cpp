#include "support/cards.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "gpu/amd/metrics_table.hpp"
#include "gpu/drm/usage.hpp"
#include "model/clock_reasons.hpp"

namespace gpuscope::test {
namespace {

constexpr Instant boot_day(24h);
constexpr double mib = 0x1p20;

TEST(MetricsTable, GivesTheLinkAndTheLimitsOfARadeon) {
    const auto table = amd::parse_metrics_table(
        metrics_table(1, 3, 120, {{74, 8}, {76, 160}, {112, 1}, {114, 0}, {116, 0x10}, {118, 0}}));
    EXPECT_EQ(table.link_width_lanes, 8.0);
    EXPECT_EQ(table.link_gigatransfers, 16.0);
    EXPECT_EQ(table.clock_reasons, static_cast<double>(power_cap_bit | software_thermal_bit));
    EXPECT_FALSE(table.is_of_apu);
}

TEST(MetricsTable, AFieldThatTheFirmwareLeftUnsetIsUnknown) {
    const auto table = amd::parse_metrics_table(metrics_table(1, 3, 120, {}));
    EXPECT_EQ(table.clock_reasons, Reason::unsupported);
    EXPECT_EQ(table.link_width_lanes, Reason::unsupported);
}

TEST(MetricsTable, AnUnknownLayoutOrAWrongSizeGivesNothing) {
    const std::string whole = metrics_table(1, 3, 120, {{74, 8}});
    ASSERT_TRUE(amd::parse_metrics_table(whole).link_width_lanes.known());
    for (const std::string& bytes : {metrics_table(1, 42, 120, {{74, 8}}), metrics_table(1, 3, 128, {{74, 8}}),
                                     whole.substr(0, 100), whole.substr(0, 3), std::string()}) {
        const auto table = amd::parse_metrics_table(bytes);
        EXPECT_EQ(table.link_width_lanes, Reason::unsupported);
        EXPECT_EQ(amd::clock_reasons_between(table, table), Reason::unsupported);
    }
}

TEST(MetricsTable, AnMi300IsHeldOnlyWhileItsCountersGrow) {
    const auto table = [](unsigned power, unsigned heat) {
        return amd::parse_metrics_table(
            metrics_table(1, 7, 2208, {{24, 0}, {26, 3}, {28, 0}, {30, 0}, {48, power}, {50, 0}, {60, heat}, {62, 0}}));
    };
    EXPECT_EQ(table(0, 0).energy_joules, 3.0);
    EXPECT_EQ(amd::clock_reasons_between({}, table(5, 7)), Reason::not_read);
    EXPECT_EQ(amd::clock_reasons_between(table(5, 7), table(5, 7)), 0.0);
    EXPECT_EQ(amd::clock_reasons_between(table(5, 7), table(6, 7)), static_cast<double>(power_cap_bit));
    EXPECT_EQ(amd::clock_reasons_between(table(5, 7), table(5, 8)), static_cast<double>(software_thermal_bit));
}

class Fdinfo : public testing::Test {
protected:
    std::vector<Process> read(Duration time) {
        return usage.read(clients.find(boot_day + time, false).nodes, boot_day + time);
    }
    std::vector<int> pids(Duration time, bool is_unexplained = false) {
        return transformed(clients.find(boot_day + time, is_unexplained).nodes, std::mem_fn(&drm::OpenNode::pid));
    }

    Sandbox sandbox;
    FakeCard card = add_radeon(sandbox, 0, "0000:03:00.0");
    drm::Clients clients{sandbox.root(), {"/dev/dri/", "/dev/kfd"}};
    drm::Usage usage{sandbox.root(), drm_cards(sandbox.root()).at(0), false, {}};
};

TEST_F(Fdinfo, UtilisationIsTheBusiestEngineOverItsCapacity) {
    const auto busy = [&](int gfx_ms, int video_ms) {
        card.open(100, 7,
                  formatted("drm-engine-gfx:\t{}000000 ns\ndrm-engine-video:\t{}000000 ns\n"
                            "drm-engine-capacity-video:\t2\n",
                            gfx_ms, video_ms));
    };
    busy(100, 100);
    EXPECT_EQ(read(0s).at(0).readings["utilization_percent"], Reason::not_read);
    busy(700, 1100);
    EXPECT_NEAR(read(2s).at(0).readings["utilization_percent"].value(), 30, 0.01);
    busy(690, 2100);
    const Process process = read(3s).at(0);
    EXPECT_NEAR(process.readings["utilization_percent"].value(), 50, 0.01);
    EXPECT_EQ(process.type(), "G");
}

TEST_F(Fdinfo, XeCountsInCycles) {
    card.open(100, 7, "drm-cycles-ccs:\t100\ndrm-total-cycles-ccs:\t1000\ndrm-resident-vram0:\t3 MiB\n");
    read(0s);
    card.open(100, 7, "drm-cycles-ccs:\t900\ndrm-total-cycles-ccs:\t2000\ndrm-resident-vram0:\t3 MiB\n");
    const Process process = read(5s).at(0);
    EXPECT_NEAR(process.readings["utilization_percent"].value(), 80, 0.01);
    EXPECT_EQ(process.readings["memory_bytes"], 3 * mib);
    EXPECT_EQ(process.type(), "C");
}

TEST_F(Fdinfo, MemoryCountsOnceAcrossAliasesDescriptorsAndWorkers) {
    const std::string memory = "drm-memory-vram:\t102400 KiB\ndrm-memory-gtt: \t4096 KiB\n"
                               "drm-total-vram:\t200 MiB\ndrm-resident-vram:\t100 MiB\n";
    card.open(100, 7, memory);
    card.open(100, 7, memory, 11);
    card.open(100, 8, "drm-memory-vram:\t1048576\n", 12);
    card.open(101, 7, memory);
    const std::vector<Process> processes = read(0s);
    ASSERT_EQ(processes.size(), 1U);
    EXPECT_EQ(processes[0].pid, 100);
    EXPECT_EQ(processes[0].readings["memory_bytes"], 101 * mib);
}

TEST_F(Fdinfo, OpeningACardIsNotUsingIt) {
    card.open(100, 7, "drm-memory-vram:\t2060 KiB\ndrm-engine-dma:\t500 ns\n");
    add_radeon(sandbox, 1, "0000:04:00.0").open(101, 8, "drm-memory-vram:\t900 MiB\n");
    EXPECT_THAT(read(0s), IsEmpty());
}

TEST_F(Fdinfo, OldProcessesAreNotSearchedAtEveryTickButYoungOnesAre) {
    sandbox.add_process({.pid = 64, .holds_gpu = false});
    EXPECT_THAT(pids(0s), IsEmpty());
    sandbox.add_process({.pid = 96, .holds_gpu = false});
    EXPECT_THAT(pids(1s), IsEmpty());
    card.open(64, 1, "");
    card.open(96, 2, "");
    EXPECT_THAT(pids(2s), ElementsAre(96));
    EXPECT_THAT(pids(59s), ElementsAre(96));
    EXPECT_THAT(pids(60s), ElementsAre(64, 96));
    sandbox.remove("/proc/96");
    EXPECT_THAT(pids(66s), ElementsAre(64));
}

TEST_F(Fdinfo, WorkOfNoKnownProcessHasAllOfThemSearched) {
    sandbox.add_process({.pid = 64, .holds_gpu = false});
    EXPECT_THAT(pids(0s), IsEmpty());
    card.open(64, 1, "");
    EXPECT_THAT(pids(1s, true), IsEmpty());
    EXPECT_THAT(pids(5s), ElementsAre(64));
}

} // namespace
} // namespace gpuscope::test
