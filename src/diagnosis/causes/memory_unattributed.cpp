#include <algorithm>

#include "diagnosis/causes/rule.hpp"

namespace gpuscope::findings {

void memory_unattributed(const Case& at, Findings& found) {
    for (const std::size_t card : at.setting.counted()) {
        const Trace& trace = at.evidence.trace(card);
        if (!trace.widest_gap || trace.unattributed_seconds < threshold::lasting_seconds) {
            continue;
        }
        const MemorySplit& split = *trace.widest_gap;
        const double gap = split.unattributed_bytes.value();
        std::vector<std::string> mappers;
        double mapped = 0;
        for (const MemorySplit::Holder& holder : split.holders) {
            if (const double bytes = holder.managed_mapped_bytes.value_or(0); bytes >= notable_unattributed_bytes) {
                mappers.push_back(formatted("{} has mapped {}", phrase::process(holder.pid, holder.identity.get()),
                                            bytes_text(bytes)));
                mapped += bytes;
            }
        }
        const bool managed = mapped + threshold::least_unattributed_bytes >= gap && mapped > 0;
        const bool all_seen =
            std::ranges::all_of(split.holders, [](const auto& holder) { return holder.managed_mapped_bytes.known(); });
        std::string cause;
        if (!mappers.empty()) {
            cause = formatted("The driver leaves managed (unified) memory out of a process's figure, and {} of it from "
                              "/dev/nvidia-uvm, which could explain {}.",
                              phrase::listed(mappers), managed ? "the gap" : "a part");
        }
        const std::string others =
            formatted("It can be {}a process in another container, or a child that outlived its job and still has the "
                      "device open.",
                      all_seen ? "" : "managed (unified) memory, which the driver leaves out of a process's figure, ");
        found.push_back(at.complete(
            {.id = "memory-unattributed",
             .severity = !managed && gap >= threshold::much_memory * split.total_bytes.value_or(0) ? Severity::warning
                                                                                                   : Severity::info,
             .confidence = Confidence::likely,
             .title = managed ? "Managed memory is not in the process's figure"
                              : "Memory is in use that no process accounts for",
             .evidence = phrase::sentences({formatted("{} showed {} in use. Who had it: {}.", at.name(card),
                                                      bytes_text(split.used_bytes.value()), holders_text(split)),
                                            cause, managed ? "" : others}),
             .advice = managed
                           ? "It is real use, and no leak: size the job by the card's figure. A sort or a solver may "
                             "take as much again as its input for scratch."
                           : "`gpuscope snapshot` lists the processes that have the device open. Root on the host sees "
                             "them all, with `fuser -v /dev/nvidia*`.",
             .figures = {{"unattributed_bytes", gap},
                         {"used_bytes", split.used_bytes},
                         {"reserved_bytes", split.reserved_bytes},
                         {"managed_mapped_bytes", all_seen || mapped > 0 ? Reading(mapped) : Reading()}}},
            {card}));
    }
}

} // namespace gpuscope::findings
