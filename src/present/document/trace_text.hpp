#pragma once

#include "diagnosis/report.hpp"
#include "present/document/document.hpp"

namespace gpuscope {

/// A few lines on what was traced, for the end of a run. Nothing if it was not traced.
void write_trace_summary(Document& document, const Report& report);
/// The tables. With `all` they are longer, and have every step's and every process's own figures.
void write_trace(Document& document, const Report& report, const std::vector<const StepReport*>& steps, bool all);

/// Sentences on what keeps its figures from being exact; mostly none.
std::vector<std::string> trace_caveats(const TraceSummary& trace);
/// "GPU 0", or the start of a UUID that is none of the report's, such as a MIG slice's.
std::string traced_gpu_label(std::string_view uuid, const std::vector<ReportedGpu>& gpus);

} // namespace gpuscope
