#include <algorithm>

#include "diagnosis/causes/rule.hpp"
#include "health/xid.hpp"

namespace gpuscope::findings {
namespace {

using health::XidKind;

XidKind kind_of(const Event& event) {
    return event.kind == EventKind::xid ? health::xid_kind(event.xid) : XidKind::hardware;
}

std::string events_text(const Case& at, std::size_t place, const std::vector<Event>& events) {
    constexpr std::size_t most_told = 3;
    std::vector<std::string> told;
    for (const Event& event : std::span(events).first(std::min(events.size(), most_told))) {
        told.push_back(
            formatted("{}, {}: {}.", at.name(place), phrase::moment(at.setting, event.time), event_text(event)));
    }
    told.push_back(events.size() > most_told ? formatted("{} more followed.", events.size() - most_told) : "");
    return phrase::sentences(std::move(told));
}

} // namespace

Aftermath aftermath(const Case& at, const Card& card, const Event& event) {
    // Utilisation lags, and a process that has faulted takes a moment to exit.
    const Duration lag = at.setting.info.interval + from_seconds(threshold::lasting_seconds);
    const auto follows = [&](Instant time) { return time > event.time - lag && time < event.time + (2 * lag); };
    const bool of_hardware = kind_of(event) == XidKind::hardware;
    // A GPU that has failed often stays at 100%.
    const Instant worked_at = of_hardware ? card.progressed_at : card.worked_at;
    const bool lost_a_process =
        std::ranges::any_of(card.departures, [&](Instant time) { return follows(time) && time < worked_at - lag; });
    const bool ended_a_stranger = !of_hardware && follows(card.stranger_left_at) &&
                                  std::ranges::none_of(card.departures, follows) && !follows(card.read_to);
    if (at.setting.info.has_job() && (ended_a_stranger || (worked_at > event.time + lag && !lost_a_process))) {
        return Aftermath::went_on;
    }
    return follows(worked_at) ? Aftermath::work_stopped : Aftermath::unknown;
}

std::vector<Event> errors_on(const Case& at, const Card& card) {
    std::vector<Event> events = at.setting.events;
    std::erase_if(events, [&](const Event& event) {
        if (event.gpu_index != card.device.index || (event.kind != EventKind::xid && event.kind != EventKind::lost)) {
            return true;
        }
        const bool other_slice = at.setting.info.has_job() && event.gpu_instance && !card.gpu_instances.empty() &&
                                 !card.gpu_instances.contains(*event.gpu_instance);
        const bool came_later = at.setting.info.has_job() && card.busiest_stranger && card.arrived_at != never &&
                                event.time + at.setting.info.interval + 1s < card.arrived_at;
        // An error that ends one program was somebody else's if the job was not there.
        return kind_of(event) == XidKind::harmless ||
               (kind_of(event) != XidKind::hardware && (!card.counts || other_slice || came_later));
    });
    return events;
}

bool may_be_the_jobs(const Case& at, const Card& card) {
    // A job that failed before it reached any GPU could have been meant for each.
    return card.in_job ||
           (at.setting.info.exit_code.value_or(0) != 0 && at.setting.variable("CUDA_VISIBLE_DEVICES").empty() &&
            std::ranges::none_of(at.setting.cards, &Card::in_job));
}

void gpu_error(const Case& at, Findings& found) {
    for (std::size_t place = 0; place < at.setting.cards.size(); ++place) {
        const Card& card = at.setting.cards[place];
        const std::vector<Event> events = errors_on(at, card);
        std::vector<Notice> faults;
        for (const Card::Fault& fault : card.faults) {
            if (fault.from <= at.evidence.to && fault.to >= at.evidence.from) {
                faults.push_back(fault.notice);
            }
        }
        if (!may_be_the_jobs(at, card) || (events.empty() && faults.empty() && !card.lost)) {
            continue;
        }
        const double new_errors = at.evidence.trace(place).ecc_errors;
        XidKind worst = card.lost ? XidKind::hardware : XidKind::harmless;
        for (const Event& event : events) {
            worst = std::max(worst, kind_of(event));
        }
        const bool anothers = !events.empty() && worst != XidKind::hardware && card.busiest_stranger &&
                              std::ranges::all_of(events, [&](const Event& event) {
                                  return aftermath(at, card, event) == Aftermath::went_on;
                              });
        Severity severity = anothers ? Severity::info : health::severity_of(worst);
        std::vector<std::string> told{
            events_text(at, place, events),
            anothers ? "The job went on, so it was another program on that GPU that failed." : "",
            card.lost && events.empty() ? formatted("{} is lost: the driver cannot read it.", at.name(place)) : ""};
        std::string remedy = anothers ? "This job needs no change." : health::xid_remedy(worst);
        for (const Notice& fault : faults) {
            told.push_back(formatted("{}: {}", at.name(place), fault.text));
            if (fault.id == "ecc") {
                told.push_back(new_errors > 0 ? formatted("New in this time: {:.0f}.", new_errors)
                                              : "None of them came in this time.");
            }
            if (fault.severity > severity || remedy.empty()) {
                remedy = fault.remedy;
            }
            severity = std::max(severity, fault.severity);
        }
        const bool only_program = worst == XidKind::program && faults.empty();
        const bool spoils_results = worst == XidKind::hardware || new_errors > 0;
        Finding finding{
            .id = "gpu-error",
            .severity = severity,
            .confidence = Confidence::confirmed,
            .title = only_program                       ? "A program faulted on the GPU"
                     : spoils_results || faults.empty() ? "The GPU had an error"
                                                        : "The GPU needs an administrator",
            .evidence = phrase::sentences(std::move(told)),
            .advice = phrase::sentences({spoils_results ? "Do not trust results from after that." : "",
                                         spoils_results || !faults.empty() ? "Run on another GPU." : "", remedy}),
            .figures = {{"event_count", static_cast<double>(events.size())}, {"ecc_uncorrected_errors", new_errors}}};
        if (!events.empty()) {
            finding.step = at.setting.step_at(events.front().time);
            finding.from = events.front().time;
            finding.to = events.back().time;
        }
        found.push_back(at.complete(std::move(finding), {place}));
    }
}

} // namespace gpuscope::findings
