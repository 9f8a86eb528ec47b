#pragma once

// The plain tables of a report. A section that has nothing to say is empty.

#include "diagnosis/report.hpp"
#include "present/document/blocks.hpp"

namespace gpuscope::doc {

Section event_section(const Report& report);
/// Of a job that was recorded in several files.
Section task_section(const Report& report);
/// Who held each GPU's memory when it was fullest, and how much each step needed.
Section memory_section(const Report& report);
Section gpu_section(const Report& report);
Section process_section(const Report& report);
/// The mean and the extremes of every metric.
Section statistics_section(const Report& report);

} // namespace gpuscope::doc
