#pragma once

#include "compare/trace_comparison.hpp"
#include "diagnosis/report.hpp"
#include "present/json/json_values.hpp"

namespace gpuscope::json {

/// Of the report or one of its steps; null if it was not traced.
Json trace_json(const TraceSummary* trace, const Report& report);

/// Of two runs, or with `is_step` of their steps of one name; null unless both were traced.
Json trace_comparison_json(const std::optional<TraceComparison>& comparison, bool is_step);

} // namespace gpuscope::json
