#include <algorithm>

#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

void find_contention(Case& at) {
    for (const std::size_t card : at.setting.counted()) {
        const Load& load = at.polled().gpu(card);
        const std::optional<Process>& stranger = at.setting.cards[card].busiest_stranger;
        const double company_seconds = at.polled().counts_of(card).stranger_seconds;
        const bool takes_time = load.level(Signal::strangers) >= threshold::shared;
        const bool is_unmeasured = 2 * load.seconds_known(Signal::strangers) < load.seconds_known(Signal::busy);
        if (!stranger || company_seconds < threshold::lasting_seconds || !(takes_time || is_unmeasured)) {
            continue;
        }
        const bool wants_gpu = takes_time && load.level(Signal::busy) >= threshold::in_use;
        Finding& finding = takes_time
                               ? at.raise("load", warning, wants_gpu ? confirmed : likely, {card}, Remedy::own_gpu)
                               : at.raise("presence", info, possible, {card}, Remedy::own_gpu);
        finding.facts.set("stranger", std::vector<fact::Thread>{{stranger->pid, stranger->identity}})
            .set("user", stranger->identity ? stranger->identity->user : "")
            .number("pid", stranger->pid)
            .number("others_utilization_percent", takes_time ? load[Signal::strangers].scaled(100) : Reading())
            .number("own_utilization_percent",
                    100 * std::min(load.level(Signal::busy), 1 - load.level(Signal::strangers)))
            .number("shared_seconds", company_seconds);
        finding.cost_seconds = wants_gpu ? Reading(at.ledger(card)[Category::other_program]) : Reason::not_recorded;
    }
}

const Cause contention("contention", Cause::any_period, find_contention);

} // namespace
} // namespace gpuscope::causes
