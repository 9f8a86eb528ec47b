#include "base/units.hpp"
#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

void find_memory_near_full(Case& at) {
    // Assumed where a log has only the free memory. What is little on this card is little on any.
    constexpr double smallest_card_bytes = 2 * gibibyte;
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        const Counts& counts = at.polled().counts_of(place);
        const Load& load = at.polled().gpu(place);
        const double paging_seconds = at.ledger(place)[Category::paging];
        const bool pages = paging_seconds >= threshold::lasting_seconds && load.level(Signal::paging) > 0;
        if (!pages &&
            (counts.least_free_bytes >= threshold::little_headroom * card.total_bytes.value_or(smallest_card_bytes) ||
             card.is_only_pool(counts.peak_used_bytes))) {
            continue;
        }
        Finding& finding =
            at.raise(pages ? "paging" : "full", warning, pages ? likely : confirmed, {place}, Remedy::less_memory);
        finding.facts.number("headroom_bytes", counts.least_free_bytes)
            .number("total_bytes", card.total_bytes)
            .number("peak_bytes", card.total_bytes.known() ? Reading(counts.peak_used_bytes) : Reading())
            .set("holders", counts.fullest)
            .flag("slice", card.memory_is_of_slice)
            .number("paging_seconds", load[Signal::paging].known() ? Reading(paging_seconds) : Reading())
            .number("pcie_in_bytes_per_second", load[Signal::pcie_in])
            .number("pcie_out_bytes_per_second", load[Signal::pcie_out]);
        finding.cost_seconds = pages ? Reading(paging_seconds) : Reason::not_recorded;
    }
}

const Cause memory_near_full("memory-near-full", Cause::any_period, find_memory_near_full);

} // namespace
} // namespace gpuscope::causes
