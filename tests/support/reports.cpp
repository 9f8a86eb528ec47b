#include "support/reports.hpp"

#include "diagnosis/verdict.hpp"
#include "present/wording/conclusions.hpp"
#include "support/samples.hpp"

namespace gpuscope::test {
namespace {

Usage usage_for(Duration length) {
    Usage usage{.gpus = std::vector<GpuUsage>(1), .energy_joules = 400 * to_seconds(length)};
    set_load(usage, 90, 80);
    usage.gpus[0].metrics["memory_used_bytes"].max = 10 * gibibyte;
    usage.job["cpu_percent"].mean = 100;
    return usage;
}

} // namespace

Report made_up_report(Duration length) {
    return {.info = {.subject = Subject::command,
                     .command = "python train.py",
                     .driver = {.version = "580.1"},
                     .start = {start},
                     .end = start + length,
                     .interval = 200ms,
                     .complete = true,
                     .exit_code = 0},
            .from = start,
            .to = start + length,
            .gpus = {{.device = {.uuid = "GPU-0", .name = "NVIDIA H200"}, .in_job = true, .counts = true}},
            .usage = usage_for(length),
            .diagnosis = {.assessment = made_up_assessment(Category::arithmetic, Basis::sampled, to_seconds(length))}};
}

StepReport& add_step(Report& report, const std::string& name, Duration length, std::int64_t count) {
    return report.steps.emplace_back(
        StepUsage{.name = name, .count = count, .duration = length, .usage = usage_for(length)},
        StepDiagnosis{report.diagnosis.assessment});
}

void set_load(Usage& usage, Reading utilization_percent, Reading sm_active_percent) {
    usage.gpus[0].metrics["utilization_percent"].mean = utilization_percent;
    usage.gpus[0].metrics["sm_active_percent"].mean = sm_active_percent;
}

Assessment made_up_assessment(Category category, Basis basis, double seconds) {
    Ledger ledger;
    ledger.add(category, seconds, basis);
    return judge(ledger, std::nullopt);
}

Finding made_up_finding(std::string_view id, Severity severity, std::optional<std::string_view> form) {
    Finding finding;
    finding.id = id;
    finding.severity = severity;
    finding.form = form.value_or(std::ranges::find(wording::finding_wordings(), id, &wording::Wording::id)->form);
    return finding;
}

Finding finding_about(const std::string& host, Severity severity) {
    Finding finding = made_up_finding("imbalance", severity, "task");
    finding.facts.set("task", std::vector<Task>{{.host = host}});
    return finding;
}

} // namespace gpuscope::test
