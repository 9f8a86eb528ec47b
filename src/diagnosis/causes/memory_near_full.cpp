#include "diagnosis/causes/rule.hpp"

namespace gpuscope::findings {

void memory_near_full(const Case& at, Findings& found) {
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        const Trace& trace = at.evidence.trace(place);
        const Load& load = at.evidence.gpu(place);
        const double total = card.total_bytes.value_or(threshold::smallest_card_bytes);
        const double paging_seconds = load.level(Signal::paging) * load.seconds_known(Signal::paging);
        const bool pages = paging_seconds >= threshold::lasting_seconds;
        const bool only_pool = card.is_only_pool(trace.peak_used_bytes);
        if (!pages && (trace.least_free_bytes >= threshold::little_headroom * total || only_pool)) {
            continue;
        }
        const std::string holders = trace.fullest ? holders_text(*trace.fullest) : "";
        const std::string share =
            formatted(", {} of its {}", phrase::percent(trace.least_free_bytes / total), bytes_text(total));
        const std::string grounds =
            formatted("{} had as little as {} free{}.{}", at.memory_name(place), bytes_text(trace.least_free_bytes),
                      card.total_bytes.known() ? share : "", holders.empty() ? "" : " Who had it: " + holders + ".");
        Finding finding{
            .id = "memory-near-full",
            .severity = Severity::warning,
            .confidence = Confidence::confirmed,
            .title = "The GPU's memory is nearly full",
            .evidence = grounds + " A framework's cache counts as used, and short peaks may have been missed.",
            .figures = {{"headroom_bytes", trace.least_free_bytes},
                        {"peak_bytes", card.total_bytes.known() ? Reading(trace.peak_used_bytes) : Reading()},
                        {"paging_seconds", load[Signal::paging].known() ? Reading(paging_seconds) : Reading()}}};
        if (pages) {
            finding.confidence = Confidence::likely;
            finding.title = "Managed memory is paging";
            finding.evidence =
                formatted("{} For {}, PCIe carried data both ways, on average {} in and {} out. That is paging: "
                          "the managed memory does not fit, and pages go back and forth.",
                          grounds, phrase::seconds(paging_seconds), phrase::rate(load.level(Signal::pcie_in)),
                          phrase::rate(load.level(Signal::pcie_out)));
            finding.advice = "Make each pass fit the card, and fetch its data ahead with `cudaMemPrefetchAsync`.";
            finding.cost_seconds = paging_seconds;
        }
        found.push_back(at.complete(std::move(finding), {place}, Topic::less_memory));
    }
}

} // namespace gpuscope::findings
