#include "compare/comparison_caveats.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"

namespace gpuscope {
namespace {

/// A run did far less GPU work than the other below this share of it. Tuning seldom gains more, and clocks never do.
constexpr double least_share_of_work = 0.5;
/// Less busy time than this, or than a few readings cover, is too coarsely measured to be compared.
constexpr double least_busy_seconds = 0.5;
constexpr double least_busy_readings = 3;
/// Below this share of the busy time, SM activity is mostly rounding: one block is under 1% of a large chip.
constexpr double least_sm_share = 0.02;
/// A sentence names no more steps than this.
constexpr std::size_t most_named = 4;

using Caveats = std::vector<Caveat>;

std::array<std::pair<const char*, const ComparedRun*>, 2> sides(const Comparison& comparison) {
    return {{{"AFTER", &comparison.after}, {"BEFORE", &comparison.before}}};
}

std::string listed(std::vector<std::string> items) {
    const std::size_t more = items.size() - std::min(items.size(), most_named);
    items.resize(items.size() - more);
    return join(items, ", ") + (more > 0 ? formatted(" and {} more", more) : "");
}

void check_endings(Caveats& caveats, const Comparison& comparison) {
    for (const auto& [side, run] : sides(comparison)) {
        if (!run->info.complete && run->info.team) {
            caveats.push_back({.id = "incomplete",
                               .text = formatted("{} lacks a whole recording of some task, so its true length is "
                                                 "unknown. Its report says which.",
                                                 side)});
        } else if (!run->info.complete) {
            caveats.push_back(
                {.id = "incomplete",
                 .text = formatted("{} is still being recorded, or its recorder was cut off, so its true length is "
                                   "unknown.",
                                   side)});
        } else if (const std::string shortfall = run->shortfall(); !shortfall.empty()) {
            caveats.push_back(
                {.id = "failed", .text = formatted("{} {}, so it may not have done all its work.", side, shortfall)});
        }
    }
}

/// That one side of a part did far less GPU work than the other.
struct WorkGap {
    std::string figures;
    bool explained = false; ///< The other side used the GPU wastefully, and this one does not.
};

std::optional<WorkGap> work_gap(const Cost& less, const Cost& more, Duration interval) {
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
    return WorkGap{formatted("{} for {} against {}", by_sm ? "SMs active" : "busy",
                             duration_text(from_seconds(little.value())), duration_text(from_seconds(much.value()))),
                   wasteful && is_healthy(less.assessment.verdict)};
}

/// The readings cannot tell skipped work from work done better, so the texts name both.
void check_work(Caveats& caveats, const Comparison& comparison, bool after_did_less) {
    const Duration interval = std::max(comparison.before.info.interval, comparison.after.info.interval);
    const auto gap_in = [&](const ComparedPart& part) {
        if (!part.before || !part.after) {
            return std::optional<WorkGap>();
        }
        return after_did_less ? work_gap(*part.after, *part.before, interval)
                              : work_gap(*part.before, *part.after, interval);
    };
    const std::optional<WorkGap> whole = gap_in(comparison.whole);
    Caveat caveat{.id = after_did_less ? "less-gpu-work" : "more-gpu-work"};
    std::vector<std::string> named;
    bool explained = !whole || whole->explained;
    for (const ComparedPart& step : comparison.steps) {
        if (const auto gap = gap_in(step)) {
            caveat.steps.push_back(step.name);
            named.push_back(whole ? formatted("'{}'", step.name) : formatted("'{}' ({})", step.name, gap->figures));
            explained = explained && gap->explained;
        }
    }
    if (!whole && named.empty()) {
        return;
    }
    const char* const less = after_did_less ? "AFTER" : "BEFORE";
    const char* const more = after_did_less ? "BEFORE" : "AFTER";
    const std::string where = whole ? formatted(" ({}){}", whole->figures, named.empty() ? "" : ", also in ") : " in ";
    caveat.severity = explained ? Severity::info : Severity::warning;
    caveat.text =
        explained
            ? formatted("{} needed far less GPU time than {}{}{}. That is to be expected, as {} used the GPU poorly "
                        "and {} does not.",
                        less, more, where, listed(named), more, less)
            : formatted("{} did far less GPU work than {}{}{}. A bigger batch, fused kernels or lower precision can "
                        "do that, but so does skipped work: check that both gave the same results.",
                        less, more, where, listed(named));
    caveat.whole_run = whole.has_value();
    caveats.push_back(std::move(caveat));
}

/// One caveat for all the steps that `describe` has words for.
void check_steps(Caveats& caveats, const Comparison& comparison, std::string_view id, std::string_view lead,
                 const auto& describe) {
    Caveat caveat{.id = id, .whole_run = false};
    std::vector<std::string> named;
    for (const ComparedPart& step : comparison.steps) {
        if (const std::optional<std::string> remark = describe(step)) {
            caveat.steps.push_back(step.name);
            named.push_back(formatted("'{}'{}", step.name, *remark));
        }
    }
    if (!named.empty()) {
        caveat.text = formatted("{}: {}.", lead, listed(named));
        caveats.push_back(std::move(caveat));
    }
}

void check_steps(Caveats& caveats, const Comparison& comparison) {
    using Remark = std::optional<std::string>;
    check_steps(caveats, comparison, "missing-steps", "AFTER lacks steps that BEFORE has",
                [](const ComparedPart& step) { return step.after ? Remark() : ""; });
    check_steps(caveats, comparison, "extra-steps", "AFTER has steps that BEFORE lacks",
                [](const ComparedPart& step) { return step.before ? Remark() : ""; });
    check_steps(caveats, comparison, "step-counts", "Steps ran a different number of times",
                [](const ComparedPart& step) {
                    return step.before && step.after && step.before->count != step.after->count
                               ? formatted(" ({} → {})", step.before->count, step.after->count)
                               : Remark();
                });
}

/// "2 × NVIDIA H200", the same in whatever order they come.
std::string models_text(const std::vector<Device>& gpus) {
    std::map<std::string, int> counts;
    for (const Device& gpu : gpus) {
        ++counts[gpu.name.empty() ? "unnamed GPU" : gpu.name];
    }
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [name, count] : counts) {
        parts.push_back(formatted("{} × {}", count, name));
    }
    return parts.empty() ? "no GPU" : join(parts, " and ");
}

void check_machine(Caveats& caveats, const ComparedRun& before, const ComparedRun& after) {
    // What a log leaves unsaid is no difference.
    const auto differ = [&](std::string_view id, std::string_view what, const std::string& was, const std::string& is) {
        if (!was.empty() && !is.empty() && was != is) {
            caveats.push_back({.id = id, .text = formatted("The {} differ: BEFORE had {}, AFTER {}.", what, was, is)});
        }
    };
    const auto named = [](const ComparedRun& run) { return std::ranges::count(run.gpus, "", &Device::name) == 0; };
    const auto processor = [](const ComparedRun& run) {
        const auto found = run.info.machine.find("processor");
        return found == run.info.machine.end() ? std::string() : found->second;
    };
    if (before.gpus.size() != after.gpus.size() || (named(before) && named(after))) {
        differ("other-gpus", "GPUs in use", models_text(before.gpus), models_text(after.gpus));
    }
    differ("other-cpu", "processors", processor(before), processor(after));
    differ("other-driver", "drivers", before.info.driver.version, after.info.driver.version);
}

/// `--blocking-sync` is a cure that people try, and `--nvtx` costs next to nothing. Tracing is neither.
void check_injection(Caveats& caveats, const Comparison& comparison) {
    for (const auto& [side, run] : sides(comparison)) {
        if (comparison.before.traced != comparison.after.traced && !run->traced &&
            contains(run->info.injected, "--trace")) {
            caveats.push_back({.id = "other-injection",
                               .text = formatted("Nothing of {} was traced, in spite of `--trace`, so it lacks the "
                                                 "findings that only a trace shows. See the notes in its report.",
                                                 side)});
            return;
        }
        if (run->traced_in_windows && comparison.before.traced && comparison.after.traced &&
            comparison.before.traced_in_windows != comparison.after.traced_in_windows) {
            caveats.push_back(
                {.id = "other-injection",
                 .text = formatted("An older gpuscope traced {0} in short windows. That could lose kernels, "
                                   "and can slow a job less than tracing all of them. Record {0} again.",
                                   side)});
            return;
        }
    }
    const RecordingInfo& before = comparison.before.info;
    const RecordingInfo& after = comparison.after.info;
    if (before.injected == after.injected) {
        return;
    }
    const auto tracing = [](const RecordingInfo& info) {
        return std::pair(contains(info.injected, "--trace"), contains(info.injected, "--trace=full"));
    };
    const auto options = [](const RecordingInfo& info) {
        return info.injected.empty() ? "nothing loaded into the job" : formatted("`{}`", info.injected);
    };
    const bool matters = tracing(before) != tracing(after);
    caveats.push_back(
        {.id = "other-injection",
         .severity = matters ? Severity::warning : Severity::info,
         .text = formatted("BEFORE was recorded with {}, and AFTER with {}.{}", options(before), options(after),
                           matters ? " Tracing slows a job that launches many kernels: record both alike." : "")});
}

void check_circumstances(Caveats& caveats, const Comparison& comparison) {
    for (const auto& [side, run] : sides(comparison)) {
        if (run->shared) {
            caveats.push_back(
                {.id = "contention",
                 .text = formatted("{} shared a GPU with a stranger's load, which is in its time and energy.", side)});
        }
    }
    const RecordingInfo& before = comparison.before.info;
    const RecordingInfo& after = comparison.after.info;
    if (before.has_job() && after.has_job() && before.command != after.command) {
        caveats.push_back(
            {.id = "other-command", .text = "The commands differ: make sure that they do the same work."});
    }
    std::vector<std::string> watched;
    for (const auto& [side, run] : sides(comparison)) {
        if (run->info.subject != Subject::command) {
            watched.insert(watched.begin(), side);
        }
    }
    if (!watched.empty()) {
        caveats.push_back({.id = "not-a-run",
                           .severity = Severity::info,
                           .text = formatted("{} did not come from `gpuscope run`, so the time is how long the "
                                             "readings went on, which need not be how long a job took.",
                                             join(watched, " and "))});
    }
}

} // namespace

std::vector<Caveat> find_caveats(const Comparison& comparison) {
    Caveats caveats;
    check_endings(caveats, comparison);
    check_work(caveats, comparison, true);
    check_work(caveats, comparison, false);
    check_steps(caveats, comparison);
    check_machine(caveats, comparison.before, comparison.after);
    check_circumstances(caveats, comparison);
    check_injection(caveats, comparison);
    std::ranges::stable_sort(caveats, std::greater(), &Caveat::severity);
    return caveats;
}

} // namespace gpuscope
