#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/metric_table.hpp"

// The format of a recording; docs/reference/format.md describes it for users. What must stay true:
//
// - Every file that a release wrote opens in every later one. tests/data/recordings has one of each version.
// - Within a version, tables, columns, metrics and facts may be added; a reader ignores what it does not know.
// - Each commit leaves a whole recording: all rows up to the fact duration_seconds, and all that they refer to.
// - Readings are only appended, in the order of their keys, so pages are full and time needs no index.
// - No WAL, which needs shared memory, and nothing that SQLite 3.26 (RHEL 8) cannot read.

namespace gpuscope::store {

inline constexpr int application_id = 0x47505553; // "GPUS"
inline constexpr int format_version = 1;

/// A table of readings, with a view in real units. To be small, it holds whole numbers in a scale of each metric's
/// own, gains a metric's column only with its first value, and has time in its key: milliseconds × `slots` + slot.
struct PackedTable {
    std::string_view name;
    std::string_view view;
    std::int64_t slots = 1;
    std::string_view slot_name; ///< empty if the slot only keeps keys apart
    std::span<const std::string_view> fixed_columns;
    std::span<const MetricInfo> metrics;

    /// Of a row: the key, the fixed columns, and every metric.
    [[nodiscard]] constexpr std::size_t width() const { return first_metric() + metrics.size(); }
    [[nodiscard]] constexpr std::size_t first_metric() const { return 1 + fixed_columns.size(); }
};

enum Packed : std::uint8_t {
    gpu_rows,
    spike_rows,
    gpu_process_rows,
    host_rows,
    job_rows,
    task_rows,
    slice_rows,
    packed_count
};

inline constexpr std::int64_t most_gpus = 256;
inline constexpr std::int64_t most_rows_at_once = 65536;
inline constexpr std::array<std::string_view, 2> spike_columns{"earlier_ms", "memory_used_bytes"};
inline constexpr std::array<std::string_view, 5> gpu_process_columns{"gpu", "process", "lists", "slice", "owner"};
inline constexpr std::array<std::string_view, 2> task_columns{"process", "thread"};
inline constexpr std::array<std::string_view, 2> slice_columns{"gpu", "slice"};
inline constexpr std::array slice_metrics{*std::ranges::find(gpu_metrics, "sm_active_percent", &MetricInfo::name)};

inline constexpr std::array<PackedTable, packed_count> packed_tables{{
    {"packed_gpus", "gpu_readings", most_gpus, "gpu", {}, gpu_metrics},
    {"packed_spikes", "memory_spikes", most_gpus, "gpu", spike_columns, {}},
    {"packed_gpu_processes", "gpu_process_readings", most_rows_at_once, "", gpu_process_columns, process_metrics},
    {"packed_host", "host_readings", 1, "", {}, host_metrics},
    {"packed_job", "job_readings", 1, "", {}, job_metrics},
    {"packed_tasks", "task_readings", most_rows_at_once, "", task_columns, task_metrics},
    {"packed_slices", "slice_readings", most_rows_at_once, "", slice_columns, slice_metrics},
}};

/// The bits of the column `lists`.
enum ProcessList : std::uint8_t { compute_list = 1, graphics_list = 2, mps_list = 4 };

/// A stored number is the value times this. A file lists its own factors, so these may change.
double storage_factor(const MetricInfo& metric);
double packed(const MetricInfo& metric, double factor, double value);

/// Makes an empty recording.
std::string schema_sql();
/// Adds a metric's column. `present` names the table's columns afterwards.
std::string add_column_sql(const PackedTable& table, const MetricInfo& metric, const std::vector<std::string>& present);

} // namespace gpuscope::store
