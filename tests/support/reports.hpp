#pragma once

#include "diagnosis/report.hpp"

namespace gpuscope::test {

/// Of a job that ended well, on one GPU that was 90% busy with 80% of its SMs at 400 W, and on one CPU core.
Report made_up_report(Duration length);
/// One that is like the whole.
StepReport& add_step(Report& report, const std::string& name, Duration length, std::int64_t count = 1);
/// Of the first GPU.
void set_load(Usage& usage, Reading utilization_percent, Reading sm_active_percent);
Finding made_up_finding(std::string_view id, Severity severity, const std::string& title = "Something is amiss");

} // namespace gpuscope::test
