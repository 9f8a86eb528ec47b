#pragma once

#include "diagnosis/report.hpp"
#include "present/document/blocks.hpp"
#include "present/wording/line_words.hpp"

namespace gpuscope {

/// Sentences on what keeps its figures from being exact; mostly none.
std::vector<std::string> trace_caveats(const TraceSummary& trace);
/// "GPU 0", or the start of a UUID that is none of the report's, such as a MIG slice's.
std::string traced_gpu_label(std::string_view uuid, const std::vector<ReportedGpu>& gpus);

namespace doc {

/// Empty if the job was not traced.
Section trace_section(const Report& report, const FileNames& names);
/// The longest kernels and NVTX ranges, with one short row for each.
Section brief_trace_section(const TraceSummary& trace, int name_width);

} // namespace doc
} // namespace gpuscope
