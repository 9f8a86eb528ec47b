#include "diagnosis/proofs/proof.hpp"

#include <algorithm>

namespace gpuscope {
namespace proofs {

Reading figure(const Finding& finding, std::string_view name) {
    const auto found = std::ranges::find(finding.figures, name, &Finding::Figure::name);
    return found == finding.figures.end() ? Reading() : found->value;
}

std::string time_of(const TracedItem& item) {
    return traced_time_text(item.totals.seconds, item.basis);
}

std::string count_of(const TracedItem& item) {
    return traced_count_text(item.totals.count, item.basis);
}

Finding* polled(Findings& found, std::string_view id) {
    const auto place = std::ranges::find(found, id, &Finding::id);
    return place == found.end() ? nullptr : &*place;
}

void refute(const TraceCase& at, Findings& found, std::string_view id) {
    std::erase_if(found, [&](const Finding& each) { return at.is_whole && each.id == id; });
}

void establish(const TraceCase& at, Findings& found, Finding finding) {
    finding.confidence = Confidence::confirmed;
    finding.from = at.from;
    finding.to = at.to;
    for (const evidence::Card& card : at.setting.cards) {
        if (at.trace.gpu(card.device.uuid) != nullptr) {
            finding.gpus.push_back(card.device);
        }
    }
    if (const Finding* const before = polled(found, finding.id)) {
        for (const Finding::Figure& each : before->figures) {
            if (std::ranges::count(finding.figures, each.name, &Finding::Figure::name) == 0) {
                finding.figures.push_back(each);
            }
        }
    }
    std::erase_if(found, [&](const Finding& each) { return each.id == finding.id; });
    found.push_back(std::move(finding));
}

} // namespace proofs

void prove_findings(const TraceCase& at, std::vector<Finding>& findings) {
    for (const auto rule : {proofs::cpu_spin, proofs::pageable_copies, proofs::memory_unattributed, proofs::imbalance,
                            proofs::repeated_setup}) {
        rule(at, findings);
    }
}

} // namespace gpuscope
