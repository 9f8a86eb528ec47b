#include "diagnosis/iterations/find.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/iterations/sources.hpp"

namespace gpuscope::iterations {
namespace {

/// Of a longer run, evenly spaced minutes are kept.
constexpr std::size_t most_glimpses = 40'000;
/// Only the longest steps are searched for a loop in their stacks, which takes some milliseconds each.
constexpr std::size_t most_searched_steps = 12;
/// Two sources that differ by more have found different loops.
constexpr double same_loop = 1.3;

struct Glimpses {
    std::vector<Glimpse> kept;
    double seconds = 0; ///< of all, kept or not
    std::int64_t stride = 1;
    std::vector<LoopTurns> turns;

    void add(const Glimpse& glimpse) {
        seconds += glimpse.seconds;
        const Instant first = kept.empty() ? glimpse.time : kept.front().time;
        const auto is_skipped = [&](const Glimpse& each) { return (each.time - first) / 1min % stride != 0; };
        if (kept.size() >= most_glimpses) {
            stride *= 2;
            std::erase_if(kept, is_skipped);
        }
        if (kept.empty() || (glimpse.time > kept.back().time && !is_skipped(glimpse))) {
            kept.push_back(glimpse);
        }
    }
};

/// The thread that fed a GPU for longest.
std::uint32_t main_feeder(const lines::Blame& blame) {
    std::map<std::uint32_t, double> seconds{{0, 0.0}};
    for (const lines::Charge& charge : blame.charges) {
        seconds[charge.thread] += charge.worker_stack == 0 && !charge.is_set_aside ? charge.seconds : 0;
    }
    return std::ranges::max_element(seconds, {}, [](const auto& each) { return each.second; })->first;
}

/// By scope, for the run's work and its longest steps.
Result<std::map<std::size_t, Glimpses>> read_glimpses(Recording& recording, const RunEvidence& run,
                                                      std::span<const ScopeSpan> spans, const Report& report) {
    std::map<std::size_t, Glimpses> found;
    const lines::Blame& blame = run.whole.blame;
    if (!blame.table || run.parts.work.empty()) {
        return found;
    }
    std::vector<Duration> lengths = transformed(report.steps, &StepReport::duration);
    std::ranges::sort(lengths, std::greater());
    const Duration too_short = lengths.size() > most_searched_steps ? lengths[most_searched_steps] : 0s;
    const std::uint32_t feeder = main_feeder(blame);
    lines::Looks looks(*blame.table);
    Sweep sweep(spans);
    const auto add = [&](const StackSample& sample) {
        if (sample.thread != feeder || sample.stack == 0 || !looks.of(sample).import.empty()) {
            return;
        }
        const Glimpse glimpse{sample.time, to_seconds(sample.span), sample.stack,
                              lines::touches_gpu(looks.of(sample).role)};
        if (sample.time > run.parts.work.front().from && sample.time <= run.parts.work.back().to) {
            found[0].add(glimpse);
        }
        for (const Share& share : sweep.shares(sample.time - 1us, sample.time)) {
            if (report.steps[share.scope - 1].duration > too_short) {
                found[share.scope].add(glimpse);
            }
        }
    };
    Sweep row_sweep(spans);
    const auto add_turns = [&](const LoopTurns& row) {
        if (row.thread != feeder) {
            return;
        }
        // Start-up is over once a loop that feeds the GPU turns, so its rows are not cut to the work.
        if (row.from >= report.from) {
            found[0].turns.push_back(row);
        }
        for (const Share& share : row_sweep.shares(row.to - 1us, row.to)) {
            if (report.steps[share.scope - 1].duration > too_short) {
                found[share.scope].turns.push_back(row);
            }
        }
    };
    return recording.read_stacks(report.from, report.to, {.sample = add, .turns = add_turns}).map([&] {
        return std::move(found);
    });
}

} // namespace

Result<void> find(Recording& recording, const RunEvidence& run, std::span<const ScopeSpan> spans, Report& report) {
    const std::vector<std::optional<Iteration>> marked = from_marks(recording.steps(), report);
    auto glimpses = read_glimpses(recording, run, spans, report);
    RETURN_IF_FAILED(glimpses);
    for (std::size_t scope = 0; scope < marked.size(); ++scope) {
        Assessment& assessment =
            scope == 0 ? report.diagnosis.assessment : report.steps[scope - 1].diagnosis.assessment;
        std::optional<Iteration>& found = assessment.iteration;
        // Marks may be only those of a warm-up. And of a step that is an epoch, people want the batches.
        found = marked[scope];
        const bool is_epoch = found && scope > 0 && contains(lower_case(found->name), "epoch");
        if (found && !is_epoch && 2 * found->seconds * found->count >= assessment.ledger.judged()) {
            continue;
        }
        const Glimpses& own = (*glimpses)[scope];
        const auto sampled =
            own.kept.empty() ? std::nullopt : from_stacks(*run.whole.blame.table, own.kept, own.seconds, own.turns);
        const TraceSummary* const trace = (scope == 0 ? report.trace : report.steps[scope - 1].trace).get();
        const auto counted = trace != nullptr
                                 ? from_kernels(*trace, assessment.ledger, scope == 0 ? run.parts.work : Stretches(),
                                                report.info.interval)
                                 : std::nullopt;
        if (sampled && counted && std::abs(std::log(sampled->seconds / counted->seconds)) < std::log(same_loop)) {
            found = sampled; // The stacks time it better, and the kernels count it better.
            found->count = counted->count;
        } else if (counted || sampled) {
            found = counted && !(sampled && sampled->source == Iteration::Source::counter) ? counted : sampled;
        }
    }
    return {};
}

} // namespace gpuscope::iterations
