#pragma once

// The sentences of a comparison, and of the --fail-* options.

#include "compare/comparison.hpp"

namespace gpuscope {

using CostFigure = Reading Cost::*;

/// "BEFORE" or "AFTER".
std::string_view side_name(Side side);
/// With its unit. The figure must be known.
std::string cost_text(const Cost& cost, CostFigure figure);
/// "-57%", "+1.2%"; "12×" where a percentage would be hard to read.
std::string change_text(double percent);
std::string traced_change_label(const TracedChange& change);

/// Whether AFTER is faster: one sentence, without its full stop.
std::string comparison_headline(const Comparison& comparison);
/// The sentences that follow it, with the times and costs. Empty if the runs' times cannot be compared.
std::string comparison_figures(const Comparison& comparison);
std::string caveat_text(const Caveat& caveat, const Comparison& comparison);

/// Why `--fail-on` fails, if it does.
std::optional<std::string> check_conditions(const Diagnosis& diagnosis, const std::vector<std::string>& conditions);
/// Why `--fail-if-slower` fails, if it does.
std::optional<std::string> check_slowdown(const Comparison& comparison, double most_percent);

} // namespace gpuscope
