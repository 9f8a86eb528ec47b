#pragma once

// The figures of a report, as cells. An unknown one is empty, so that a table can leave out a column that has none.

#include "diagnosis/report.hpp"
#include "present/document/blocks.hpp"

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

namespace doc {

Cell reading_cell(Reading reading, Unit unit);
Cell time_cell(Reading seconds);
Cell energy_cell(Reading joules, bool estimated);
/// Of the GPUs that count.
Cell energy_cell(const Usage& usage, const Report& report);

} // namespace doc
} // namespace gpuscope
