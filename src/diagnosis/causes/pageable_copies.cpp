#include <algorithm>

#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

void find_staging(Case& at, const GpuAccount& account, const Load& load, const Cards& cards) {
    const Ledger& ledger = account.ledger;
    const double seconds = ledger[Category::pageable_upload] + ledger[Category::pageable_download];
    // To polling, CPU work beside copies from pinned memory looks much the same, so it needs more to go on.
    const double least =
        account.is_traced()
            ? std::max(threshold::notable_cost * ledger.judged(), at.setting.least(threshold::least_traced_seconds))
            : std::max({threshold::notable_wait * ledger.judged(), threshold::least_seconds, ledger[Use::cpu_wait]});
    if (seconds < least || cards.empty()) {
        return;
    }
    const bool outward = ledger[Category::pageable_download] > ledger[Category::pageable_upload];
    const Category category = outward ? Category::pageable_download : Category::pageable_upload;
    const TracedItem copies = account.is_traced() && at.trace() != nullptr
                                  ? at.trace()->figures.of(TraceKind::copy, outward ? "out_pageable" : "in_pageable")
                                  : TracedItem();
    const bool is_counted = copies.totals.count > 0;
    Finding& finding = at.raise("", warning, confidence_of(ledger.basis(category)), cards,
                                outward ? Remedy::pin_downloads : Remedy::pin_uploads);
    finding.facts.flag("outward", outward)
        .number("copy_bytes_per_second",
                is_counted ? copies.bytes_per_second()
                           : load[outward ? Signal::pcie_out : Signal::pcie_in].scaled(1 / ledger.share(category)))
        .number("pinned_bytes_per_second", at.setting.cards[cards.front()].link().scaled(health::link_efficiency))
        .number("copy_count", is_counted ? Reading(copies.totals.count) : Reading())
        .number("pageable_bytes", is_counted ? Reading(copies.totals.amount) : Reading())
        .number("pageable_seconds", is_counted ? Reading(copies.totals.seconds) : Reading())
        .number("driver_percent", is_counted ? Reading() : load[Signal::in_driver].scaled(100));
    finding.cost_seconds = seconds;
    finding.location =
        is_counted ? lines::line_of_calls(at.period.blame, TraceKind::copy, outward ? "out_pageable" : "in_pageable")
                   : lines::line_of_samples(at.period.blame, {outward ? lines::Role::download : lines::Role::upload});
}

void find_pageable_copies(Case& at) {
    if (at.setting.info.has_job()) {
        find_staging(at, at.account.job, at.polled().lead, at.setting.counted());
        return;
    }
    for (const std::size_t card : at.setting.counted()) {
        find_staging(at, at.account.gpus[card], at.polled().gpu(card), {card});
    }
}

const Cause pageable_copies("pageable-copies", Cause::any_period, find_pageable_copies);

} // namespace
} // namespace gpuscope::causes
