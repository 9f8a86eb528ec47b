#include "diagnosis/causes/rule.hpp"
#include "diagnosis/ledger/budget.hpp"

namespace gpuscope::findings {

void pageable_copies(const Case& at, Findings& found) {
    for (const auto& [load, cards] : at.programs()) {
        const double seconds = load->budget.judged();
        if (load->staging_seconds < threshold::least_seconds ||
            load->staging_seconds < threshold::notable_wait * seconds ||
            load->staging_seconds < load->budget[Use::cpu_wait]) {
            continue;
        }
        const bool outward = load->level(Signal::pcie_out) > load->level(Signal::pcie_in);
        const double traffic = load->level(outward ? Signal::pcie_out : Signal::pcie_in);
        const double rate = traffic / load->budget.share(Use::copying);
        const Reading pinned =
            cards.empty() ? Reading() : at.setting.cards[cards.front()].link().scaled(threshold::link_efficiency);
        const Reading in_driver = (*load)[Signal::in_driver];
        found.push_back(at.complete(
            {.id = "pageable-copies",
             .severity = Severity::warning,
             .confidence = evidence::staging_confidence(*load),
             .title = "Copies go through pageable memory",
             .evidence = formatted("Copies {} the GPU ran at about {}{}, and kept a core busy{}. That is typical of "
                                   "pageable memory, which the driver passes through a buffer of its own.",
                                   outward ? "from" : "to", phrase::rate(rate),
                                   pinned.known() ? ", where the link can do " + phrase::rate(pinned.value()) : "",
                                   in_driver.known()
                                       ? formatted(", {} of it in the CUDA driver", phrase::percent(in_driver.value()))
                                       : ""),
             .figures = {{"copy_bytes_per_second", rate}, {"pinned_bytes_per_second", pinned}},
             .cost_seconds = load->staging_seconds},
            cards, Topic::pageable));
    }
}

} // namespace gpuscope::findings
