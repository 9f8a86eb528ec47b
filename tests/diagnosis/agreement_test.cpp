// Whatever the evidence, the verdict, the budget and the gain tell one story.

#include <random>
#include <set>

#include "diagnosis/verdict.hpp"
#include "present/wording/conclusions.hpp"
#include "support/traced.hpp"

namespace gpuscope::test {
namespace {

/// What a reader may conclude from each verdict. It does not use the diagnosis's own table.
std::optional<Use> wait_named_by(Verdict verdict) {
    switch (verdict) {
    case Verdict::transfer:
    case Verdict::communication:
        return Use::copying;
    case Verdict::launch:
    case Verdict::host_cpu:
        return Use::cpu_wait;
    case Verdict::host_io:
        return Use::storage_wait;
    case Verdict::host_wait:
    case Verdict::peer_wait:
        return Use::nothing;
    default:
        return std::nullopt;
    }
}

void expect_agreement(const Assessment& assessment, double seconds) {
    const Ledger& ledger = assessment.ledger;
    const double known = ledger.judged() - ledger[Category::gap];
    EXPECT_NEAR(ledger.total(), seconds, 1e-6);
    for (const CategoryInfo& each : categories) {
        EXPECT_GE(ledger[each.category], 0) << each.id;
    }
    if (assessment.verdict >= Verdict::idle) {
        EXPECT_EQ(wording::gain(assessment), "");
        EXPECT_LE(ledger[Use::working], assessment.verdict == Verdict::idle ? ledger.total() / 2 : seconds + 1e-6);
        return;
    }
    EXPECT_GT(ledger[assessment.category], 0);
    EXPECT_LE(assessment.confidence, confidence_of(ledger.basis(assessment.category)));
    const double gain = assessment.gain_seconds().value();
    if (const std::optional<Use> wait = wait_named_by(assessment.verdict)) {
        EXPECT_EQ(gain, ledger[*wait]) << "the gain is the time of the wait that the verdict names";
        EXPECT_GE(gain, 0.2 * known - 1e-6);
        EXPECT_LT(ledger[Use::working], 0.7 * known + 1e-6);
    } else {
        EXPECT_GE(ledger[Use::working] + ledger[Category::other_program], known / 2 - 1e-6);
        EXPECT_LE(gain, 0.3 * known + 1e-6) << "a GPU that is the limit has no large wait";
    }
    for (const Use wait : {Use::copying, Use::cpu_wait, Use::storage_wait, Use::nothing}) {
        EXPECT_LE(ledger[wait], gain);
    }
    if (const Reading speedup = ledger.greatest_speedup(); speedup.known()) {
        EXPECT_NEAR(speedup.value() * (ledger.judged() - gain), ledger.judged(), 1e-6);
    }
}

class Dice {
public:
    explicit Dice(unsigned seed) : engine_(seed) {}

