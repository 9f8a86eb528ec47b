#include <algorithm>
#include <numeric>

#include "inputs/logs/source.hpp"

namespace gpuscope::logs {
namespace {

/// More than one machine has. A longer run of rows is a capture of its own.
constexpr std::size_t most_guessed = 16;
constexpr Duration longest_query = 500ms;
constexpr Duration quick_query = 50ms;
using Runs = std::vector<std::size_t>;

constexpr NoteKind short_ticks{"reading lacks a GPU's row, so its values may be shown for the wrong GPUs",
                               "readings lack a GPU's row, so their values may be shown for the wrong GPUs"};

/// The lengths of the runs of rows between pauses. Without a pause, a header or a line with the time starts a run.
Runs runs_of(const std::deque<Row>& rows, const std::vector<Duration>& gaps, std::optional<Duration> pause) {
    Runs runs{1};
    for (std::size_t i = 1; i < (pause ? gaps.size() + 1 : rows.size()); ++i) {
        (pause ? gaps[i - 1] > *pause : rows[i].starts_block) ? runs.push_back(1) : void(++runs.back());
    }
    return runs;
}

/// Whether most rows come in runs of `count`. The last run may have been cut short.
bool are_mostly(const Runs& runs, std::size_t count) {
    const std::size_t rows = count * static_cast<std::size_t>(std::count(runs.begin(), runs.end() - 1, count));
    return rows > 0 && 2 * (rows + (runs.back() <= count ? runs.back() : 0)) > std::reduce(runs.begin(), runs.end());
}

/// Whether these are too often no multiple of `count` for that many GPUs. The first and the last are incomplete.
bool rule_out(const Runs& runs, std::size_t count) {
    const auto misfits = [&](std::size_t run) { return run % count != 0; };
    return runs.size() > 4 && std::count_if(runs.begin() + 1, runs.end() - 1, misfits) * 5 >= std::ssize(runs);
}

/// The pause that parts ticks of `count` rows, if the gaps between the rows show one.
std::optional<Duration> find_pause(const std::deque<Row>& rows, const std::vector<Duration>& gaps, std::size_t count) {
    std::vector<Duration> longest = gaps;
    std::ranges::sort(longest, std::greater());
    const Duration pause = gaps.empty() ? 0s : std::min(longest[gaps.size() / count / 2] / 2, longest_query);
    return count > 1 && are_mostly(runs_of(rows, gaps, pause), count) ? std::optional(pause) : std::nullopt;
}

/// The number of rows after which the GPU's name and memory come round again, or zero if they show none.
std::size_t period_of(const std::deque<Row>& rows) {
    const auto differ = [](const Row& a, const Row& b) {
        return a.name != b.name || a.readings["memory_used_bytes"] != b.readings["memory_used_bytes"];
    };
    const auto changes = [&](std::size_t lag) {
        return std::inner_product(rows.begin() + static_cast<long>(lag), rows.end(), rows.begin(), 0U, std::plus(),
                                  differ);
    };
    for (std::size_t lag = 2; lag <= most_guessed && 3 * lag <= rows.size(); ++lag) {
        if (4 * changes(lag) < changes(1) && changes(1) * lag >= rows.size()) {
            return lag;
        }
    }
    return 0;
}

/// Zero where the rows cannot tell.
std::size_t count_gpus(const std::deque<Row>& rows, const std::vector<Duration>& gaps) {
    const auto highest = [](const auto& fits) {
        std::size_t count = most_guessed;
        while (count > 0 && !fits(count)) {
            --count;
        }
        return count;
    };
    const bool has_own_times = !gaps.empty() && std::ranges::none_of(rows, &Row::has_old_stamp);
    const auto is_fine = [](const Row& row) { return row.moment && row.moment->resolution <= longest_query; };
    if (has_own_times && std::ranges::any_of(rows, is_fine)) {
        const std::size_t count = highest([&](std::size_t each) { return find_pause(rows, gaps, each).has_value(); });
        const bool is_one_tick = gaps.size() < most_guessed && std::ranges::max(gaps) < quick_query;
        return count > 0 ? count : 1 + (is_one_tick ? gaps.size() : 0);
    }
    // Rows that share a second may be several GPUs, or several ticks. A loop writes a header for each tick.
    const Runs seconds = runs_of(rows, gaps, 0s);
    if (has_own_times && (std::ranges::count(gaps, 0s) * 4 <= std::ssize(gaps) ||
                          highest([&](std::size_t each) { return !rule_out(seconds, each); }) == 1)) {
        return 1;
    }
    std::size_t count = highest([&](std::size_t each) { return are_mostly(runs_of(rows, gaps, {}), each); });
    count = count > 0 ? count : period_of(rows);
    return count == 0 && (!has_own_times || rows[0].moment->resolution > 1s) ? 1 : count;
}

} // namespace

Result<void> Positions::learn(const std::deque<Row>& rows, std::optional<int> gpu_count, Notes& notes) {
    std::vector<Duration> gaps;
    for (std::size_t i = 1; i < rows.size() && rows[i - 1].moment && rows[i].moment; ++i) {
        gaps.push_back(rows[i].moment->time - rows[i - 1].moment->time);
    }
    count_ = gpu_count ? static_cast<std::size_t>(std::clamp(*gpu_count, 1, most_gpus)) : count_gpus(rows, gaps);
    if (count_ == 0) {
        return fail(formatted("From {} on, several rows share a time and name no GPU.", rows[0].place.text()),
                    "Say how many GPUs the log has with --gpu-count.");
    }
    pause_ = find_pause(rows, gaps, count_);
    if (!gpu_count) {
        notes.add(formatted("The log's rows do not name their GPU, so --gpu-count {} was assumed.", count_));
    }
    return {};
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
