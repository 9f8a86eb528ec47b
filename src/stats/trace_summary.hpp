#pragma once

// What was traced inside a job, added up for a run, a step or a part of the time. model/trace.hpp has the names.

#include <map>
#include <memory>

#include "model/reading.hpp"
#include "model/trace.hpp"

namespace gpuscope {

/// How far a figure can be trusted. A sum has the last of its parts'.
enum class Precision : std::uint8_t { exact, lower_bound, estimate };

std::string_view basis_id(Precision basis);

/// A name that a sum can have, and what people call it.
struct TraceName {
    std::string_view name;
    std::string_view label;
};

/// They add up to the time since a process started CUDA. "untraced" is only what no window stands for.
inline constexpr auto traced_uses = std::to_array<TraceName>({{"kernels", "kernels"},
                                                              {"collectives", "collectives"},
                                                              {"copies_in", "copies in"},
                                                              {"copies_out", "copies out"},
                                                              {"device_copies", "on device"},
                                                              {"setup", "set-up"},
                                                              {"gaps", "gaps"},
                                                              {"untraced", "untraced"}});
/// In a budget, beside those: how much of them was not traced, but scaled up from windows.
inline constexpr std::string_view scaled_use = "scaled";

/// All the sums of one kind and name.
struct TracedItem {
    /// What is left over where there are too many names.
    static constexpr std::string_view others = "(others)";

    std::string name;
    TraceTotals totals;
    Precision basis = Precision::exact;
    double later_count = 0; ///< of the count, what came after its process's start-up

    void add(TraceKind kind, const TracedItem& other);
    [[nodiscard]] Reading median_seconds() const;
    /// The `amount` for each: a kernel's blocks, or a copy's bytes.
    [[nodiscard]] Reading mean_amount() const;
    [[nodiscard]] Reading bytes_per_second() const;
    /// From 0 to 1: the share of the multiprocessors that a kernel had a block for.
    [[nodiscard]] Reading fill() const;
};

class TraceFigures {
public:
    /// Beyond twice `most` names of a kind, all but the `most` longest become TracedItem::others.
    void add(TraceKind kind, const TracedItem& item, std::size_t most = SIZE_MAX / 2);
    void add(TraceKind kind, const TraceFigures& other);
    void add(const TraceFigures& other);
    /// Late records take time from earlier sums, so a part of a run can come out below nothing.
    void drop_negatives();
    /// The recording lacks the CUDA calls of a process in these figures, so its waits and allocations are unknown.
    void set_calls_unknown() { calls_unknown_ = true; }
    [[nodiscard]] bool calls_unknown() const { return calls_unknown_; }

    [[nodiscard]] bool has(TraceKind kind) const { return !of_kind(kind).empty(); }
    /// Null if there is none.
    [[nodiscard]] const TracedItem* find(TraceKind kind, std::string_view name) const;
    /// All zero if there is none.
    [[nodiscard]] TracedItem of(TraceKind kind, std::string_view name) const;
    [[nodiscard]] TracedItem sum(TraceKind kind) const;
    /// The longest first. What is beyond `most` comes last, as one.
    [[nodiscard]] std::vector<TracedItem> top(TraceKind kind, std::size_t most = SIZE_MAX) const;

    /// Of one of `traced_uses`.
    [[nodiscard]] double seconds(std::string_view use) const;
    /// Of all of them.
    [[nodiscard]] double seconds() const;
    /// Of those in which the GPU did something other than collectives.
    [[nodiscard]] double useful_seconds() const;

private:
    using Items = std::map<std::string, TracedItem, std::less<>>;

    [[nodiscard]] const Items& of_kind(TraceKind kind) const { return items_.at(static_cast<std::size_t>(kind)); }

    std::array<Items, trace_kind_ids.size()> items_;
    bool calls_unknown_ = false;
};

/// Its figures include the time that its processes were blocked.
struct TracedGpu {
    std::string uuid;
    int multiprocessors = 0;
    TraceFigures figures;
};

struct TracedProcess {
    int pid = 0; ///< 0 for all that are not listed, as one
    std::string name;
    std::string host; ///< as in a TraceLane, like `rank`
    std::optional<int> rank;
    TraceFigures figures; ///< its own, and its GPUs' together
    std::vector<TracedGpu> gpus;
};

/// Wherever processes are put together, times add up, and a peak of memory is that of the one that held most.
struct TraceSummary {
    TraceFigures figures;
    std::vector<TracedGpu> gpus;          ///< the one with most useful work first
    std::vector<TracedProcess> processes; ///< likewise

    /// Null if it has nothing of that GPU.
    [[nodiscard]] const TracedGpu* gpu(std::string_view uuid) const;
    /// How much longer processes waited for their GPUs than the traced work took, or 0 if that is little. The GPU
    /// then did something that the trace lacks, such as kernels that it launched itself.
    [[nodiscard]] double unexplained_wait_seconds() const;
};

} // namespace gpuscope
