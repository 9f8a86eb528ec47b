#include "diagnosis/gpu_errors.hpp"

#include <algorithm>

#include "diagnosis/thresholds.hpp"

namespace gpuscope {

using evidence::Card;
using health::XidKind;

XidKind kind_of(const Event& event) {
    return event.kind == EventKind::xid ? health::xid_kind(event.xid) : XidKind::hardware;
}

Aftermath aftermath(const Setting& setting, const Card& card, const Event& event) {
    // Utilisation lags, and a process that has faulted takes a moment to exit.
    const Duration lag = setting.info.interval + from_seconds(threshold::lasting_seconds);
    const auto follows = [&](Instant time) { return time > event.time - lag && time < event.time + (2 * lag); };
    const bool of_hardware = kind_of(event) == XidKind::hardware;
    // A GPU that has failed often stays at 100%.
    const Instant worked_at = of_hardware ? card.progressed_at : card.worked_at;
    const bool lost_a_process =
        std::ranges::any_of(card.departures, [&](Instant time) { return follows(time) && time < worked_at - lag; });
    const bool ended_a_stranger = !of_hardware && follows(card.stranger_left_at) &&
                                  std::ranges::none_of(card.departures, follows) && !follows(card.read_to);
    if (setting.info.has_job() && (ended_a_stranger || (worked_at > event.time + lag && !lost_a_process))) {
        return Aftermath::went_on;
    }
    return follows(worked_at) ? Aftermath::work_stopped : Aftermath::unknown;
}

std::vector<Event> errors_on(const Setting& setting, const Card& card) {
    std::vector<Event> events = setting.events;
    std::erase_if(events, [&](const Event& event) {
        if (event.gpu_index != card.device.index || (event.kind != EventKind::xid && event.kind != EventKind::lost)) {
            return true;
        }
        const bool other_slice = setting.info.has_job() && event.gpu_instance && !card.gpu_instances.empty() &&
                                 !card.gpu_instances.contains(*event.gpu_instance);
        const bool came_later = setting.info.has_job() && card.busiest_stranger && card.arrived_at != never &&
                                event.time + setting.info.interval + 1s < card.arrived_at;
        // An error that ends one program was somebody else's if the job was not there.
        return kind_of(event) == XidKind::harmless ||
               (kind_of(event) != XidKind::hardware && (!card.counts || other_slice || came_later));
    });
    return events;
}

bool may_be_the_jobs(const Setting& setting, const Card& card) {
    // A job that failed before it reached any GPU could have been meant for each.
    return card.in_job ||
           (setting.info.exit_code.value_or(0) != 0 && setting.variable("CUDA_VISIBLE_DEVICES").empty() &&
            std::ranges::none_of(setting.cards, &Card::in_job));
}

} // namespace gpuscope
