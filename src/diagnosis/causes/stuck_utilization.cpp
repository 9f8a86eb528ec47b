#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

void find_stuck_utilization(Case& at) {
    for (const std::size_t card : at.setting.counted()) {
        if (const double seconds = at.polled().counts_of(card).stuck_seconds; seconds >= threshold::lasting_seconds) {
            at.raise("", info, likely, {card}).facts.number("stuck_seconds", seconds);
        }
    }
}

const Cause stuck_utilization("stuck-utilization", Cause::any_period, find_stuck_utilization);

} // namespace
} // namespace gpuscope::causes
