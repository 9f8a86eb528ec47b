#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "diagnosis/iterations/sources.hpp"
#include "stats/spread.hpp"

namespace gpuscope::iterations {
namespace {

/// Of the looks. A loop that begins anew more often may do so unseen: then about half of them find its counter lower.
constexpr double most_restarts = 0.25;
/// Fewer looks cannot show that share.
constexpr double least_looks_with_restarts = 20;
constexpr double least_turns_per_restart = 4;
/// A look is this late for a turn, on average.
constexpr double lateness_seconds = 0.05;

double counted_seconds(const LoopTurns& row) {
    return to_seconds(row.to - row.from - row.uncounted);
}

LoopTurns total_of(std::span<const LoopTurns> rows) {
    LoopTurns sum;
    for (const LoopTurns& row : rows) {
        sum.to += row.to - row.from;
        sum.uncounted += row.uncounted;
        sum.turns += row.turns;
        sum.looks += row.looks;
        sum.restarts += row.restarts;
    }
    return sum;
}

/// How many of the first rows are a warm-up. Its turns are slow while kernels load, and fast while their queue fills.
std::size_t warm_up_rows(std::span<const LoopTurns> rows) {
    const auto rate = [](const LoopTurns& row) { return row.turns / std::max(counted_seconds(row), 1e-3); };
    const double usual = median_of(transformed(rows, rate));
    std::size_t count = 0;
    while (count < rows.size() / 2 && rows[count].turns == 0) { // The first look came at any time in a turn.
        ++count;
    }
    for (count += count < rows.size() / 2 ? 1U : 0U; count < rows.size() / 2; ++count) {
        if (const double own = rate(rows[count]); 2 * own > usual && own < 2 * usual) {
            break;
        }
    }
    return count;
}

/// Of the mean, as a share of it. Neighbouring turns are alike, so it comes from a few long blocks of them.
double margin_of_rows(std::span<const LoopTurns> rows, double each_seconds) {
    const std::size_t blocks = std::min<std::size_t>(rows.size(), 10);
    std::vector<double> excess;
    for (std::size_t i = 0; i < blocks; ++i) {
        const std::size_t first = i * rows.size() / blocks;
        const LoopTurns block = total_of(rows.subspan(first, ((i + 1) * rows.size() / blocks) - first));
        excess.push_back(counted_seconds(block) - (each_seconds * block.turns));
    }
    const double chance =
        blocks > 1 ? student_t(blocks - 1) * std::sqrt(variance_of(excess) * static_cast<double>(blocks)) : 0;
    return std::hypot(chance, std::min(each_seconds, 2 * lateness_seconds)) / counted_seconds(total_of(rows));
}

} // namespace

std::optional<Iteration> from_counter(std::span<const LoopTurns> rows, const Stay& stay) {
    const LoopTurns all = total_of(rows);
    const std::span<const LoopTurns> steady = rows.subspan(rows.empty() ? 0 : warm_up_rows(rows));
    const LoopTurns sum = total_of(steady);
    if (all.turns < least_turns || sum.turns < 2 || counted_seconds(sum) <= 0 ||
        3 * counted_seconds(all) < to_seconds(stay.to - stay.from) - stay.away_seconds ||
        all.restarts > (all.looks < least_looks_with_restarts ? 0 : most_restarts * all.looks) ||
        all.turns < least_turns_per_restart * all.restarts) {
        return std::nullopt;
    }
    // Around a restart the loop is taken to turn as usual, except while the job was elsewhere, as in a validation.
    const double usual = counted_seconds(sum) / sum.turns;
    const double seconds = to_seconds(sum.to - sum.from);
    const double away = stay.away_seconds * seconds / std::max(to_seconds(stay.to - stay.from), seconds);
    const double unseen = std::max(to_seconds(sum.uncounted) - away, 0.0) / usual;
    const double mean = seconds / (sum.turns + unseen);
    // The turn in which the first look came is counted, but a fast loop may have made others before it.
    const double before = std::clamp(to_seconds(rows.front().from - stay.from), 0.0, 4 * lateness_seconds) *
                          rows.front().turns / std::max(counted_seconds(rows.front()), 1e-3);
    const double after = std::max(to_seconds(stay.to - rows.back().to), 0.0) / mean;
    return Iteration{.seconds = mean,
                     .count = std::round(before + all.turns + unseen + after),
                     .basis = Basis::measured,
                     .source = Iteration::Source::counter,
                     .margin_seconds = mean * (margin_of_rows(steady, usual) + (0.1 * unseen / (sum.turns + unseen)))};
}

} // namespace gpuscope::iterations
