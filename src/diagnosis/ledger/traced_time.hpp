#pragma once

// What a trace adds to the ledger: how long each process used each GPU, and for what.

#include <optional>
#include <span>

#include "diagnosis/polling/evidence.hpp"
#include "model/recording.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope {

/// The seconds of one process on one GPU, or of several together.
struct LaneTime {
    TraceLane lane;
    double kernels = 0; ///< with copies within the GPU
    double collectives = 0;
    double uploads = 0;
    double downloads = 0;
    double setup = 0;
    double gaps = 0;
    double untraced = 0;
    /// Of `collectives`: what it was in them for longer than the rank that came last, round by round. See rounds.hpp.
    double waited = 0;
    double wavering = 0;    ///< the sum of the changes in that from one round to the next
    bool is_scaled = false; ///< An old recording has only short windows of it, which stand for the rest.

    void add(const LaneTime& other, double weight = 1);
    [[nodiscard]] double useful() const { return kernels + uploads + downloads; }
    [[nodiscard]] double traced() const { return useful() + collectives + setup + gaps; }
};

using TracedTime = std::vector<LaneTime>;

/// By the GPU's UUID, which is all that each sum's lane has.
std::map<std::string, LaneTime> sum_by_gpu(const TracedTime& traced);

struct TraceWindow {
    Instant from;
    Instant to;
    std::optional<std::string> step; ///< Only time in this step counts.
    /// The GPU did next to nothing just outside it, so the work of a sum that lies across its edge belongs inside.
    bool has_all_work = false;
};

/// One answer for each window, in one pass. Nothing outside `from` and `to` counts.
Result<std::vector<TracedTime>> read_traced_time(Recording& recording, Instant from, Instant to,
                                                 std::span<const TraceWindow> windows);

/// The ledger of one GPU, with traced time in the place of polling's estimates wherever there is some. The trace says
/// how long the GPU was idle, and polling what the host did meanwhile. `sums` are the GPU's kernels and copies.
Ledger with_traced_time(const Ledger& polled, const evidence::Load& load, const LaneTime& time,
                        const TraceFigures& sums);

} // namespace gpuscope
