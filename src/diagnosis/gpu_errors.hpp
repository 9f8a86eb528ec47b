#pragma once

// Which errors of a GPU concern the job, and what became of the job after each.

#include "diagnosis/setting.hpp"

namespace gpuscope {

health::XidKind kind_of(const Event& event);

/// The Xids and losses of a card that concern the job: no harmless ones, and none of another tenant's MIG slice.
std::vector<Event> errors_on(const Setting& setting, const evidence::Card& card);

/// What became of the job's use of a card at one of those errors.
enum class Aftermath : std::uint8_t {
    went_on,      ///< with all its processes
    work_stopped, ///< then, and for good
    unknown,
};

Aftermath aftermath(const Setting& setting, const evidence::Card& card, const Event& event);

/// Whether that GPU's faults concern the job.
bool may_be_the_jobs(const Setting& setting, const evidence::Card& card);

} // namespace gpuscope
