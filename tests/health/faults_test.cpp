#include "health/faults.hpp"

#include "base/text.hpp"
#include "health/doctor.hpp"
#include "health/notices.hpp"
#include "health/pick.hpp"
#include "health/xid.hpp"
#include "present/wording/conclusions.hpp"
#include "support/composed.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;
using health::XidKind;

struct FaultCase {
    std::string_view id;
    Severity severity;
    std::string_view finding;
    std::function<void(GpuSample&)> spoil;
};

std::function<void(GpuSample&)> reading(GpuMetric metric, double value) {
    return [=](GpuSample& gpu) { gpu.readings[metric] = value; };
}

using Health = Composed;

TEST_F(Health, TheMonitorTheDoctorPickAndAReportAgreeOnEachFault) {
    using enum Severity;
    for (const FaultCase& each : std::vector<FaultCase>{
             {"ecc", critical, "gpu-error", reading("ecc_uncorrected_errors", 3)},
             {"bad-memory", critical, "gpu-error", [](GpuSample& gpu) { properties_of(gpu).remapping_failed = 1; }},
             {"bad-memory", warning, "gpu-error", [](GpuSample& gpu) { properties_of(gpu).repair_pending = 1; }},
             {"recovery", critical, "gpu-error", reading("recovery_action", 1)},
             {"recovery", critical, "gpu-error", reading("recovery_action", 2)},
             {"recovery", critical, "gpu-error", reading("recovery_action", 3)},
             {"recovery", critical, "gpu-error", reading("recovery_action", 5)},
             {"recovery", critical, "gpu-error", reading("recovery_action", 6)},
             {"sensors", warning, "gpu-error",
              [](GpuSample& gpu) {
                  gpu.readings["power_watts"] = gpu.readings["temperature_celsius"] = Reason::failed;
              }},
             {"throttled", warning, "throttled",
              [](GpuSample& gpu) {
                  add_slices(gpu, 2);
                  gpu.readings["clock_reasons_mask"] = 0x40;
              }},
             {"stuck-clock", warning, "stuck-clock",
              [](GpuSample& gpu) {
                  properties_of(gpu).max_sm_clock_mhz = 1980;
                  gpu.readings["sm_clock_mhz"] = 210;
                  gpu.readings["power_watts"] = 90;
                  gpu.readings["clock_reasons_mask"] = 0x04;
              }},
             {"fabric", critical, "gpu-error", reading("fabric_state", 1)},
             {"fabric", critical, "gpu-error", reading("fabric_state", 2)},
             {"unlicensed", critical, "gpu-error", reading("unlicensed", 1)},
             {"not-ready", critical, "gpu-error", reading("confidential_not_ready", 1)},
             {"throttled", warning, "throttled", reading("clock_reasons_mask", 0x20)},
             {"pcie-degraded", warning, "pcie-degraded", reading("pcie_generation", 4)},
             {"pcie-degraded", warning, "pcie-degraded", reading("pcie_width_lanes", 12)},
             {"stuck-clock", warning, "stuck-clock", [](GpuSample& gpu) {
                  properties_of(gpu).max_sm_clock_mhz = 1980;
                  gpu.readings["sm_clock_mhz"] = 513;
                  gpu.readings["clock_reasons_mask"] = 0.0;
              }}}) {
        SCOPED_TRACE(each.id);
        Sample last;
        diagnose(30s, 1, [&](Sample& sample, double) {
            each.spoil(sample.gpus[0]);
            last = sample;
        });
        ASSERT_THAT(found(), ElementsAre(each.finding));
        EXPECT_EQ(the(each.finding).severity, each.severity);
        const Notice shown = notices(last.gpus[0], last).at(0);
        EXPECT_EQ(std::pair(shown.id, shown.severity), std::pair(each.id, each.severity));
        EXPECT_THAT(wording::advice(the(each.finding)), HasSubstr(shown.remedy));
        EXPECT_THAT(
            examine_gpus({last, std::nullopt, {}}),
            Contains(AllOf(Field(&Check::detail, HasSubstr(shown.text)), Field(&Check::remedy, shown.remedy),
                           Field(&Check::outcome, each.severity == critical ? Outcome::failed : Outcome::warning))));
        EXPECT_THAT(pick_gpus(last, {1}).error().cause, HasSubstr(shown.brief));
    }
}

TEST_F(Health, ACounterThatIsStuckOnAnEmptyCardIsNoLoad) {
    const auto stick = [](GpuSample& gpu) {
        gpu.readings["utilization_percent"] = 100;
        gpu.readings["memory_utilization_percent"] = 0.0;
        gpu.readings["power_watts"] = 100;
        gpu.readings["pcie_generation"] = 1;
        drop_gpm(gpu);
    };
    Sample sample = make_sample(1);
    GpuSample& gpu = sample.gpus[0];
    stick(gpu);
    EXPECT_THAT(health::faults(gpu, sample), ElementsAre(Field(&Notice::id, "stuck-utilization")));
    EXPECT_TRUE(pick_gpus(sample, {1}).has_value());
    gpu.readings["memory_used_bytes"] = 0.5 * gibibyte; // a process in another container
    EXPECT_EQ(health::true_utilization(gpu), 100.0);

    compose(30s, 1, [&](Sample& each, double) {
        leave(each.gpus[0]);
        stick(each.gpus[0]);
    });
    recording->facts.subject = Subject::machine;
    EXPECT_EQ(diagnose().assessment.verdict, Verdict::idle);
    EXPECT_THAT(found(), ElementsAre("stuck-utilization"));
}

