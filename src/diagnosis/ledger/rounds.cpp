#include "diagnosis/ledger/rounds.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/text.hpp"
#include "stats/trace_reader.hpp"

namespace gpuscope {
namespace {

/// Of more, only so many are compared, spread over the run. They stand for the rest.
constexpr std::size_t most_rounds = 500;
/// Fewer cannot tell a change with the data from a single event.
constexpr std::size_t least_rounds = 3;

using Round = std::pair<Instant, Instant>;

/// The outermost step that the first writer marked often enough. None if it marked none.
std::vector<Round> marked_rounds(const Steps& steps, Instant from, Instant to) {
    std::map<std::size_t, std::vector<Instant>> starts;
    for (const Steps::Occurrence& step : steps.occurrences) {
        if (step.writer == steps.occurrences.front().writer && step.start >= from && step.start <= to) {
            starts[step.name].push_back(step.start);
        }
    }
    std::vector<Round> rounds;
    for (const auto& [name, times] : starts) {
        if (times.size() > least_rounds && (rounds.empty() || times.size() <= rounds.size())) {
            rounds.clear();
            for (std::size_t i = 1; i < times.size(); ++i) {
                rounds.emplace_back(times[i - 1], times[i]);
            }
        }
    }
    return rounds;
}

std::vector<Round> seconds_between(Instant from, Instant to) {
    std::vector<Round> rounds;
    for (Instant start = from; start + 1s <= to; start += 1s) {
        rounds.emplace_back(start, start + 1s);
    }
    return rounds;
}

} // namespace

Result<void> read_waits_by_round(Recording& recording, Instant from, Instant to, TracedTime& times) {
    std::vector<Round> all = marked_rounds(recording.steps(), from, to);
    const bool is_marked = !all.empty();
    all = is_marked ? std::move(all) : seconds_between(from, to);
    std::vector<Round> rounds;
    for (std::size_t i = 0; i < all.size(); i += 1 + (all.size() / most_rounds)) {
        rounds.push_back(all[i]);
    }
    std::map<TraceLane, std::vector<double>> by_lane;
    for (const LaneTime& time : times) {
        if (time.collectives > 0) {
            by_lane[time.lane].resize(rounds.size());
        }
    }
    if (by_lane.size() < 2 || rounds.size() < least_rounds) {
        return {};
    }
    bool is_pipeline = false;
    RETURN_IF_FAILED(recording.read_trace([&](const TraceSum& sum) {
        is_pipeline = is_pipeline || (sum.kind == TraceKind::collective && contains(sum.name, "SendRecv"));
        const auto lane =
            by_lane.find(by_lane.contains(sum.lane) ? sum.lane : TraceLane{.gpu_uuid = sum.lane.gpu_uuid});
        if (sum.kind != TraceKind::budget || sum.name != "collectives" || lane == by_lane.end()) {
            return;
        }
        auto round = std::ranges::upper_bound(rounds, sum.from, {}, &Round::second);
        for (; round != rounds.end() && round->first < sum.to; ++round) {
            lane->second[static_cast<std::size_t>(round - rounds.begin())] +=
                sum.totals.seconds * share_between(sum, round->first, round->second);
        }
    }));
    if (is_pipeline && !is_marked) { // Within an iteration, its stages wait for each other by design.
        return {};
    }
    std::vector<double> least = by_lane.begin()->second;
    for (const auto& [lane, own] : by_lane) {
        std::ranges::transform(own, least, least.begin(), std::ranges::min);
    }
    const double least_sum = std::reduce(least.begin(), least.end());
    for (LaneTime& time : times) {
        if (const auto lane = by_lane.find(time.lane); lane != by_lane.end()) {
            const double sum = std::reduce(lane->second.begin(), lane->second.end());
            time.waited = sum > 0 ? time.collectives * std::clamp(1 - (least_sum / sum), 0.0, 1.0) : 0;
            const auto wait_in = [&](std::size_t round) { return lane->second[round] - least[round]; };
            for (std::size_t round = 1; round < rounds.size() && sum > 0; ++round) {
                time.wavering += std::abs(wait_in(round) - wait_in(round - 1)) * time.collectives / sum;
            }
        }
    }
    return {};
}

} // namespace gpuscope
