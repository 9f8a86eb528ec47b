#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

void find_unbatched_requests(Case& at) {
    const Ledger& ledger = at.ledger();
    if (!at.polled().lead[Signal::requests].known() || ledger.judged() < threshold::least_seconds ||
        2 * ledger[Category::launches] < ledger.judged()) {
        return;
    }
    // It may batch already, and get too few requests to fill a batch.
    Finding& finding =
        at.raise("", warning, std::min(confidence_of(ledger.basis(Category::launches)), likely), at.setting.counted());
    finding.facts.number("burst_seconds", ledger.judged());
    finding.cost_seconds = ledger[Category::launches];
    finding.location = lines::line_of_samples(at.period.blame, {lines::Role::launch});
}

const Cause unbatched_requests("unbatched-requests", Cause::whole_run, find_unbatched_requests);

} // namespace
} // namespace gpuscope::causes
