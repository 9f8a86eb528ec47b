#include <algorithm>

#include "diagnosis/proofs/proof.hpp"

namespace gpuscope::proofs {
namespace {

/// Copies of one direction from or to pageable memory.
struct Staged {
    std::string_view direction;
    TracedItem copies;
    double exposed_seconds = 0; ///< in which the GPU did nothing else, during the work
};

Staged staged(const TraceCase& at, const TracedGpu& gpu, const std::string& way) {
    const auto of = [&](const char* memory) { return gpu.figures.of(TraceKind::copy, way + memory); };
    Staged result{way == "in" ? "to" : "from", of("_pageable")};
    const double seconds = result.copies.totals.seconds;
    const TracedGpu* const work = at.work.gpu(gpu.uuid);
    if (work == nullptr || seconds <= 0 || result.copies.mean_amount().value_or(0) < threshold::least_staged_bytes) {
        return {};
    }
    const double others =
        of("_pinned").totals.seconds + of("_managed").totals.seconds +
        gpu.figures.of(TraceKind::migration, way).totals.seconds; // The budget has them all as copies.
    result.exposed_seconds = work->figures.seconds("copies_" + way) * seconds / (seconds + others);
    return result;
}

} // namespace

void pageable_copies(const TraceCase& at, Findings& found) {
    const TracedGpu* worst = nullptr;
    std::array<Staged, 2> ways;
    const auto exposed = [](const std::array<Staged, 2>& both) {
        return both[0].exposed_seconds + both[1].exposed_seconds;
    };
    for (const TracedGpu& gpu : at.trace.gpus) {
        if (const std::array own{staged(at, gpu, "in"), staged(at, gpu, "out")}; exposed(own) > exposed(ways)) {
            ways = own;
            worst = &gpu;
        }
    }
    const Finding* const before = polled(found, "pageable-copies");
    const bool costs = exposed(ways) >= std::max(threshold::notable_cost * at.seconds, threshold::least_traced_seconds);
    const bool explains = before != nullptr && ways[0].copies.totals.seconds + ways[1].copies.totals.seconds >=
                                                   threshold::explains_staging * before->cost_seconds.value_or(0);
    if (worst == nullptr || (!costs && !explains)) {
        refute(at, found, "pageable-copies");
        return;
    }
    std::ranges::sort(ways, std::greater(), &Staged::exposed_seconds);
    std::vector<std::string> parts;
    for (const Staged& way : ways) {
        if (way.exposed_seconds >= threshold::notable_cost * exposed(ways)) {
            parts.push_back(formatted("{} copies {} the GPU moved {} in {}, at {}", count_of(way.copies), way.direction,
                                      traced_bytes_text(way.copies.totals.amount, way.copies.basis),
                                      time_of(way.copies), phrase::rate(way.copies.bytes_per_second().value_or(0))));
        }
    }
    const std::optional<std::size_t> card = at.card_of(*worst);
    const Reading pinned = card ? at.setting.cards[*card].link().scaled(threshold::link_efficiency) : Reading();
    establish(at, found,
              {.id = "pageable-copies",
               .severity = Severity::warning,
               .title = "Copies go through pageable memory",
               .evidence = formatted("Traced: {}. Their host memory is pageable, so the driver passes them through a "
                                     "buffer of its own{}.",
                                     join(parts, "; "),
                                     pinned.known() ? "; the link can do " + phrase::rate(pinned.value()) : ""),
               .advice = at.advice(Topic::pageable),
               .figures = {{"copy_bytes_per_second", ways[0].copies.bytes_per_second()},
                           {"pinned_bytes_per_second", pinned},
                           {"pageable_bytes", ways[0].copies.totals.amount + ways[1].copies.totals.amount},
                           {"pageable_seconds", ways[0].copies.totals.seconds + ways[1].copies.totals.seconds}},
               .cost_seconds = exposed(ways)});
}

} // namespace gpuscope::proofs
