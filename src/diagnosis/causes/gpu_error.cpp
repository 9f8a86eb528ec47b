#include <algorithm>

#include "diagnosis/causes/cause.hpp"
#include "diagnosis/gpu_errors.hpp"

namespace gpuscope::causes {
namespace {

using health::XidKind;

void find_error_on(Case& at, std::size_t place) {
    const Card& card = at.setting.cards[place];
    const std::vector<Event> events = errors_on(at.setting, card);
    std::vector<Notice> faults;
    for (const Card::Fault& fault : card.faults) {
        if (fault.from <= at.polled().to && fault.to >= at.polled().from) {
            faults.push_back(fault.notice);
        }
    }
    if (!may_be_the_jobs(at.setting, card) || (events.empty() && faults.empty() && !card.lost)) {
        return;
    }
    XidKind worst = card.lost ? XidKind::hardware : XidKind::harmless;
    std::vector<fact::TimedEvent> timed;
    for (const Event& event : events) {
        worst = std::max(worst, kind_of(event));
        timed.push_back({at.setting.time_of(event.time), event});
    }
    const bool of_another = !events.empty() && worst != XidKind::hardware && card.busiest_stranger &&
                            std::ranges::all_of(events, [&](const Event& event) {
                                return aftermath(at.setting, card, event) == Aftermath::went_on;
                            });
    std::ranges::stable_sort(faults, std::greater(), &Notice::severity);
    const Severity of_events = of_another ? info : health::severity_of(worst);
    const bool fault_leads = !faults.empty() && (faults.front().severity > of_events || worst == XidKind::harmless);
    const double new_errors = at.polled().counts_of(place).ecc_errors;
    const bool spoils_results = worst == XidKind::hardware || new_errors > 0;
    const std::string_view form = worst == XidKind::program && faults.empty() ? "program"
                                  : spoils_results || faults.empty()          ? "error"
                                                                              : "fault";
    Finding& finding = at.raise(form, fault_leads ? faults.front().severity : of_events, confirmed, {place});
    finding.is_hardware_fault = true;
    finding.facts.set("events", timed)
        .set("faults", faults)
        .number("event_count", static_cast<double>(events.size()))
        .number("ecc_uncorrected_errors", new_errors)
        .flag("has_ecc_errors", std::ranges::count(faults, "ecc", &Notice::id) > 0)
        .flag("lost", card.lost && events.empty())
        .flag("of_another_program", of_another && !fault_leads)
        .flag("spoils_results", spoils_results)
        .flag("needs_another_gpu", spoils_results || !faults.empty())
        .flag("fault_leads", fault_leads);
    if (!fault_leads && !of_another) {
        finding.facts.set("xid_kind", worst);
    }
    if (!events.empty()) {
        finding.step = at.setting.step_at(events.front().time);
        finding.from = events.front().time;
        finding.to = events.back().time;
    }
}

void find_gpu_error(Case& at) {
    for (std::size_t place = 0; place < at.setting.cards.size(); ++place) {
        find_error_on(at, place);
    }
}

const Cause gpu_error("gpu-error", Cause::whole_run, find_gpu_error);

} // namespace
} // namespace gpuscope::causes
