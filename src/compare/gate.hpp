#pragma once

// The conditions of the --fail-* options. Each check gives a sentence that says why it holds, or none.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/comparison.hpp"

namespace gpuscope {

/// A finding's id, a verdict's, "warning" or "critical".
Result<std::string> parse_condition(const std::string& text);
/// A severity is met by a finding that is as bad or worse.
std::optional<std::string> check_conditions(const Diagnosis& diagnosis, const std::vector<std::string>& conditions);

/// "5%" or "5".
Result<double> parse_slowdown(std::string_view text);
/// It also holds if AFTER fell short: a run that dies early is not fast.
std::optional<std::string> check_slowdown(const Comparison& comparison, double most_percent);

} // namespace gpuscope
