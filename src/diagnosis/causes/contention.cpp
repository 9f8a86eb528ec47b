#include "diagnosis/causes/rule.hpp"

namespace gpuscope::findings {

void contention(const Case& at, Findings& found) {
    for (const std::size_t card : at.setting.counted()) {
        const Load& load = at.evidence.gpu(card);
        const std::optional<Process>& stranger = at.setting.cards[card].busiest_stranger;
        const double share = load.level(Signal::strangers);
        const double company_seconds = at.evidence.trace(card).stranger_seconds;
        if (!stranger || company_seconds < threshold::lasting_seconds) {
            continue;
        }
        const std::string who =
            phrase::process(stranger->pid, stranger->identity.get()) +
            (stranger->identity && !stranger->identity->user.empty() ? " of user " + stranger->identity->user : "");
        if (share >= threshold::stranger_load) {
            const bool wants_it = load.level(Signal::busy) >= threshold::wants_gpu;
            found.push_back(at.complete(
                {.id = "contention",
                 .severity = Severity::warning,
                 .confidence = wants_it ? Confidence::confirmed : Confidence::likely,
                 .title = "Another program uses the job's GPU",
                 .evidence = formatted("Others had {} for {} of the time, and the job for {}. The busiest was {}.",
                                       at.name(card), phrase::percent(share), phrase::percent(load.own_share()), who),
                 .figures = {{"others_utilization_percent", 100 * share}, {"pid", static_cast<double>(stranger->pid)}},
                 .cost_seconds = wants_it ? Reading(share * load.seconds) : Reason::not_recorded},
                {card}, Topic::own_gpu));
        } else if (2 * load.seconds_known(Signal::strangers) < load.seconds_known(Signal::busy)) {
            found.push_back(at.complete(
                {.id = "contention",
                 .title = "Another program is on the job's GPU",
                 .evidence =
                     formatted("For {}, {} also had {}. The driver does not say how much of the load was whose.",
                               phrase::seconds(company_seconds), at.name(card), who),
                 .figures = {{"pid", static_cast<double>(stranger->pid)}}},
                {card}, Topic::own_gpu));
        }
    }
}

} // namespace gpuscope::findings
