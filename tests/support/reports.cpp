#include "support/reports.hpp"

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
            .diagnosis = {.assessment = {.verdict = Verdict::gpu_compute, .confidence = Confidence::likely}}};
}

StepReport& add_step(Report& report, const std::string& name, Duration length, std::int64_t count) {
    return report.steps.emplace_back(StepReport{.name = name,
                                                .count = count,
                                                .duration = length,
                                                .usage = usage_for(length),
                                                .diagnosis = {.assessment = report.diagnosis.assessment}});
}

void set_load(Usage& usage, Reading utilization_percent, Reading sm_active_percent) {
    usage.gpus[0].metrics["utilization_percent"].mean = utilization_percent;
    usage.gpus[0].metrics["sm_active_percent"].mean = sm_active_percent;
}

Finding made_up_finding(std::string_view id, Severity severity, const std::string& title) {
    return {.id = id, .severity = severity, .title = title, .evidence = "It was seen.", .advice = "Mend it."};
}

} // namespace gpuscope::test
