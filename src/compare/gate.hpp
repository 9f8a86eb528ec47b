#pragma once

// The conditions of the --fail-* options.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/comparison.hpp"

namespace gpuscope {

/// A finding's id, a verdict's, "warning" or "critical".
Result<std::string> parse_condition(const std::string& text);

struct MetConditions {
    std::optional<Verdict> verdict;
    std::vector<std::pair<std::string_view, Severity>> findings; ///< each id and severity once
};
/// A severity is met by a finding that is as bad or worse.
MetConditions met_conditions(const Diagnosis& diagnosis, const std::vector<std::string>& conditions);

/// "5%" or "5".
Result<double> parse_slowdown(std::string_view text);
/// Also if AFTER fell short: a run that dies early is not fast. Never for a change that is within the measured noise.
bool is_too_slow(const Comparison& comparison, double most_percent);

} // namespace gpuscope
