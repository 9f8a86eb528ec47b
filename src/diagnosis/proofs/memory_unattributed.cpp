#include <algorithm>

#include "diagnosis/proofs/proof.hpp"
#include "model/reading_text.hpp"

namespace gpuscope::proofs {
namespace {

/// False if the memory turns out to be the job's ordinary memory.
bool revise_unattributed(const TraceCase& at, Finding& finding) {
    const TracedGpu* const gpu = finding.gpus.empty() ? nullptr : at.trace.gpu(finding.gpus.front().uuid);
    const std::optional<std::size_t> card = gpu != nullptr ? at.card_of(*gpu) : std::nullopt;
    if (!card) {
        return true;
    }
    double managed = 0;
    double device = 0;
    Basis basis = gpu->figures.sum(TraceKind::budget).basis == Basis::exact ? Basis::exact : Basis::lower_bound;
    for (const TracedProcess& process : at.trace.processes) {
        if (const auto own = std::ranges::find(process.gpus, gpu->uuid, &TracedGpu::uuid); own != process.gpus.end()) {
            managed += process.figures.of(TraceKind::memory, "managed").totals.amount;
            device = std::max(device, own->figures.of(TraceKind::memory, "device").totals.amount);
            basis = process.figures.sum(TraceKind::memory).basis == Basis::exact ? basis : Basis::lower_bound;
        }
    }
    const double gap = figure(finding, "unattributed_bytes").value_or(0);
    const auto explains = [&](double bytes) { return bytes > 0 && bytes + threshold::least_unattributed_bytes >= gap; };
    const std::string seen =
        formatted("{} showed {} in use, and {} of it under no process.", phrase::gpus(at.setting, {*card}),
                  reading_text(figure(finding, "used_bytes"), Unit::bytes), bytes_text(gap));
    if (explains(managed)) {
        finding.severity = Severity::info;
        finding.title = "Managed memory is not in the process's figure";
        finding.evidence = formatted("{} Traced: the job held {} of managed (unified) memory, which the driver leaves "
                                     "out of a process's figure.",
                                     seen, traced_bytes_text(managed, basis));
        finding.advice = "It is real use, and no leak: size the job by the card's figure.";
    } else if (explains(device) && at.usage.gpus.at(*card).job_memory_bytes.max.value_or(0) <= 0) {
        return false; // The driver does not list the job's process.
    } else if (at.is_whole && basis == Basis::exact && at.trace.figures.has(TraceKind::memory)) {
        finding.title = "Memory is in use that is not the job's";
        finding.evidence = formatted(
            "{} Traced: the job held {} managed memory, so {} belongs to a process that is not "
            "listed: one in another container, or a child that outlived its job.",
            seen, managed > 0 ? "only " + bytes_text(managed) + " of" : "no", managed > 0 ? "the rest" : "that");
        finding.advice = "`gpuscope snapshot` lists the processes that have the device open.";
    } else {
        return true;
    }
    finding.confidence = Confidence::confirmed;
    finding.figures.push_back({"managed_bytes", managed});
    return true;
}

} // namespace

void memory_unattributed(const TraceCase& at, Findings& found) {
    for (auto each = found.begin(); each != found.end();) {
        each = each->id != "memory-unattributed" || revise_unattributed(at, *each) ? each + 1 : found.erase(each);
    }
}

} // namespace gpuscope::proofs
