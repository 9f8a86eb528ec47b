#include <cmath>

#include "diagnosis/causes/rule.hpp"

namespace gpuscope::findings {

void repeated_setup(const Case& at, Findings& found) {
    for (const std::size_t card : at.setting.counted()) {
        const Trace& trace = at.evidence.trace(card);
        if (!at.setting.info.has_job() || trace.arrivals < threshold::least_setups) {
            continue;
        }
        const double life = trace.process_seconds / trace.arrivals;
        const double outside = at.evidence.gpu(card).budget.total() - at.evidence.gpu(card).budget[Use::working];
        // Ranks that start together are not repeats: their lives overlap.
        if (life > threshold::short_life_seconds || trace.process_seconds > 2 * at.evidence.gpu(card).budget.total()) {
            continue;
        }
        found.push_back(at.complete(
            {.id = "repeated-setup",
             .severity = Severity::warning,
             .confidence = Confidence::likely,
             .title = "CUDA is started over and over",
             .evidence =
                 formatted("At least {:.0f} processes came to {}, each for {} on average. Each makes its own context "
                           "and loads its kernels again; the GPU stood still for {}.",
                           trace.arrivals, at.name(card), phrase::seconds(life), phrase::seconds(outside)),
             .figures = {{"process_count", std::round(trace.arrivals)}, {"mean_life_seconds", life}},
             .cost_seconds = outside},
            {card}, Topic::one_process));
    }
}

} // namespace gpuscope::findings
