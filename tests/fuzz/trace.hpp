#pragma once

// The input is what the library in a job has written, as in record/trace/wire.hpp. Its sums go on into a pool.

#include <ranges>

#include "fuzz/promises.hpp"
#include "record/trace/decoder.hpp"
#include "record/trace/sum_merger.hpp"

namespace gpuscope::test::fuzz {

inline void check_sum(const TraceSum& sum) {
    const TraceTotals& totals = sum.totals;
    require(Instant() <= sum.from && sum.from <= sum.to, "a sum's span runs forwards");
    require(std::min({totals.count, totals.amount, totals.filled_seconds}) >= 0 && std::isfinite(totals.seconds),
            "a sum's counts are not negative");
    require(totals.seconds >= 0 || sum.kind == TraceKind::budget, "only a budget takes time back");
    require(is_utf8(sum.name) && is_utf8(sum.lane.process_name) && is_utf8(sum.lane.gpu_uuid) &&
                std::ranges::all_of(sum.steps, is_utf8),
            "a sum's texts are UTF-8");
    require(sum.steps.size() <= StepTracker::deepest, "a sum has a bounded number of ranges");
    require(totals.durations.text().empty() != totals.durations.median_seconds().has_value(),
            "durations have a median");
}

inline void check_callers(const TraceSum& sum, const trace::CallerShares& callers) {
    trace::CallerShare all;
    for (const auto& [caller, share] : callers) {
        require(share.count >= 0 && share.seconds >= 0, "a caller's share is not negative");
        require(!caller.stack || caller.stack->python.size() + caller.stack->native.size() <= trace::deepest_stack,
                "a stack has a bounded depth");
        all = {all.count + share.count, all.seconds + share.seconds};
    }
    require(std::abs(all.count - sum.totals.count) <= sum.totals.count * 1e-9 &&
                std::abs(all.seconds - sum.totals.seconds) <= sum.totals.seconds * 1e-9,
            "callers add up to their sum");
}

inline std::size_t run_trace(std::string_view input) {
    constexpr double bytes_a_second = 10; // So few that the period changes.
    Instant time(1s);
    trace::SumMerger pool(time, 1s, bytes_a_second);
    double count_in = 0;
    double count_out = 0;
    const TraceVisitor take_pooled = [&](const TraceSum& sum) {
        check_sum(sum);
        count_out += sum.totals.count;
    };
    const trace::SumMerger::CallerVisitor take_callers = check_callers;
    std::size_t sums = 0;
    const auto take_sum = [&](TraceSum sum, std::uint64_t, const trace::CallerShares& callers) {
        check_sum(sum);
        ++sums;
        count_in += sum.totals.count;
        pool.add(std::move(sum), callers);
    };
    std::map<std::int64_t, Instant> ends;
    const auto take_step = [&](const Step& step, bool is_new) {
        require(step.id > trace::Decoder::first_step_id && step.start <= step.end && step.depth >= 0 &&
                    is_utf8(step.name),
                "a step runs forwards, and has an id of its own");
        require(is_new ? !ends.contains(step.id) : ends.at(step.id) == never, "a step is new once, and ends once");
        ends[step.id] = step.end;
    };
    trace::Decoder decoder({.sum = take_sum,
                            .step = take_step,
                            .note = [](const std::string& note) { require(is_utf8(note), "a note is UTF-8"); },
                            .ask = [&] { pool.take(time += 2s, take_pooled, take_callers); }});
    for (const std::string_view line : split(input, '\n')) {
        decoder.take(line);
    }
    decoder.finish(time);
    pool.take(never, take_pooled, take_callers);
    require(std::ranges::count(ends | std::views::values, never) == 0, "each step ends");
    require(std::abs(count_in - count_out) <= count_in * 1e-9, "the pool loses no count");
    return sums + ends.size();
}

} // namespace gpuscope::test::fuzz
