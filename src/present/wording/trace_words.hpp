#pragma once

// How traced names and figures are written.

#include "stats/trace_summary.hpp"

namespace gpuscope {

/// "python (PID 12)", or "python (PID 12 on node2, rank 5)".
std::string process_label(const TracedProcess& process);
/// What people call a kernel, a copy's route, a kind of set-up and the like.
std::string trace_label(TraceKind kind, std::string_view name);
/// The same for the rows of a table, in which no two kernels may read alike.
std::vector<std::string> trace_labels(const std::vector<std::pair<TraceKind, std::string_view>>& items);
std::vector<std::string> trace_labels(TraceKind kind, const std::vector<TracedItem>& items);
/// "1.41 µs", "41.2 ms", "4.12 s"; with "~" before an estimate, and "≥" before a lower bound.
std::string traced_time_text(double seconds, Precision basis = Precision::exact);
/// "12,345". An estimate keeps three digits.
std::string traced_count_text(double count, Precision basis = Precision::exact);
std::string traced_bytes_text(double bytes, Precision basis = Precision::exact);

} // namespace gpuscope
