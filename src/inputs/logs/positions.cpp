#include "inputs/logs/positions.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/lists.hpp"

namespace gpuscope::logs {
namespace {

/// More than one machine has. A longer run of rows is a capture of its own.
constexpr std::size_t most_guessed = 16;
constexpr Duration longest_query = 500ms;
constexpr Duration quick_query = 50ms;

constexpr NoteKind short_ticks{
    "reading has no row for one of the GPUs, so its values may be shown for the wrong GPUs",
    "readings have no row for one of the GPUs, so their values may be shown for the wrong GPUs"};

/// Whether most rows come in runs of `count`. `starts[i]` says if row i + 1 starts a run.
bool comes_in_runs(const std::vector<bool>& starts, std::size_t count) {
    std::size_t rows_in_runs = 0;
    std::size_t run = 1;
    for (const bool start : starts) {
        rows_in_runs += start && run == count ? count : 0;
        run = start ? 1 : run + 1;
    }
    if (rows_in_runs == 0) {
        return false;
    }
    // The last run may have been cut short.
    return 2 * (rows_in_runs + (run <= count ? run : 0)) > starts.size() + 1;
}

/// The pause that parts ticks of `count` rows, if the gaps between the rows show one.
std::optional<Duration> find_pause(const std::vector<Duration>& gaps, std::size_t count) {
    if (gaps.size() < count) {
        return std::nullopt;
    }
    std::vector<Duration> longest = gaps;
    std::ranges::sort(longest, std::greater());
    const Duration pause = std::min(longest[gaps.size() / count / 2] / 2, longest_query);
    const std::vector<bool> starts = transformed(gaps, [&](Duration gap) { return gap > pause; });
    return comes_in_runs(starts, count) ? std::optional(pause) : std::nullopt;
}

/// A loop around nvidia-smi writes a header for each tick.
std::optional<std::size_t> count_by_headers(const std::deque<Row>& rows) {
    std::vector<bool> starts = transformed(rows, &Row::starts_block);
    starts.erase(starts.begin());
    for (std::size_t count = 1; count <= most_guessed; ++count) {
        if (comes_in_runs(starts, count)) {
            return count;
        }
    }
    return std::nullopt;
}

/// Whether the numbers of rows with one time fit no number of GPUs but one, as 9, 10, 9 do.
bool has_uneven_runs(const std::vector<Duration>& gaps) {
    std::vector<std::size_t> ends;
    for (std::size_t i = 0; i < gaps.size(); ++i) {
        ends.insert(ends.end(), gaps[i] != 0s ? 1 : 0, i);
    }
    std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
    return ends.size() > 3 &&
           std::ranges::all_of(std::views::iota(std::size_t{2}, most_guessed + 1), [&](std::size_t count) {
               return std::count_if(ends.begin() + 1, ends.end(), [&](std::size_t run) { return run % count != 0; }) *
                          5 >=
                      std::ssize(ends);
           });
}

/// Nothing where the times cannot tell.
std::optional<std::size_t> count_by_times(const std::vector<Duration>& gaps, Duration resolution) {
    if (resolution > longest_query) {
        // Rows that share a second may be several GPUs, or several ticks.
        const auto shared = static_cast<std::size_t>(std::ranges::count(gaps, Duration(0)));
        return shared * 4 <= gaps.size() || has_uneven_runs(gaps) ? std::optional<std::size_t>(1) : std::nullopt;
    }
    for (std::size_t count = most_guessed; count > 1; --count) {
        if (find_pause(gaps, count)) {
            return count;
        }
    }
    const bool one_tick = gaps.size() < most_guessed && std::ranges::max(gaps) < quick_query;
    return one_tick ? gaps.size() + 1 : 1;
}

std::vector<Duration> gaps_between(const std::deque<Row>& rows) {
    std::vector<Duration> gaps;
    for (std::size_t i = 1; i < rows.size() && rows[i - 1].moment && rows[i].moment; ++i) {
        gaps.push_back(rows[i].moment->time - rows[i - 1].moment->time);
    }
    return gaps;
}

} // namespace

Result<Positions> Positions::learn(const std::deque<Row>& rows, std::optional<int> gpu_count, Notes& notes) {
    const std::vector<Duration> gaps = gaps_between(rows);
    std::optional<std::size_t> count;
    if (gpu_count) {
        count = static_cast<std::size_t>(std::clamp(*gpu_count, 1, most_gpus));
    } else if (std::ranges::any_of(rows, &Row::has_old_stamp)) {
        count = count_by_headers(rows);
    } else if (!gaps.empty()) {
        const auto resolution = [](const Row& row) { return row.moment ? row.moment->resolution : Duration::max(); };
        count = count_by_times(gaps, resolution(*std::ranges::min_element(rows, {}, resolution)));
    }
    if (!count) {
        count = count_by_headers(rows);
    }
    if (!count && !gaps.empty() && rows.front().moment->resolution <= 1s) {
        return fail(formatted("The rows starting at {} do not name their GPU, and several have the same time, so the "
                              "number of GPUs is unknown.",
                              rows.front().place.text()),
                    "Say how many GPUs the log has with --gpu-count.");
    }
    Positions positions;
    positions.count_ = count.value_or(1);
    positions.pause_ = positions.count_ > 1 ? find_pause(gaps, positions.count_) : std::nullopt;
    if (!gpu_count) {
        notes.add(formatted("The log's rows do not name their GPU, so they were assumed to come from {}. Use "
                            "--gpu-count if that is wrong.",
                            positions.count_ == 1 ? "one GPU" : formatted("{} GPUs in turn", positions.count_)));
    }
    return positions;
}

int Positions::next(const Row& row, Notes& notes) {
    const bool paused = pause_ && row.moment && row.moment->time - last_time_ > *pause_;
    if (position_ != 0 && (paused || row.starts_block)) {
        notes.count(short_ticks, row.place);
        position_ = 0;
    }
    last_time_ = row.moment ? row.moment->time : last_time_;
    return static_cast<int>(std::exchange(position_, (position_ + 1) % count_));
}

} // namespace gpuscope::logs
