#include "compare/comparison.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

#include "knowledge/rule.hpp"

namespace gpuscope {
namespace {

/// A run did far less GPU work than the other below this share of it. Tuning seldom gains more, and clocks never do.
constexpr double least_share_of_work = 0.5;
/// Less busy time than this, or than a few readings cover, is too coarsely measured to be compared.
constexpr double least_busy_seconds = 0.5;
constexpr double least_busy_readings = 3;
/// Below this share of the busy time, SM activity is mostly rounding: one block is under 1% of a large chip.
constexpr double least_sm_share = 0.02;

using Caveats = std::vector<Caveat>;
using enum Caveat::Kind;

constexpr std::array sides{Side::after, Side::before};

/// Whether a cause that makes kernels slow was found only in the other run than `side`.
bool has_cured_kernels(const ComparedPart& part, Side side) {
    return std::ranges::any_of(part.findings, [&](const FindingChange& each) {
        const auto& [own, other] =
            side == Side::after ? std::tie(each.after, each.before) : std::tie(each.before, each.after);
        return own.empty() && std::ranges::any_of(other, [](const Finding& cause) {
                   return cause.rule != nullptr && cause.rule->is_of_kernels();
               });
    });
}

std::optional<WorkGap> work_gap(const Cost& less, const Cost& more, Duration interval, bool is_cured) {
    const auto fills_chip = [](const Cost& cost) {
        return cost.sm_active_seconds.value() >= least_sm_share * cost.gpu_busy_seconds.value_or(0) &&
               cost.sm_active_seconds.value() > 0;
    };
    const bool by_sm =
        less.sm_active_seconds.known() && more.sm_active_seconds.known() && (fills_chip(less) || fills_chip(more));
    const Reading little = by_sm ? less.sm_active_seconds : less.gpu_busy_seconds;
    const Reading much = by_sm ? more.sm_active_seconds : more.gpu_busy_seconds;
    if (!little.known() || !much.known() || little.value() >= least_share_of_work * much.value() ||
        more.gpu_busy_seconds.value_or(much.value()) <
            std::max(least_busy_seconds, least_busy_readings * to_seconds(interval))) {
        return std::nullopt;
    }
    // Copies make a GPU busy, but are no SM activity.
    const Verdict was = more.assessment.verdict;
    const bool wasteful = was == Verdict::underfilled || was == Verdict::launch || (was == Verdict::transfer && !by_sm);
    return WorkGap{by_sm, little.value(), much.value(), is_cured || (wasteful && is_healthy(less.assessment.verdict))};
}

/// Whether `side` did far less GPU work than the other, in the whole run or in some steps.
void check_work(Caveats& caveats, const Comparison& comparison, Side side) {
    const Duration interval = std::max(comparison.before.info.interval, comparison.after.info.interval);
    const auto gap_in = [&](const ComparedPart& part) {
        if (!part.before || !part.after) {
            return std::optional<WorkGap>();
        }
        Cost later = *part.after;
        if (comparison.by_iteration) { // As if it had done as many as BEFORE.
            const std::optional<Iteration>& earlier = part.before->assessment.iteration;
            if (!earlier || !later.assessment.iteration) {
                return std::optional<WorkGap>();
            }
            const double scale = earlier->count / std::max(later.assessment.iteration->count, 1.0);
            later.gpu_busy_seconds = later.gpu_busy_seconds.scaled(scale);
            later.sm_active_seconds = later.sm_active_seconds.scaled(scale);
        }
        const bool is_cured = has_cured_kernels(part, side);
        return side == Side::after ? work_gap(later, *part.before, interval, is_cured)
                                   : work_gap(*part.before, later, interval, is_cured);
    };
    std::optional<WorkGap> first = gap_in(comparison.whole);
    Caveat caveat{.kind = gpu_work, .side = side, .whole_run = first.has_value()};
    bool explained = !first || first->explained;
    for (const ComparedPart& step : comparison.steps) {
        if (const auto gap = gap_in(step)) {
            caveat.steps.push_back(step.name);
            first = first.value_or(*gap);
            explained = explained && gap->explained;
        }
    }
    if (first) {
        caveat.work = *first;
        caveat.severity = explained ? Severity::info : Severity::warning;
        caveats.push_back(std::move(caveat));
    }
}

void check_steps(Caveats& caveats, const Comparison& comparison) {
    const auto check = [&](Caveat::Kind kind, const auto& applies) {
        Caveat caveat{.kind = kind, .whole_run = false};
        for (const ComparedPart& step : comparison.steps) {
            if (applies(step)) {
                caveat.steps.push_back(step.name);
            }
        }
        if (!caveat.steps.empty()) {
            caveats.push_back(std::move(caveat));
        }
    };
    check(missing_steps, [](const ComparedPart& step) { return !step.after; });
    check(extra_steps, [](const ComparedPart& step) { return !step.before; });
    check(step_counts, [](const ComparedPart& step) {
        return step.before && step.after && step.before->count != step.after->count;
    });
}

/// What a log does not say is no difference.
void check_machine(Caveats& caveats, const ComparedRun& before, const ComparedRun& after) {
    const auto models = [](const ComparedRun& run) {
        std::multiset<std::string> names;
        std::ranges::transform(run.gpus, std::inserter(names, names.end()), &Device::name);
        return names;
    };
    const auto differ = [](const std::string& was, const std::string& is) {
        return !was.empty() && !is.empty() && was != is;
    };
    if (before.gpus.size() != after.gpus.size() ||
        (!models(before).contains("") && !models(after).contains("") && models(before) != models(after))) {
        caveats.push_back({other_gpus});
    }
    if (differ(before.processor(), after.processor())) {
        caveats.push_back({other_cpu});
    }
    if (differ(before.info.driver.version, after.info.driver.version)) {
        caveats.push_back({other_driver});
    }
}

void check_circumstances(Caveats& caveats, const Comparison& comparison) {
    for (const Side side : sides) {
        if (comparison.run(side).shared) {
            caveats.push_back({contention, side});
        }
    }
    const RecordingInfo& before = comparison.before.info;
    const RecordingInfo& after = comparison.after.info;
    if (before.has_job() && after.has_job() && !before.is_imported() && !after.is_imported() &&
        before.command != after.command) {
        caveats.push_back({other_command});
    }
    if ((before.subject != Subject::command || after.subject != Subject::command) && !comparison.has_profile()) {
        caveats.push_back({not_a_run, before.subject != Subject::command ? Side::before : Side::after, Severity::info});
    }
}

/// `--blocking-sync` is a cure that people try, and `--nvtx` costs next to nothing, so only tracing is a warning.
void check_injection(Caveats& caveats, const Comparison& comparison) {
    const ComparedRun& before = comparison.before;
    const ComparedRun& after = comparison.after;
    if (comparison.whole.before->assessment.vendor != Vendor::nvidia &&
        comparison.whole.after->assessment.vendor != Vendor::nvidia) {
        return; // Nothing was loaded into either job.
    }
    for (const Side side : sides) {
        const ComparedRun& run = comparison.run(side);
        if (before.traced != after.traced && !run.traced && contains(run.info.injected, "--trace")) {
            caveats.push_back({trace_failed, side});
            return;
        }
        if (run.traced_in_windows && before.traced && after.traced &&
            before.traced_in_windows != after.traced_in_windows) {
            caveats.push_back({traced_in_windows, side});
            return;
        }
    }
    const auto tracing = [](const ComparedRun& run) {
        return std::pair(contains(run.info.injected, "--trace"), contains(run.info.injected, "--trace=full"));
    };
    if (before.info.injected != after.info.injected) {
        caveats.push_back({.kind = other_injection,
                           .severity = tracing(before) != tracing(after) ? Severity::warning : Severity::info});
    }
}

} // namespace

std::string_view Caveat::id() const {
    constexpr auto ids = std::to_array<std::string_view>(
        {"incomplete", "failed", "less-gpu-work", "missing-steps", "extra-steps", "step-counts", "iteration-counts",
         "other-gpus", "other-cpu", "other-driver", "contention", "other-command", "not-a-run", "other-injection",
         "other-injection", "other-injection"});
    return kind == gpu_work && side == Side::before ? "more-gpu-work" : ids.at(static_cast<std::size_t>(kind));
}

std::vector<Caveat> find_caveats(const Comparison& comparison) {
    Caveats caveats;
    for (const Side side : sides) {
        if (const ComparedRun& run = comparison.run(side); run.fell_short()) {
            caveats.push_back({run.info.complete ? failed : incomplete, side});
        }
    }
    for (const Side side : sides) {
        check_work(caveats, comparison, side);
    }
    check_steps(caveats, comparison);
    if (comparison.by_iteration) {
        caveats.push_back({.kind = iteration_counts, .severity = Severity::info});
    }
    check_machine(caveats, comparison.before, comparison.after);
    check_circumstances(caveats, comparison);
    check_injection(caveats, comparison);
    std::ranges::stable_sort(caveats, std::greater(), &Caveat::severity);
    return caveats;
}

} // namespace gpuscope
