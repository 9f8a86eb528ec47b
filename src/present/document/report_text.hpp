#pragma once

#include "diagnosis/report.hpp"
#include "present/document/document.hpp"

namespace gpuscope {

/// "exit status 0", "killed by signal 9 (Killed)", that it is incomplete, or else empty.
Span ending_text(const RecordingInfo& info);

/// With `all`, every step, process and metric.
void write_report(Document& document, const Report& report, bool all);
/// What `run` and `record` end with.
void write_summary(Document& document, const Report& report);

} // namespace gpuscope
