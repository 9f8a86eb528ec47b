#include "base/text.hpp"
#include "base/units.hpp"
#include "diagnosis/report.hpp"
#include "inputs/tasks/team.hpp"
#include "store/reader.hpp"
#include "support/recordings.hpp"

namespace gpuscope::test {
namespace {

class Reports : public Stored {
protected:
    Report report() { return make_report(*stored()).value(); }
    GpuReadings& gpu_at(Duration time) { return tick(time).gpus[0].readings; }
};

TEST_F(Reports, MeansWeighTimeAndLeaveOutGapsAndUnknowns) {
    gpu_at(1s)["utilization_percent"] = 10;
    gpu_at(4s)["utilization_percent"] = 50;
    gpu_at(5s)["utilization_percent"] = Reason::failed;
    gpu_at(500s)["utilization_percent"] = 90;
    const Statistics result = report().usage.gpus[0].metrics["utilization_percent"];
    EXPECT_EQ(result.mean, (10 + (3 * 50) + 90) / 5);
    EXPECT_EQ(result.min, 10);
    EXPECT_EQ(result.max, 90);
}

TEST_F(Reports, AStepDoesNotGetItsNeighboursPeak) {
    gpu_at(1s)["memory_used_bytes"] = gibibyte;
    gpu_at(2s)["memory_used_bytes"] = 9 * gibibyte;
    tick(3s).gpus[0].memory_spike = {start + 2500ms, 20 * gibibyte};
    add_step("small", 0s, 1800ms);
    add_step("large", 1800ms, 2900ms);
    add_step("instant", 2900ms, 2900ms);
    const Report result = report();
    const auto peak = [&](std::size_t step) {
        return result.steps.at(step).usage.gpus[0].metrics["memory_used_bytes"].max;
    };
    EXPECT_EQ(peak(0), gibibyte);
    EXPECT_EQ(peak(1), 20 * gibibyte);
    EXPECT_EQ(peak(2), 9 * gibibyte);
}

TEST_F(Reports, TheCounterGivesTheEnergyAndPowerSharesItOut) {
    first.gpus[0].readings["energy_counter_joules"] = 5000;
    gpu_at(1ms)["power_watts"] = 0;
    gpu_at(1s)["power_watts"] = 100;
    gpu_at(2s)["power_watts"] = 300;
    samples.back().gpus[0].readings["energy_counter_joules"] = 5800;
    add_step("low", 0s, 1s);
    add_step("high", 1s, 2s);
    const Report result = report();
    EXPECT_NEAR(result.usage.energy_joules.value(), 800, 0.01);
    EXPECT_NEAR(result.steps[0].usage.energy_joules.value(), 200, 0.2);
    EXPECT_NEAR(result.steps[1].usage.energy_joules.value(), 600, 0.2);
    EXPECT_FALSE(result.usage.gpus[0].energy_estimated);
}

TEST_F(Reports, D7_ACounterThatGoesBackwardsIsReplacedByPower) {
    first.gpus[0].readings["power_watts"] = 100;
    gpu_at(1s)["energy_counter_joules"] = 5000;
    gpu_at(2s)["energy_counter_joules"] = 3;
    const GpuUsage usage = report().usage.gpus[0];
    EXPECT_EQ(usage.energy_joules, 200);
    EXPECT_TRUE(usage.energy_estimated);
}

TEST_F(Reports, TheTimeBetweenTwoRecordingsHasNoEnergy) {
    std::vector<std::pair<std::string, std::unique_ptr<Recording>>> parts;
    first.gpus[0].readings["power_watts"] = 100;
    for (const double counter : {1000, 90000}) {
        samples.clear();
        first.anchor = info.start = {start, info.start.unix_time + 1h};
        gpu_at(1s)["energy_counter_joules"] = counter;
        gpu_at(2s)["energy_counter_joules"] = counter + 100;
        file += "x";
        parts.emplace_back("part", stored());
    }
    const Report result = make_report(*tasks::joined(std::move(parts)).value()).value();
    EXPECT_EQ(result.usage.energy_joules, 400);
    EXPECT_THAT(result.info.notes, ElementsAre(HasSubstr("gaps between")));
}

TEST_F(Reports, WithoutPowerOrCounterEnergyIsUnknown) {
    first.gpus[0].readings.fill(Reason::unsupported);
    gpu_at(1s)["utilization_percent"] = 5;
    EXPECT_FALSE(report().usage.energy_joules.known());
}

TEST_F(Reports, RanksAreMergedByNameAndRepeatsSummed) {
    tick(10s);
    for (const auto& [writer, lag] : {std::pair("0", 0s), {"1", 1s}}) {
        add_step("epoch", lag, lag + 2s, writer);
        add_step("epoch", lag + 5s, lag + 7s, writer);
    }
    const auto recording = stored();
    const StepReport step = make_report(*recording).value().steps.at(0);
    EXPECT_EQ(step.count, 2);
    EXPECT_EQ(step.writers, 2);
    EXPECT_EQ(step.duration, 6s);
    EXPECT_EQ(make_report(*recording).value().unmarked, 4s);
    const Instant begin = recording->info().start.instant;
    EXPECT_EQ(make_report(*recording, begin + 4s, begin + 6s).value().steps.at(0).duration, 1s);
}

TEST_F(Reports, T4_EndlessNamesAndProcessesStayBounded) {
    for (int i = 0; i < 2500; ++i) {
        tick((i + 1) * 1s).gpus[0].processes = {make_process(100 + i, "short", i == 3 ? 50 : 1)};
        add_step(formatted("batch {}", i), i * 1s, (i + 1) * 1s);
    }
    const Report result = report();
    ASSERT_EQ(result.steps.size(), most_step_names + 1);
    EXPECT_EQ(result.steps.back().duration, 1500s);
    EXPECT_THAT(result.info.notes, ElementsAre(HasSubstr("summed as one")));
    ASSERT_EQ(result.processes.size(), most_reported_processes);
    EXPECT_EQ(result.processes[0].pid, 103);
}

TEST_F(Reports, EnergyCoversReadingsThatCameLateButNoLongSilence) {
    for (const Duration time : {1s, 2s, 6s, 7s, 500s}) {
        gpu_at(time)["power_watts"] = 300;
    }
    add_step("late", 3s, 5s);
    const Report result = report();
    EXPECT_EQ(result.usage.energy_joules, 300.0 * (7 + 1));
    EXPECT_EQ(result.steps.at(0).usage.energy_joules, 600.0);
}

TEST_F(Reports, EnergyCoversSingleReadingsWithoutPower) {
    for (int second = 1; second <= 100; ++second) {
        gpu_at(second * 1s)["power_watts"] = second % 3 == 2 || second > 60 ? Reason::failed : Reading(300);
    }
    EXPECT_EQ(report().usage.energy_joules, 300.0 * (60 + 30));
}

TEST_F(Reports, EnergyCoversThePausesBetweenRegularBurstsOfReadings) {
    for (int reading = 0; reading < 15; ++reading) {
        gpu_at((reading / 5 * 1min) + ((reading % 5 + 1) * 1s))["power_watts"] = 300;
    }
    EXPECT_EQ(report().usage.energy_joules, 300.0 * 125);
}

TEST_F(Reports, ACounterThatJumpsForwardIsNotBelieved) {
    first.gpus[0].readings["power_watts"] = 400;
    gpu_at(1s)["energy_counter_joules"] = 5000;
    gpu_at(2s)["energy_counter_joules"] = 1e9;
    gpu_at(3s)["energy_counter_joules"] = 1e9 + 400;
    EXPECT_EQ(report().usage.energy_joules, 1200);
}

TEST_F(Reports, EnergyCoversReadingsThatGoOnAtASlowerRhythm) {
    for (const Duration time : {1s, 2s, 62s, 122s, 182s}) {
        gpu_at(time)["power_watts"] = 300;
    }
    EXPECT_EQ(report().usage.energy_joules, 300.0 * 182);
}

TEST_F(Reports, GraceHoppersCounterIsOfItsWholeModule) {
    first.gpus[0].device.name = "NVIDIA GH200 480GB";
    first.gpus[0].readings["power_watts"] = 400;
    gpu_at(1ms)["energy_counter_joules"] = 5000;
    for (int second = 1; second <= 8; ++second) {
        gpu_at(second * 1s)["energy_counter_joules"] = 5000 + (620 * second);
    }
    const GpuUsage usage = report().usage.gpus[0];
    EXPECT_NEAR(usage.energy_joules.value(), 3200, 1);
    EXPECT_NEAR(usage.module_energy_joules.value(), 4960, 1);
}

} // namespace
} // namespace gpuscope::test
