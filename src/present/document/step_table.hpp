#pragma once

#include "diagnosis/report.hpp"
#include "present/document/document.hpp"

namespace gpuscope {

/// Over the GPUs that count: the mean of their loads, the highest of their peaks, and the sum of their power.
struct GpuFigures {
    Reading utilization_percent;
    Reading sm_active_percent;
    Reading peak_memory_bytes;
    Reading peak_temperature_celsius;
    Reading power_watts;
};
GpuFigures gpu_figures(const Usage& usage, const Report& report);

/// "812 J", "14.2 kJ"; with "~" before an estimate. Empty if it is unknown.
std::string joules_text(Reading joules, bool estimated);
/// Empty if it is unknown, so that a table can leave out a column that has nothing.
Span cell(Reading reading, Unit unit);

/// By start. If there are more than `most`, the longest.
std::vector<const StepReport*> shown_steps(const Report& report, std::size_t most);
std::string indented_name(const StepReport& step);

/// A row for each of these steps, and one for the whole. It covers the GPUs that count, and says below whose they are.
void write_step_table(Document& document, const Report& report, const std::vector<const StepReport*>& shown);

} // namespace gpuscope
