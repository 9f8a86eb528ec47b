#include "diagnosis/causes/death_by_memory_use.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope::causes {
namespace {

/// PyTorch gives its cache back when an allocation fails, and not when it exits.
Result<bool> ends_with_emptied_cache(Recording& recording) {
    constexpr Duration same_moment = 20ms;
    Instant freed;
    Instant allocated;
    Instant worked;
    const auto see = [&](const TraceSum& sum) {
        if (sum.kind == TraceKind::kernel) {
            worked = std::max(worked, sum.to);
        } else if (sum.kind == TraceKind::setup && is_one_of(sum.name, "allocation free")) {
            Instant& last = sum.name == "free" ? freed : allocated;
            last = std::max(last, sum.to);
        }
    };
    return recording.read_trace(TraceVisitor(see)).map([&] {
        return worked != Instant() && std::min(freed, allocated) >= worked - same_moment;
    });
}

/// The fix of the growth is the fix of the death, so that takes the facts which choose it.
void add_growth(const Finding& growth, Finding& death) {
    for (const auto& [name, value] : growth.facts.entries()) {
        if (!death.facts.has(name) && !is_one_of(name, "headroom_bytes until_full_seconds")) {
            death.facts.set(name, value);
        }
    }
    death.facts.flag("was_growing")
        .flag("of_leak", growth.form == "leak")
        .flag("of_inputs", growth.form == "inputs")
        .flag("of_cache", growth.form == "cache");
    if (death.form == "full-gpu" && death.confidence == Confidence::possible) {
        death.confidence = Confidence::likely;
    }
}

} // namespace

Result<void> explain_death_by_memory_use(Recording& recording, Report& report) {
    std::vector<Finding>& findings = report.diagnosis.findings;
    const auto death = std::ranges::find(findings, "job-died", &Finding::id);
    if (death == findings.end()) {
        return {};
    }
    if (death->form == "failed" && report.trace && death->frameworks.has(Framework::pytorch)) {
        const Result<bool> emptied = ends_with_emptied_cache(recording);
        RETURN_IF_FAILED(emptied);
        if (*emptied) {
            death->form = "emptied-cache";
            death->confidence = Confidence::possible;
        }
    }
    const bool on_gpu = is_one_of(death->form, "full-gpu failed-allocation");
    const auto growth = std::ranges::find_if(findings, [&](const Finding& each) {
        return each.id == "memory-growth" && each.severity > Severity::info &&
               (on_gpu ? std::ranges::find_first_of(each.gpus, death->gpus) != each.gpus.end()
                       : death->form == "host-memory" && each.form == "host");
    });
    if (growth != findings.end() && !death->facts.has("exceeds_gpu")) {
        add_growth(*growth, *death);
    }
    for (StepReport& step : report.steps) {
        std::ranges::replace_if(
            step.diagnosis.findings, [](const Finding& copy) { return copy.id == "job-died"; }, *death);
    }
    // That the GPU was nearly full is no news beside this, and its fix is a guess.
    std::erase_if(findings,
                  [&](const Finding& each) { return on_gpu && each.id == "memory-near-full" && each.form == "full"; });
    return {};
}

} // namespace gpuscope::causes
