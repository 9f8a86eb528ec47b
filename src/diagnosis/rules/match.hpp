#pragma once

#include "diagnosis/rules/parts.hpp"

namespace gpuscope::rules {

/// What a rule has found.
struct Match {
    double cost_seconds = 0;
    Basis basis = Basis::sampled;
    Facts facts; ///< of its costliest part
    std::optional<Frame> location;
    std::string inside;
    std::vector<Frame> lines; ///< of whose cost it explains most
};

/// If the rule fits, the parts that it explains are marked as such. `least_seconds` is the least that it may cost.
std::optional<Match> apply(const knowledge::Rule& rule, Parts& parts, const Facts& job, double judged_seconds,
                           double least_seconds);

} // namespace gpuscope::rules
