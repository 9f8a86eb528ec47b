// Applies the tables of knowledge/.

#include "base/text.hpp"
#include "diagnosis/causes/cause.hpp"
#include "diagnosis/rules/match.hpp"
#include "diagnosis/rules/rule_facts.hpp"

namespace gpuscope::causes {
namespace {

/// Where the GPU is the limit, a wait must be this large. Warm-up and the error of the readings reach a tenth.
constexpr double least_wait_beside_work = 0.15;

void apply_rules(Case& at, const GpuAccount& account, const Load& load, const Cards& cards) {
    const Ledger& ledger = account.ledger;
    const double judged = ledger.judged();
    if (cards.empty() || judged <= 0 || 2 * ledger[Use::unknown] > judged) {
        return;
    }
    const Verdict verdict = at.assessment.verdict;
    const TraceFigures* const kernels =
        account.is_traced() && at.trace() != nullptr ? &account.traced->figures : nullptr;
    Facts job = rules::job_facts(at.setting, at.period, cards, ledger, load, kernels);
    rules::Parts parts(at.period.blame, ledger, verdict, kernels);
    if (job.has("traced") && at.run != nullptr) { // Reading all the source for each of a thousand steps would be slow.
        rules::describe_matrices(parts.source, job);
    }
    const std::ptrdiff_t earlier = std::ssize(at.found); // Those are of other GPUs.
    for (const knowledge::Rule& rule : knowledge::rules()) {
        const double least = is_healthy(verdict) && !rule.is_of_kernels() ? least_wait_beside_work * judged : 0;
        auto match =
            rules::apply(rule, parts, job, judged, std::max(least, at.setting.least(threshold::least_traced_seconds)));
        if (!match) {
            continue;
        }
        // Another row of the same cause has found more of it.
        if (const auto same = std::find_if(at.found.begin() + earlier, at.found.end(),
                                           [&](const Finding& each) { return each.rule->id == rule.id; });
            same != at.found.end()) {
            same->cost_seconds = same->cost_seconds.value() + match->cost_seconds;
            same->lines.insert(same->lines.end(), match->lines.begin(), match->lines.end());
            continue;
        }
        const bool may_be_profiler =
            !rule.is_of_kernels() && at.setting.profiler_may_explain(ledger, match->cost_seconds);
        const Confidence confidence = match->basis == Basis::inferred || may_be_profiler ? possible
                                      : rule.is_certain                                  ? confirmed
                                                                                         : likely;
        Finding& finding = at.raise("", warning, confidence, cards);
        for (const Facts* const facts : {&std::as_const(job), &std::as_const(match->facts)}) {
            for (const auto& [name, value] : facts->entries()) {
                if (const std::string field = formatted("{}}}", name);
                    contains(rule.evidence, field) || contains(rule.fix, field)) {
                    finding.facts.set(name, value);
                }
            }
        }
        finding.rule = &rule;
        finding.cost_seconds = match->cost_seconds;
        finding.location = std::move(match->location);
        finding.inside = std::move(match->inside);
        finding.lines = std::move(match->lines);
    }
}

void find_listed(Case& at) {
    if (at.assessment.verdict >= Verdict::idle && at.assessment.form != "mixed") {
        return;
    }
    if (at.setting.info.has_job()) {
        apply_rules(at, at.account.job, at.polled().lead, at.setting.counted());
        return;
    }
    for (const std::size_t card : at.setting.counted()) {
        apply_rules(at, at.account.gpus[card], at.polled().gpu(card), {card});
    }
}

const Cause listed("", Cause::any_period, find_listed);

} // namespace
} // namespace gpuscope::causes
