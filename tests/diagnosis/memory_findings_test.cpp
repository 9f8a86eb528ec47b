#include <algorithm>
#include <cmath>

#include "support/composed.hpp"

namespace gpuscope::test {
namespace {

using namespace testing;

using MemoryFindings = Composed;

TEST_F(MemoryFindings, ManagedMemoryExplainsTheDoubling) {
    const Diagnosis& diagnosis = diagnose(30s, 1, [](Sample& sample, double) {
        hold_memory(sample.gpus[0], 16.5, 16);
        sample.gpus[0].processes[0].readings["managed_mapped_bytes"] = 16 * gibibyte;
    });
    ASSERT_THAT(found(), ElementsAre("memory-unattributed"));
    EXPECT_EQ(diagnosis.findings[0].severity, Severity::info);
    EXPECT_EQ(diagnosis.findings[0].form, "managed");
    EXPECT_THAT(pids_of(diagnosis.findings[0], "mappers"), ElementsAre(100));
    const MemorySplit& split = *diagnosis.gpus[0].fullest;
    EXPECT_EQ(split.holders.at(0).bytes.value() + split.unattributed_bytes.value() + split.reserved_bytes.value() +
                  split.free_bytes.value(),
              80 * gibibyte);
}

TEST_F(MemoryFindings, AGapWithoutMappingsHasOtherCausesAndIsNoLeak) {
    diagnose(30s, 1, [](Sample& sample, double) {
        hold_memory(sample.gpus[0], 2, 10);
        sample.gpus[0].processes[0].readings["managed_mapped_bytes"] = 2 * mebibyte; // as every context has
    });
    EXPECT_EQ(the("memory-unattributed").severity, Severity::warning);
    EXPECT_EQ(the("memory-unattributed").form, "unknown");
    EXPECT_FALSE(the("memory-unattributed").facts.has("may_be_managed"));
}

TEST_F(MemoryFindings, AStepsPeakIsNotThatOfAReadingJustAfterIt) {
    compose(20s, 1, [](Sample& sample, double seconds) { hold_memory(sample.gpus[0], seconds < 10 ? 1 : 30); });
    recording->add_step("small", 0s, 9900ms);
    diagnose();
    const MemoryUse& memory = step_named(report, "small").diagnosis.memory.at(0);
    EXPECT_EQ(memory.peak_bytes, Reading(gibibyte));
    EXPECT_EQ(memory.headroom_bytes, Reading(78.5 * gibibyte));
}

TEST_F(MemoryFindings, AProcessThatIsNotVisibleStillAccountsForItsMemory) {
    diagnose(30s, 1, [](Sample& sample, double) {
        sample.gpus[0].processes[0].identity = nullptr;
        sample.gpus[0].processes[0].owner = Owner::presumed_job;
    });
    EXPECT_EQ(verdict(), Verdict::gpu_compute);
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(MemoryFindings, AFullCardWithManagedMemoryAndTrafficBothWaysPages) {
    const auto with = [&](double managed_gib, double out_gib) {
        diagnose(30s, 1, [=](Sample& sample, double) {
            GpuSample& gpu = sample.gpus[0];
            hold_memory(gpu, 79 - managed_gib, managed_gib);
            gpu.processes[0].readings["managed_mapped_bytes"] = 1.5 * managed_gib * gibibyte;
            gpu.readings["pcie_rx_bytes_per_second"] = 5 * gibibyte;
            gpu.readings["pcie_tx_bytes_per_second"] = out_gib * gibibyte;
        });
        return the("memory-near-full").form;
    };
    EXPECT_EQ(with(0, 4), "full");
    EXPECT_EQ(with(78, 0.3), "full");
    EXPECT_EQ(with(78, 4), "paging");
    EXPECT_EQ(verdict(), Verdict::transfer);
    EXPECT_EQ(assessment().category, Category::paging);
    EXPECT_THAT(found(), Not(Contains("pageable-copies")));
}

TEST_F(MemoryFindings, APoolIsNeitherGrowthNorANearlyFullCard) {
    const auto taken_at_once_by = [&](const char* frameworks) {
        return diagnose(60s, 1, [=](Sample& sample, double seconds) {
            run_kernels(sample.gpus[0], seconds > 5 ? 100 : 0);
            hold_memory(sample.gpus[0], seconds < 3 ? 0.5 : 78 + (seconds > 6 ? 0.5 : 0));
            load_frameworks(sample, frameworks);
        });
    };
    EXPECT_THAT(taken_at_once_by("tensorflow cuda").findings, IsEmpty());
    EXPECT_TRUE(report.diagnosis.gpus[0].pool_bytes.known());
    EXPECT_THAT(taken_at_once_by("").findings, IsEmpty());
    EXPECT_THAT(ids_of(taken_at_once_by("pytorch cuda").findings), ElementsAre("memory-near-full"));
    recording->facts.subject = Subject::process;
    EXPECT_THAT(ids_of(diagnose(start + 40s).findings), ElementsAre("memory-near-full"));
}

TEST_F(MemoryFindings, AnUnknownProgramThatLeavesNothingFreeHasNoPool) {
    diagnose(60s, 1, [](Sample& sample, double seconds) {
        run_kernels(sample.gpus[0], seconds > 5 ? 100 : 0);
        hold_memory(sample.gpus[0], seconds < 3 ? 0.5 : 79.49);
        load_frameworks(sample, "");
    });
    EXPECT_THAT(found(), ElementsAre("memory-near-full"));
}

TEST_F(MemoryFindings, AStrangerBesideAPoolCanFillTheCard) {
    diagnose(60s, 1, [](Sample& sample, double seconds) {
        hold_memory(sample.gpus[0], 60);
        load_frameworks(sample, "jax cuda");
        if (seconds > 30) {
            add_stranger(sample.gpus[0], 0.0, 18);
        }
    });
    EXPECT_THAT(found(), ElementsAre("memory-near-full"));
    EXPECT_EQ(fact_of<std::shared_ptr<const MemorySplit>>(the("memory-near-full"), "holders")->holders.at(1).pid, 900);
}

TEST_F(MemoryFindings, NearlyFullIsUnderFivePercent) {
    const auto reaching = [&](double gib) {
        diagnose(60s, 1, [=](Sample& sample, double seconds) { hold_memory(sample.gpus[0], seconds < 30 ? 10 : gib); });
        return found();
    };
    EXPECT_THAT(reaching(75.4), IsEmpty());
    EXPECT_THAT(reaching(75.6), ElementsAre("memory-near-full"));
}

TEST_F(MemoryFindings, GrowthIsARisingFloor) {
    const auto holding = [&](double (*gib)(double)) {
        diagnose(1h, 1, [=](Sample& sample, double seconds) { hold_memory(sample.gpus[0], gib(seconds)); });
        return found();
    };
    EXPECT_THAT(holding([](double seconds) { return 10 + std::fmod(seconds, 30); }), IsEmpty()); // a sawtooth
    EXPECT_THAT(holding([](double seconds) { return 10 + std::min(seconds / 20, 40.0); }),
                IsEmpty()); // a cache that fills
    EXPECT_THAT(holding([](double seconds) { return 10 + (10 * std::floor(seconds / 721)); }),
                IsEmpty()); // five stages
    EXPECT_THAT(holding([](double seconds) { return 10 + std::max((seconds - 1500) / 100, 0.0); }),
                ElementsAre("memory-growth"));
    EXPECT_THAT(holding([](double seconds) { return 10 + std::fmod(seconds, 30) + (seconds / 360); }),
                ElementsAre("memory-growth"));
    EXPECT_NEAR(figure(the("memory-growth"), "growth_bytes_per_second").value() * 3600 / gibibyte, 10, 1);
    EXPECT_NEAR(figure(the("memory-growth"), "until_full_seconds").value(), 30.5 * 360, 1200);
}

TEST_F(MemoryFindings, AStrangersGrowthIsNotTheJobs) {
    diagnose(10min, 1, [](Sample& sample, double seconds) { add_stranger(sample.gpus[0], 0.0, seconds / 20); });
    EXPECT_THAT(found(), IsEmpty());
}

TEST_F(MemoryFindings, EachStepHasItsTemporaryMemoryAndHeadroom) {
    compose(40s, 1, [](Sample& sample, double seconds) {
        hold_memory(sample.gpus[0], seconds <= 10 ? seconds : seconds <= 20 ? 30 : seconds < 40 ? 14 : 0);
        if (seconds == 25) {
            sample.gpus[0].memory_spike = {sample.time - 500ms, 20 * gibibyte};
        }
    });
    recording->add_step("load", 0s, 10s);
    recording->add_step("sort", 10s, 20s);
    recording->add_step("reduce", 20s, 40s);
    diagnose();
    const auto memory = [&](const char* step) { return step_named(report, step).diagnosis.memory.at(0); };
    EXPECT_EQ(memory("load").temporary_bytes, Reading(0.0));
    EXPECT_EQ(memory("sort").temporary_bytes, Reading(16 * gibibyte));
    EXPECT_EQ(memory("sort").headroom_bytes, Reading(49.5 * gibibyte));
    EXPECT_EQ(memory("reduce").temporary_bytes, Reading(6 * gibibyte));
}

TEST_F(MemoryFindings, AnyTwoOfUsedFreeAndTotalShowAFullCard) {
    for (const GpuMetric missing :
         std::vector<GpuMetric>{"memory_total_bytes", "memory_used_bytes", "memory_free_bytes"}) {
        diagnose(30s, 1, [=](Sample& sample, double seconds) {
            hold_memory(sample.gpus[0], std::min(seconds * 4, 79.0));
            sample.gpus[0].readings["memory_unattributed_bytes"] = sample.gpus[0].readings[missing] =
                Reason::not_recorded;
        });
        EXPECT_THAT(found(), Contains("memory-near-full")) << missing.info().name;
    }
}

TEST_F(MemoryFindings, FreeMemoryAloneShowsAFullCard) {
    const auto with_free = [&](double mib) {
        diagnose(30s, 1, [=](Sample& sample, double seconds) {
            GpuReadings& readings = sample.gpus[0].readings;
            readings["memory_used_bytes"] = readings["memory_total_bytes"] = Reason::not_recorded;
            readings["memory_free_bytes"] = seconds < 20 ? gibibyte : mib * mebibyte;
        });
        return found();
    };
    EXPECT_THAT(with_free(500), IsEmpty());
    ASSERT_THAT(with_free(11), ElementsAre("memory-near-full"));
    EXPECT_EQ(report.diagnosis.gpus[0].memory.headroom_bytes, Reading(11 * mebibyte));
    EXPECT_FALSE(report.diagnosis.gpus[0].memory.peak_bytes.known());
}

TEST_F(MemoryFindings, UnderMigOnlyTheJobsOwnSliceCanBeFull) {
    const auto with_full_slice = [&](std::size_t full) {
        diagnose(30s, 1, [=](Sample& sample, double seconds) {
            GpuSample& gpu = sample.gpus[0];
            add_slices(gpu, 2);
            gpu.processes[0].slice = 1;
            gpu.slices[full].memory_used_bytes = std::min(seconds, 9.75) * gibibyte;
        });
        return found();
    };
    EXPECT_THAT(with_full_slice(0), IsEmpty());
    ASSERT_THAT(with_full_slice(1), ElementsAre("memory-near-full"));
    EXPECT_EQ(report.diagnosis.gpus[0].memory.headroom_bytes, Reading(0.25 * gibibyte));
    recording->facts.exit_code = 1;
    diagnose();
    EXPECT_EQ(the("job-died").form, "full-gpu");
}

TEST_F(MemoryFindings, TheDriversReserveIsNotRoomThatAPoolHasLeft) {
    diagnose(30s, 1, [](Sample& sample, double seconds) {
        GpuReadings& readings = sample.gpus[0].readings;
        run_kernels(sample.gpus[0], seconds > 5 ? 100 : 0);
        hold_memory(sample.gpus[0], seconds < 3 ? 0.5 : 77.9);
        readings["memory_reserved_bytes"] = 2 * gibibyte;
        readings["memory_free_bytes"] = (78 * gibibyte) - readings["memory_used_bytes"].value();
    });
    EXPECT_THAT(found(), ElementsAre("memory-near-full"));
}

} // namespace
} // namespace gpuscope::test
