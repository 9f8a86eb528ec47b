#pragma once

// What `run --trace` and `--nvtx` learn inside a job: sums, never single records. docs/reference/trace.md explains them
// to users.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/time.hpp"

namespace gpuscope {

/// What a sum is of. Those marked "process" belong to no GPU. The ids, and the names listed here, are stored.
enum class TraceKind : std::uint8_t {
    /// `seconds` that a process spent on a GPU in one way: "kernels", "collectives", "copies_in", "copies_out",
    /// "device_copies" (with fills, and between GPUs), "setup", "gaps", "untraced" (no records came). Where several
    /// go on at once, the time counts for the first in this list, so together they are the time since it started
    /// CUDA. A sum may be negative: a record that came late then takes time from one that was sent before.
    budget,
    /// Process: `seconds` in which any thread was in a call that waits for the GPU, and the `count` of calls.
    blocked,
    /// By demangled name: `count`, `seconds`, `durations`, all their blocks as `amount`, and `filled_seconds`.
    kernel,
    collective, ///< the same, for kernels of NCCL and NVSHMEM
    /// `count`, `seconds` and bytes as `amount`, by route: "in_pageable", "in_pinned", "in_managed", the same three
    /// with "out_", "device", "peer", "host", "fill".
    copy,
    /// The most bytes that the process held, as `amount`: "device"; of the process, "managed" and "pinned". Sums
    /// combine by their maximum. A sampled one is a lower bound.
    memory,
    /// Managed memory: `count`, `seconds` and bytes as `amount` of "in", "out" and "peer"; the `count` of
    /// "gpu_faults"; of the process, the `count` of "cpu_faults".
    migration,
    /// Process: `count` and `seconds` of "context", "context_end", "module", "module_end", "function" (loaded lazily),
    /// "compile", "allocation", "free"; and the `count` of "thread": those that were new when they made such a call
    /// or waited. They may lie within each other.
    setup,
    /// Process: `count`, `seconds` and `durations` of the NVTX ranges of a name that did not become steps, being too
    /// many or too short. Others of that name may have.
    range,
    /// Process: the `count` of records that were lost, by the cause in a few words.
    dropped,
};

inline constexpr auto trace_kind_ids = std::to_array<std::string_view>(
    {"budget", "blocked", "kernel", "collective", "copy", "memory", "migration", "setup", "range", "dropped"});

std::string_view trace_kind_id(TraceKind kind);
std::optional<TraceKind> trace_kind_of(std::string_view id);

/// Whether a kernel of this name exchanges data between GPUs.
inline bool is_collective_kernel(std::string_view name) {
    const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    return has("ncclDevKernel") || has("ncclKernel") || has("ncclSym") || has("nvshmem") || has("cross_device_reduce");
}

/// How many things took how long, in classes that are 9% wide.
class DurationCounts {
public:
    /// Of "CLASS:COUNT CLASS:COUNT", where class n starts at 2^(n/8) ns. What is not of that form is left out.
    static DurationCounts parse(std::string_view text);
    [[nodiscard]] std::string text() const;

    void count(std::int64_t nanoseconds);
    void add(const DurationCounts& other, double weight = 1);
    /// Within 4.5%. None if there are none.
    [[nodiscard]] std::optional<double> median_seconds() const;

private:
    std::map<int, double> counts_;
};

/// The numbers of a sum. TraceKind says which of them count, and what `amount` is.
struct TraceTotals {
    double count = 0;
    double seconds = 0;
    double amount = 0;
    /// Each kernel's time, times the share of the GPU's multiprocessors that its grid had a block for.
    double filled_seconds = 0;
    DurationCounts durations;

    /// `weight` does not apply to a maximum.
    void add(TraceKind kind, const TraceTotals& other, double weight = 1);
};

/// One process's use of one GPU, or with no `gpu_uuid` the process itself. Texts are untrusted bytes.
struct TraceLane {
    int pid = 0;
    std::string process_name;
    std::string gpu_uuid; ///< as NVML writes it; for a MIG slice, that of its GPU
    int multiprocessors = 0;
    std::string host;        ///< only where a job has several, since they may have the same PID
    std::optional<int> rank; ///< as in ProcessIdentity

    /// What the lanes of one process have in common.
    using Process = std::tuple<int, std::string, std::string, std::optional<int>>;
    [[nodiscard]] Process process() const { return {pid, process_name, host, rank}; }
    auto operator<=>(const TraceLane&) const = default;
};

/// What one lane did of one thing, between two times, while exactly the given steps were open. So sums by step are
/// exact, however long the span; those for a part of the run are not. Budgets and memory have spans of a second or
/// so, the rest of ten or more. Spans may overlap, and come in no order.
struct TraceSum {
    TraceKind kind = TraceKind::budget;
    Instant from;
    Instant to;
    TraceLane lane;
    std::vector<std::string> steps; ///< their names, sorted
    std::string name;
    /// Only in old recordings, where a job that launched often was traced in short windows: the sum was measured in
    /// one. The process's "untraced" time is then taken to have been like its windows.
    bool sampled = false;
    TraceTotals totals;
};

/// The sum lasts until the call returns.
struct TraceVisitor : std::function<void(const TraceSum&)> {
    using function::function;
};

} // namespace gpuscope