    double between(double least, double most) { return std::uniform_real_distribution(least, most)(engine_); }
    bool chance(double share) { return between(0, 1) < share; }
    /// Often nothing or all, as real readings are.
    double up_to(double most) { return chance(0.35) ? 0 : chance(0.25) ? most : between(0, most); }

private:
    std::mt19937 engine_;
};

void behave_at_random(Sample& sample, unsigned seed) {
    Dice dice(seed);
    for (GpuSample& gpu : sample.gpus) {
        run_kernels(gpu, dice.up_to(100), dice.between(0, 1));
        use_cpu(sample, gpu.device.index, dice.up_to(100)).readings["driver_percent"] =
            dice.chance(0.5) ? Reading(dice.up_to(100)) : Reading();
        gpu.readings["pcie_rx_bytes_per_second"] = dice.up_to(1) * dice.up_to(40 * gibibyte);
        gpu.readings["pcie_tx_bytes_per_second"] = dice.up_to(1) * dice.up_to(10 * gibibyte);
        gpu.readings["nvlink_tx_bytes_per_second"] = dice.chance(0.1) ? 50 * gibibyte : 0;
        gpu.readings["encoder_percent"] = dice.chance(0.1) ? dice.up_to(100) : 0;
        if (dice.chance(0.1)) {
            add_stranger(gpu, dice.up_to(100));
        }
        if (dice.chance(0.3)) {
            drop_gpm(gpu);
        }
        gpu.status = dice.chance(0.03) ? GpuStatus::stale : GpuStatus::ok;
    }
    add_worker(sample, 300, "loader", dice.up_to(1) * dice.up_to(100));
    sample.job.readings["blocked_threads"] = dice.chance(0.2) ? dice.up_to(3) : 0;
    sample.job.readings["cpu_wait_percent"] = dice.chance(0.1) ? dice.up_to(100) : 0;
    sample.job.readings["prompt_percent"] = dice.chance(0.1) ? 100 : 0;
    sample.job.readings["allowed_cpus"] = dice.chance(0.1) ? 1 : 96;
}

void trace_at_random(TracedRecording& traced, int gpus, double seconds, Dice& dice) {
    for (int rank = 0; rank < gpus; ++rank) {
        traced.on_rank(rank);
        for (const bool in_step : {true, false}) {
            traced.during(in_step ? 0s : 4s, from_seconds(in_step ? 4 : seconds),
                          in_step ? std::vector<std::string>{"first"} : std::vector<std::string>());
            double left = in_step ? 4 : seconds - 4;
            const auto some = [&] {
                const double part = dice.up_to(left);
                left -= part;
                return part;
            };
            traced.launch("kernel", dice.chance(0.5) ? 1e6 : 100, std::max(some(), 1e-3), dice.between(1, 200));
            const double copied = some();
            traced.add(TraceKind::copy, dice.chance(0.5) ? "in_pageable" : "in_pinned", {10, copied, gibibyte});
            traced.spend({{"copies_in", copied},
                          {"collectives", some()},
                          {"setup", some()},
                          {"copies_out", some()},
                          {"untraced", some() / 2},
                          {"gaps", left}});
        }
    }
}

using Agreement = Composed;

TEST_F(Agreement, HoldsForAnyMixOfPolledAndTracedEvidence) {
    std::set<Verdict> seen;
    for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Dice dice(seed);
        const int gpus = dice.chance(0.6) ? 1 : 3;
        const double seconds = std::round(dice.between(5, 14));
        const double change_at = dice.between(0, 2 * seconds);
        compose(from_seconds(seconds), gpus,
                [=](Sample& sample, double at) { behave_at_random(sample, (2 * seed) + (at > change_at ? 1 : 0)); });
        if (dice.chance(0.5)) {
            recording->add_step("first", 0s, 4s);
        }
        if (dice.chance(0.5)) {
            TracedRecording traced(*recording);
            trace_at_random(traced, gpus, seconds, dice);
            report = make_report(traced).value();
        } else {
            recording->facts.subject = dice.chance(0.2) ? Subject::machine : Subject::command;
            report = make_report(*recording).value();
        }
        seen.insert(verdict());
        expect_agreement(assessment(), seconds);
        for (const GpuDiagnosis& gpu : report.diagnosis.gpus) {
            expect_agreement(gpu.assessment, seconds);
        }
        for (const Phase& phase : report.diagnosis.phases) {
            expect_agreement(phase.assessment, to_seconds(phase.to - phase.from));
        }
        for (const StepReport& step : report.steps) {
            expect_agreement(step.diagnosis.assessment, to_seconds(step.duration));
        }
    }
    EXPECT_GE(seen.size(), 11) << "the evidence was too tame to test much";
}

TEST(AgreementOfLedgers, HoldsForAnyLedger) {
    for (unsigned seed = 0; seed < 5000 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Dice dice(seed);
        Ledger ledger;
        for (const CategoryInfo& each : categories) {
            ledger.add(each.category, dice.chance(0.15) ? dice.between(0, 20) : 0,
                       static_cast<Basis>(dice.between(0, 3)));
        }
        expect_agreement(judge(ledger, dice.between(0, 50)), ledger.total());
    }
}

TEST(AgreementOfLedgers, ARunThatIsTooShortOrTooMixedSaysSo) {
    const auto of = [](std::initializer_list<std::pair<Category, double>> entries) {
        Ledger ledger;
        for (const auto& [category, seconds] : entries) {
            ledger.add(category, seconds, Basis::measured);
        }
        return judge(ledger, 50);
    };
    using enum Category;
    EXPECT_EQ(of({{kernels, 0.5}}).form, "too-short");
    EXPECT_EQ(of({{kernels, 3}, {upload, 1.8}, {host_code, 1.8}, {storage, 1.7}, {sleep, 1.7}}).form, "mixed");
    const Assessment close = of({{kernels, 2}, {host_code, 4}, {storage, 3.5}});
    EXPECT_EQ(close.verdict, Verdict::host_cpu);
    EXPECT_EQ(close.rival, storage);
    EXPECT_EQ(close.confidence, Confidence::possible);
    EXPECT_EQ(of({{kernels, 2}, {host_code, 7}, {storage, 1}}).confidence, Confidence::confirmed);
    EXPECT_EQ(of({{kernels, 2}, {startup, 9}}).confidence, Confidence::possible);
}

} // namespace
} // namespace gpuscope::test
