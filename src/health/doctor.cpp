#include "health/doctor.hpp"

#include <algorithm>
#include <array>

namespace gpuscope {

std::string_view outcome_id(Outcome outcome) {
    constexpr std::array<std::string_view, 5> ids{"ok", "note", "warning", "failed", "skipped"};
    return ids.at(static_cast<std::size_t>(outcome));
}

std::vector<Check> examine(const DoctorFacts& evidence) {
    std::vector<Check> checks = examine_host(evidence.sample, evidence.host);
    std::ranges::move(examine_gpus(evidence), std::back_inserter(checks));
    return checks;
}

bool any_failed(const std::vector<Check>& checks) {
    return std::ranges::count(checks, Outcome::failed, &Check::outcome) > 0;
}

} // namespace gpuscope
