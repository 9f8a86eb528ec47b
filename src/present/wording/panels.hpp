#pragma once

// Which metrics share a plot, and how each is drawn. The monitor, the page and the figure of R and Python all use this.

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "model/metrics.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope::plots {

/// Whose metric it is, in the order of `Curve::metric`.
enum class Scope : std::uint8_t { gpu, host, job };

struct Curve {
    std::variant<GpuMetric, HostMetric, JobMetric> metric;
    std::string_view label;       ///< in a figure's key
    std::string_view short_label; ///< in the monitor
    Tone tone = Tone::utilization;
    bool is_area = false; ///< where it shares a plot. Lines are drawn in front of areas.

    [[nodiscard]] Scope scope() const { return static_cast<Scope>(metric.index()); }
    [[nodiscard]] std::size_t row() const;
    [[nodiscard]] const MetricInfo& info() const;
};

struct Panel {
    std::string_view id;
    std::string_view title;        ///< where the page says whose plot it is
    std::string_view figure_title; ///< empty if a figure has no such panel
    std::vector<Curve> curves;
    double least_top = 100;         ///< the monitor's axis reaches at least this
    std::optional<GpuMetric> limit; ///< the most that its curves can reach
};

std::span<const Panel> panels();
/// The id must be one of theirs.
const Panel& panel(std::string_view id);

} // namespace gpuscope::plots
