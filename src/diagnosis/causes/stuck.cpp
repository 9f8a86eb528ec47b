#include "diagnosis/causes/rule.hpp"
#include "health/faults.hpp"

namespace gpuscope::findings {

void stuck_clock(const Case& at, Findings& found) {
    for (const std::size_t card : at.setting.counted()) {
        const Load& load = at.evidence.gpu(card);
        const double loaded_seconds = load.seconds_known(Signal::stuck_clock);
        const double share = load.level(Signal::stuck_clock);
        if (share < threshold::often_slowed || share * loaded_seconds < threshold::lasting_seconds) {
            continue;
        }
        const double clock = load.level(Signal::clock);
        found.push_back(at.complete(
            {.id = "stuck-clock",
             .severity = Severity::warning,
             .confidence = Confidence::confirmed,
             .title = "The GPU's clock is stuck at a low speed",
             .evidence =
                 formatted("For {} of its time under load, {} ran at a fraction of its clock, and neither heat nor "
                           "its power limit explains that. The clock averaged {} of its highest.",
                           phrase::percent(share), at.name(card), phrase::percent(clock)),
             .advice = std::string(health::stuck_clock_remedy),
             .figures = {{"clock_percent", 100 * clock}},
             .cost_seconds = loaded_seconds * std::max(1 - clock, 0.0)},
            {card}));
    }
}

void stuck_utilization(const Case& at, Findings& found) {
    for (const std::size_t card : at.setting.counted()) {
        const double seconds = at.evidence.trace(card).stuck_seconds;
        if (seconds < threshold::lasting_seconds) {
            continue;
        }
        found.push_back(at.complete(
            {.id = "stuck-utilization",
             .severity = Severity::info,
             .confidence = Confidence::likely,
             .title = "The GPU's utilisation counter is stuck",
             .evidence = formatted("For {}, {} read 100% with no process, no memory in use and low power. The verdict "
                                   "counts that time as idle. The tables show what the counter said.",
                                   phrase::seconds(seconds), at.name(card)),
             .advice = std::string(health::stuck_utilization_remedy),
             .figures = {{"stuck_seconds", seconds}}},
            {card}));
    }
}

} // namespace gpuscope::findings
