#include "present/terminal/metrics_text.hpp"

#include <span>

#include "base/text.hpp"
#include "model/metric_table.hpp"

namespace gpuscope {
namespace {

std::string section(std::string_view title, std::span<const MetricInfo> metrics) {
    std::string text = formatted("\n## {}\n\n| Name | Meaning |\n|---|---|\n", title);
    for (const MetricInfo& metric : metrics) {
        text += formatted("| `{}` | {} |\n", metric.name, metric.help);
    }
    return text;
}

} // namespace

std::string metrics_markdown() {
    return "# Metrics\n\n"
           "`gpuscope metrics` prints this page. The names are those in JSON, where an unknown value is `null`.\n"
           "GPM is NVIDIA's GPU Performance Monitoring, on Hopper and newer data-centre GPUs.\n" +
           section("GPU", gpu_metrics) + section("Process", process_metrics) + section("Host", host_metrics) +
           section("Recorded job", job_metrics) + section("Process or thread of a recorded job", task_metrics);
}

} // namespace gpuscope
