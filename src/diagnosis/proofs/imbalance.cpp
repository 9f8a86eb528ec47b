#include <algorithm>

#include "diagnosis/causes/straggler.hpp"
#include "diagnosis/proofs/proof.hpp"

namespace gpuscope::proofs {
namespace {

struct Rank {
    std::size_t card = 0;
    double useful_seconds = 0;
    double collective_seconds = 0;
};

} // namespace

void imbalance(const TraceCase& at, Findings& found) {
    std::vector<Rank> ranks;
    for (const TracedGpu& gpu : at.work.gpus) {
        const Rank rank{0, std::min(gpu.figures.useful_seconds(), at.seconds), gpu.figures.seconds("collectives")};
        if (const auto card = at.card_of(gpu);
            card && rank.useful_seconds + rank.collective_seconds >= threshold::active * at.seconds) {
            ranks.emplace_back(rank).card = *card;
        }
    }
    const Finding* const before = polled(found, "imbalance");
    // Sums do not show whether GPUs take turns, which is the finding without a straggler.
    if (ranks.size() < 2 || !at.is_whole || at.seconds < threshold::lasting_seconds ||
        (before != nullptr && (before->gpus.size() > ranks.size() || !figure(*before, "straggler_index").known()))) {
        return;
    }
    std::ranges::sort(ranks, {}, &Rank::card);
    // All leave a collective together, so the one that came last was in it for the least time.
    const auto [last, first] = std::ranges::minmax(ranks, {}, &Rank::collective_seconds);
    const auto [idlest, busiest] = std::ranges::minmax(ranks, {}, &Rank::useful_seconds);
    const bool in_collectives = last.collective_seconds > 0 && first.collective_seconds - last.collective_seconds >=
                                                                   (1 - threshold::balanced) * at.seconds;
    const bool uneven = idlest.useful_seconds < threshold::balanced * busiest.useful_seconds;
    if (!in_collectives && (!uneven || before == nullptr)) {
        refute(at, found, "imbalance");
        return;
    }
    const Rank& slow = in_collectives ? last : busiest;
    const double waited = in_collectives ? first.collective_seconds - last.collective_seconds
                                         : busiest.useful_seconds - idlest.useful_seconds;
    const std::string name = phrase::gpus(at.setting, {slow.card});
    const Device& device = at.setting.cards[slow.card].device;
    std::vector<std::string> parts;
    double mean = 0;
    for (const Rank& rank : ranks) {
        mean += rank.useful_seconds / static_cast<double>(ranks.size());
        parts.push_back(formatted("{} {}{}", phrase::gpus(at.setting, {rank.card}),
                                  traced_time_text(rank.useful_seconds),
                                  in_collectives ? " + " + traced_time_text(rank.collective_seconds) : ""));
    }
    const bool works_more = slow.useful_seconds > mean && slow.useful_seconds - idlest.useful_seconds >= waited / 2;
    Finding finding{
        .id = "imbalance",
        .severity = Severity::warning,
        .title = "The other GPUs wait for " + name,
        .evidence = formatted("Traced, work{}: {}. The others waited up to {} for {}, which {}.",
                              in_collectives ? " + collectives" : "", phrase::listed(std::move(parts)),
                              traced_time_text(waited), name,
                              works_more ? "needs longer for its work" : "itself stood still meanwhile"),
        .advice = works_more ? sentences({formatted("Give {} less of the work.", name), at.advice(Topic::split)})
                             : "Find what holds that rank up on the host: its data, its logging or its checkpoints.",
        .figures = findings::straggler_figures(device, waited),
        .cost_seconds = works_more ? slow.useful_seconds - mean : waited};
    const std::string_view number = device.host.empty() ? "straggler_index" : "straggler_number";
    if (before != nullptr && figure(*before, number) == Reading(device.index)) { // It knows of the cards.
        finding.evidence = sentences({before->evidence, finding.evidence});
        finding.advice = before->advice;
    } else {
        refute(at, found, "imbalance");
    }
    establish(at, found, std::move(finding));
}

} // namespace gpuscope::proofs
