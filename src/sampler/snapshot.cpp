#include "sampler/snapshot.hpp"

#include <algorithm>

#include "health/faults.hpp"
#include "sampler/sampler.hpp"

namespace gpuscope {
namespace {

constexpr Duration counter_span = 500ms;
/// Between the readings that tell a lasting gap in memory from an allocation in flight.
constexpr Duration confirmation_span = 50ms;
/// Intel's cards count their idle time in milliseconds.
constexpr Duration rate_span = 200ms;
constexpr int most_rounds = 3;

bool gap_is_unconfirmed(const GpuSample& gpu) {
    return gpu.read_at && gpu.readings["memory_unattributed_bytes"].reason() == Reason::not_read;
}

/// Some GPUs give only counters, so their utilisation takes two readings.
bool awaits_rate(const GpuSample& gpu) {
    return gpu.read_at && gpu.readings["utilization_percent"].reason() == Reason::not_read;
}

} // namespace

Sample take_snapshot(const SamplerOptions& options, SnapshotExtras extras) {
    Sampler sampler(options, {.without_gpm = extras.counters ? Reason::none : Reason::not_read,
                              .extras = extras.every_metric,
                              .energy = extras.counters,
                              .xids = extras.xid_support,
                              .pcie = extras.counters});
    if (extras.properties) {
        sampler.want_properties();
    }
    if (extras.cuda) {
        sampler.want_cuda();
    }
    int least_rounds = extras.counters || extras.properties || extras.cuda ? 2 : 1;
    for (int rounds = 0;;) {
        PollSet poll;
        sampler.watch(poll);
        poll.wait();
        if (!sampler.advance(poll)) {
            continue;
        }
        const Sample& sample = sampler.sample();
        ++rounds;
        if (least_rounds == 1 && std::ranges::any_of(sample.gpus, health::may_have_stuck_clock)) {
            sampler.want_properties(); // They have its highest clock.
            least_rounds = rounds + 1;
        }
        const bool needs_rate = rounds == 1 && std::ranges::any_of(sample.gpus, awaits_rate);
        least_rounds = std::max(least_rounds, needs_rate ? 2 : 1);
        const bool any_answers = std::ranges::count(sample.gpus, GpuStatus::ok, &GpuSample::status) > 0;
        if (!any_answers || rounds == most_rounds ||
            (rounds >= least_rounds && std::ranges::none_of(sample.gpus, gap_is_unconfirmed))) {
            return sample;
        }
        sampler.next_tick_after(extras.counters ? counter_span : needs_rate ? rate_span : confirmation_span);
    }
}

} // namespace gpuscope
