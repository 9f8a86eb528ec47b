#pragma once

// What was traced inside a job, for other programs.

#include "present/export/export_tables.hpp"

namespace gpuscope::exports {

/// A row for each sum.
Table trace_table();

/// The start of one of Perfetto's events.
JsonObject event(std::string_view phase, std::string_view name, int group, int thread);

/// Gives Perfetto's events for each traced process, in groups that are numbered from `first_group`.
Result<void> trace_events(const Excerpt& excerpt, int first_group, const std::function<void(const JsonObject&)>& write);

} // namespace gpuscope::exports