TEST(Faults, ALowClockIsNotStuckIfTheDriverSaysWhyOrOnlyADesktopRuns) {
    GpuSample gpu = make_gpu(0);
    properties_of(gpu).max_sm_clock_mhz = 1980;
    gpu.readings["sm_clock_mhz"] = 513;
    gpu.readings["utilization_percent"] = 96;
    gpu.readings["clock_reasons_mask"] = 0.0;
    EXPECT_TRUE(health::has_stuck_clock(gpu));
    gpu.processes = {{.pid = 8, .graphics = true}};
    EXPECT_FALSE(health::has_stuck_clock(gpu));
    gpu.processes.clear();
    gpu.readings["clock_reasons_mask"] = 4;
    gpu.readings["power_watts"] = gpu.readings["power_limit_watts"] = 70;
    EXPECT_FALSE(health::has_stuck_clock(gpu));
    gpu.readings["power_watts"] = Reason::implausible;
    EXPECT_TRUE(health::has_stuck_clock(gpu)) << "a broken sensor makes the driver cap the clock";
    gpu.readings["clock_reasons_mask"] = 1;
    EXPECT_FALSE(health::has_stuck_clock(gpu)) << "its program has just ended";
    gpu.processes = {{.pid = 8, .compute = true}};
    EXPECT_TRUE(health::has_stuck_clock(gpu));
}

TEST(Faults, ACounterCanBeStuckOnASmallCardOrInALogWithFewColumns) {
    GpuSample gpu;
    gpu.readings["utilization_percent"] = 100;
    gpu.readings["memory_used_bytes"] = 0.0;
    EXPECT_FALSE(health::has_stuck_utilization(gpu));
    gpu.readings["power_limit_watts"] = 70;
    gpu.readings["power_watts"] = 30;
    EXPECT_TRUE(health::has_stuck_utilization(gpu));
    gpu.readings["power_watts"] = 65;
    EXPECT_FALSE(health::has_stuck_utilization(gpu));
}

TEST(Faults, ADesktopCardThatSavesPowerIsWell) {
    Sample sample = make_sample(1);
    GpuSample& gpu = sample.gpus[0];
    gpu.processes = {{.pid = 8, .graphics = true}};
    gpu.readings["utilization_percent"] = 55;
    gpu.readings["pcie_generation"] = 1;
    gpu.readings["performance_state"] = 8;
    EXPECT_THAT(health::faults(gpu, sample), IsEmpty());
    gpu.readings["performance_state"] = 0.0;
    EXPECT_THAT(health::faults(gpu, sample), ElementsAre(Field(&Notice::id, "pcie-degraded")));

    gpu.readings["utilization_percent"] = 0.0;
    gpu.readings["clock_reasons_mask"] = 0x24;
    gpu.readings["temperature_celsius"] = 40;
    gpu.readings["power_watts"] = 8;
    EXPECT_THAT(health::faults(gpu, sample), IsEmpty());
    gpu.readings["temperature_celsius"] = 88;
    EXPECT_THAT(health::faults(gpu, sample), ElementsAre(Field(&Notice::id, "throttled")));
}

TEST(Faults, TrafficThatTheLinkCouldNotCarryClearsIt) {
    const Properties properties{.max_pcie_generation = 5, .max_pcie_width_lanes = 16};
    EXPECT_TRUE((health::LoadedLink{1, 16, &properties, 3e9}.is_degraded()));
    EXPECT_FALSE((health::LoadedLink{1, 16, &properties, 20e9}.is_degraded()));
}

TEST(Faults, AnXidIsAsSeriousAsNvidiasCatalogueSays) {
    Sample sample = make_sample(1);
    const auto with = [&](std::uint64_t code) {
        sample.events = {{start, 0, EventKind::xid, code}};
        return std::pair(health::faults(sample.gpus[0], sample).at(0).severity, pick_gpus(sample, {1}).has_value());
    };
    for (const std::uint64_t code : {45U, 63U, 92U, 93U, 106U, 107U, 121U, 137U}) {
        EXPECT_EQ(with(code), std::pair(Severity::info, true)) << code;
    }
    for (const std::uint64_t code : {11U, 13U, 25U, 31U, 32U, 43U, 69U, 94U}) {
        EXPECT_EQ(with(code), std::pair(Severity::warning, true)) << code;
    }
    for (const std::uint64_t code : {48U, 62U, 64U, 74U, 79U, 95U, 119U, 999U}) {
        EXPECT_EQ(with(code), std::pair(Severity::critical, false)) << code;
    }
    sample.events.push_back({start, 0, EventKind::xid, 45});
    EXPECT_EQ(health::faults(sample.gpus[0], sample).at(0).brief, "Xid 999") << "a harmless one does not hide it";
}

TEST(Faults, TheAlertsListTheSameXids) {
    const std::string alerts = read_value(SOURCE_FOLDER "/deploy/alerts.yml");
    const auto codes_after = [&](std::string_view lead) {
        std::string_view rest = std::string_view(alerts).substr(alerts.find(lead) + lead.size());
        return split(take_until(rest, '"'), '|');
    };
    const std::vector<std::string_view> not_critical = codes_after("{xid!~\"");
    const std::vector<std::string_view> warned_of = codes_after("{xid=~\"");
    for (std::uint64_t code = 1; code < 1000; ++code) {
        const XidKind kind = health::xid_kind(code);
        EXPECT_EQ(std::ranges::count(not_critical, std::to_string(code)), kind == XidKind::hardware ? 0 : 1) << code;
        EXPECT_EQ(std::ranges::count(warned_of, std::to_string(code)), kind == XidKind::restart ? 1 : 0) << code;
    }
}

} // namespace
} // namespace gpuscope::test
