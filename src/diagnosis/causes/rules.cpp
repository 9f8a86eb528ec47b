#include <algorithm>
#include <iterator>
#include <tuple>

#include "diagnosis/causes/rule.hpp"
#include "model/reading_text.hpp"

namespace gpuscope::findings {
namespace {

using Rule = void (*)(const Case&, Findings&);

constexpr auto part_rules = std::to_array<Rule>({contention, cpu_quota, cpu_spin, imbalance, memory_near_full,
                                                 memory_unattributed, pageable_copies, pcie_degraded, repeated_setup,
                                                 slow_fp64, stuck_clock, stuck_utilization, throttled});
constexpr auto run_rules = std::to_array<Rule>({gpu_error, gpu_unused, job_died, memory_growth, stalled});

/// The same thing on many GPUs is one finding, with the evidence of the worst.
Findings gathered(Findings found) {
    constexpr std::ptrdiff_t many = 3;
    std::ranges::stable_sort(found, std::greater(), [](const Finding& each) { return each.cost_seconds.value_or(0); });
    Findings kept;
    while (!found.empty()) {
        const Finding worst = found.front();
        const auto others = std::ranges::stable_partition(found, [&](const Finding& each) {
            return std::tie(each.id, each.title, each.severity, each.advice) ==
                   std::tie(worst.id, worst.title, worst.severity, worst.advice);
        });
        // Each error has its own story.
        if (others.begin() - found.begin() < many || worst.id == "gpu-error" || worst.gpus.size() != 1) {
            kept.insert(kept.end(), found.begin(), others.begin());
        } else {
            Finding& one = kept.emplace_back(worst);
            std::vector<std::string> numbers;
            for (const Finding& each : std::ranges::subrange(found.begin() + 1, others.begin())) {
                one.gpus.insert(one.gpus.end(), each.gpus.begin(), each.gpus.end());
            }
            std::ranges::sort(one.gpus, {}, &Device::index);
            for (const Device& gpu : one.gpus) {
                if (gpu != worst.gpus.front()) {
                    numbers.push_back(gpu.label());
                }
            }
            one.evidence += formatted(" It was found on GPUs {} too.", phrase::listed(std::move(numbers)));
        }
        found.erase(found.begin(), others.begin());
    }
    return kept;
}

Findings try_all(std::span<const Rule> rules, const Case& at) {
    Findings found;
    for (const Rule rule : rules) {
        rule(at, found);
    }
    return gathered(std::move(found));
}

} // namespace

std::string Case::advice(Topic topic, const Cards& cards) const {
    return advice_on(topic, setting.frameworks_on(cards), setting.under_slurm());
}

Finding Case::complete(Finding finding, const Cards& cards, std::optional<Topic> topic) const {
    for (const std::size_t card : cards) {
        finding.gpus.push_back(setting.cards[card].device);
    }
    if (topic) {
        finding.advice = phrase::sentences({finding.advice, advice(*topic, cards)});
    }
    if (finding.to == Instant()) {
        finding.from = std::min(work.empty() ? evidence.from : work.front().from, evidence.to);
        finding.to = work.empty() ? evidence.to : work.back().to;
    }
    return finding;
}

std::vector<std::pair<const Load*, Cards>> Case::programs() const {
    if (setting.info.has_job()) {
        return {{&evidence.lead, setting.counted()}};
    }
    std::vector<std::pair<const Load*, Cards>> all;
    for (const std::size_t card : setting.counted()) {
        all.emplace_back(&evidence.gpu(card), Cards{card});
    }
    return all;
}

std::string holders_text(const MemorySplit& split) {
    std::vector<std::string> parts;
    parts.reserve(split.holders.size() + 2);
    for (const MemorySplit::Holder& holder : split.holders) {
        parts.push_back(formatted("{}{} {}", holder.owner == Owner::stranger ? "another job's " : "",
                                  phrase::process(holder.pid, holder.identity.get()),
                                  reading_text(holder.bytes, Unit::bytes)));
    }
    if (split.unattributed_bytes.value_or(0) >= notable_unattributed_bytes) {
        parts.push_back("no listed process " + bytes_text(split.unattributed_bytes.value()));
    }
    if (split.reserved_bytes.known() && !parts.empty()) {
        parts.push_back("the driver's reserve " + bytes_text(split.reserved_bytes.value()));
    }
    return phrase::listed(std::move(parts));
}

Findings examine_part(const Case& at) {
    return try_all(part_rules, at);
}

Findings examine_run(const Case& at) {
    Findings found = examine_part(at);
    std::ranges::move(try_all(run_rules, at), std::back_inserter(found));
    return found;
}

void rank(Findings& found, double run_seconds) {
    for (Finding& finding : found) {
        // A fault of the card or its link is worth mending, whatever it cost this time.
        const bool is_fault = is_one_of(finding.id, "throttled pcie-degraded stuck-clock gpu-error");
        if (finding.severity == Severity::warning && !is_fault &&
            finding.cost_seconds.value_or(run_seconds) < threshold::notable_cost * run_seconds) {
            finding.severity = Severity::info;
        }
    }
    std::ranges::stable_sort(found, std::greater(), [](const Finding& finding) {
        return std::tuple(finding.id == "job-died", finding.comes_first(), finding.severity,
                          finding.cost_seconds.value_or(0), finding.confidence);
    });
}

} // namespace gpuscope::findings
