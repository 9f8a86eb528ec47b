#pragma once

#include "diagnosis/report.hpp"

namespace gpuscope::test {

/// Of a job that ended well, on one GPU that was 90% busy with 80% of its compute units (SMs) at 400 W, and on one CPU
/// core.
Report made_up_report(Duration length);
/// One that is like the whole.
StepReport& add_step(Report& report, const std::string& name, Duration length, std::int64_t count = 1);
/// Of the first GPU.
void set_load(Usage& usage, Reading utilization_percent, Reading sm_active_percent);
/// All its time is of one category.
Assessment made_up_assessment(Category category, Basis basis, double seconds = 10);
/// It has no facts. Without a form, it has the first that its id has.
Finding made_up_finding(std::string_view id, Severity severity, std::optional<std::string_view> form = std::nullopt);
/// An imbalance whose title ends with the name of that host.
Finding finding_about(const std::string& host, Severity severity);

} // namespace gpuscope::test
