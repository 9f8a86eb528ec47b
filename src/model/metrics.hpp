#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "model/metric_table.hpp"
#include "model/reading.hpp"

namespace gpuscope {

/// A row of a metric table. Code names it by a string literal, which is looked up while compiling:
/// a misspelt name is a compile error, and there is no enumeration to keep in step with the table.
template <const auto& Table> class Metric {
public:
    static constexpr std::size_t count = Table.size();

    consteval Metric(const char* name) {
        while (Table.at(row_).name != name) {
            ++row_;
        }
    }

    static constexpr std::array<Metric, count> all() {
        return []<std::size_t... Row>(std::index_sequence<Row...>) {
            return std::array{Metric(Row)...};
        }(std::make_index_sequence<count>());
    }

    [[nodiscard]] constexpr std::size_t row() const { return row_; }
    [[nodiscard]] constexpr const MetricInfo& info() const { return Table[row_]; }

    /// The reading, or `implausible` if it is outside the metric's range or no number.
    [[nodiscard]] constexpr Reading checked(Reading reading) const {
        const bool plausible = !reading.known() || (reading.value() >= info().min && reading.value() <= info().max);
        return plausible ? reading : Reason::implausible;
    }

    constexpr bool operator==(const Metric&) const = default;

private:
    constexpr explicit Metric(std::size_t row) : row_(row) {}

    std::size_t row_ = 0;
};

/// One `T` for each metric of a table.
template <class Key, class T> class PerMetric {
public:
    constexpr T& operator[](Key metric) { return items_[metric.row()]; }
    constexpr const T& operator[](Key metric) const { return items_[metric.row()]; }
    constexpr void fill(const T& item) { items_.fill(item); }
    /// In the order of the table.
    constexpr std::array<T, Key::count>& items() { return items_; }
    [[nodiscard]] constexpr const std::array<T, Key::count>& items() const { return items_; }
    bool operator==(const PerMetric&) const = default;

private:
    std::array<T, Key::count> items_{};
};

template <class Key> void drop_implausible(PerMetric<Key, Reading>& readings) {
    for (const Key metric : Key::all()) {
        readings[metric] = metric.checked(readings[metric]);
    }
}

using GpuMetric = Metric<gpu_metrics>;
using ProcessMetric = Metric<process_metrics>;
using HostMetric = Metric<host_metrics>;
using JobMetric = Metric<job_metrics>;
using TaskMetric = Metric<task_metrics>; ///< of one process or thread of a job

using GpuReadings = PerMetric<GpuMetric, Reading>;
using ProcessReadings = PerMetric<ProcessMetric, Reading>;
using HostReadings = PerMetric<HostMetric, Reading>;
using JobReadings = PerMetric<JobMetric, Reading>;
using TaskReadings = PerMetric<TaskMetric, Reading>;

} // namespace gpuscope
