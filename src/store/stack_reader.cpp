#include "store/stack_reader.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "store/cursor.hpp"
#include "store/facts.hpp"
#include "store/stack_codes.hpp"

namespace gpuscope::store {
namespace {

// The recorder writes far less. With more, a small file could ask for much memory or time.
constexpr std::size_t longest_stack_text = 4096;
constexpr int deepest_stack = 1024;

int whole_at(const Statement& row, int column) {
    return static_cast<int>(std::clamp<std::int64_t>(row.integer(column), 0, std::numeric_limits<int>::max()));
}

double amount_at(const Statement& row, int column) {
    return std::isnan(row.number(column)) ? 0 : std::clamp(row.number(column), 0.0, most_counted);
}

std::optional<int> known_at(const Statement& row, int column) {
    return std::isnan(row.number(column)) ? std::nullopt : std::optional(whole_at(row, column));
}

std::string short_text_at(const Statement& row, int column) {
    return std::string(row.text(column).substr(0, longest_stack_text));
}

// These three read the columns after `stack`, and say whether the row makes sense.
bool fill_turns(const Statement& row, LoopTurns& turns) {
    turns.turns = amount_at(row, 5);
    turns.looks = amount_at(row, 6);
    turns.restarts = amount_at(row, 7);
    turns.uncounted = std::min(stored_duration(amount_at(row, 8) / 1000), turns.to - turns.from);
    return turns.stack != 0 && row.number(1) >= 0;
}

bool fill_wait(const Statement& row, Wait& wait) {
    const bool is_known = whole_at(row, 5) <= static_cast<int>(Wait::Kind::signal);
    wait.kind = is_known ? static_cast<Wait::Kind>(whole_at(row, 5)) : Wait::Kind::unknown;
    wait.object = short_text_at(row, 6);
    wait.mount = short_text_at(row, 7);
    wait.other_pid = whole_at(row, 8);
    wait.other_name = short_text_at(row, 9);
    wait.other_has_ended = row.integer(10) != 0;
    wait.timer = stored_duration(amount_at(row, 11) / 1000);
    return true;
}

bool fill_end(const Statement& row, ProcessEnd& end) {
    end.exit_code = known_at(row, 5);
    end.signal = known_at(row, 6);
    end.error_type = short_text_at(row, 7);
    end.error_message = short_text_at(row, 8);
    return row.number(1) >= 0;
}

/// None at the end, and for one that is too long to be ours.
std::optional<std::int64_t> take_code(std::string_view& codes) {
    constexpr std::int64_t base = 128;
    constexpr std::int64_t largest_scale = std::int64_t{1} << 35U;
    for (std::int64_t number = 0, scale = 1; !codes.empty() && scale <= largest_scale; scale *= base) {
        const auto byte = static_cast<unsigned char>(codes.front());
        codes.remove_prefix(1);
        number += byte % base * scale;
        if (byte < base) {
            return number;
        }
    }
    return std::nullopt;
}

} // namespace

void StackReader::each_row(std::string_view table, std::string_view columns, std::int64_t& last, std::int64_t most,
                           const std::function<void(const Statement&)>& take,
                           const std::function<void()>& unlocked) const {
    Statement rows = database_.prepare(
        formatted("SELECT rowid, {} FROM {} WHERE rowid > ? AND rowid <= ? ORDER BY rowid LIMIT 256", columns, table));
    for (std::optional<std::int64_t> before; std::exchange(before, last) != last;) {
        for (rows.with({last, most}); step_over_damage(rows, damage_);) {
            if (rows.integer(0) > last) { // Only damage can break the order.
                last = rows.integer(0);
                take(rows);
            }
        }
        if (unlocked) {
            unlocked();
        }
    }
}

std::string StackReader::text_at(const Statement& row, int column) const {
    return find_value(texts_, row.integer(column)).value_or("");
}

void StackReader::add_stack(const Statement& row) {
    const auto caller = find_value(stacks_, row.integer(1));
    const auto frame = find_value(frames_, row.integer(2));
    if (caller && frame && depths_[*caller] < deepest_stack) {
        stacks_[row.integer(0)] = interner_.stack(*caller, *frame);
        depths_.resize(interner_.table.nodes.size(), int{depths_[*caller] + 1});
    }
}

void StackReader::read_new_rows() {
    // The recorder may commit meanwhile. Rows refer only to what was written before them, so the ends are taken first.
    const auto end_of = [&](std::string_view table) {
        Statement end = database_.prepare(formatted("SELECT max(rowid) FROM {}", table));
        return step_over_damage(end, damage_) ? end.integer(0) : Cursor::at_end;
    };
    const std::int64_t last_stack = end_of("stacks");
    const std::int64_t last_frame = end_of("packed_frames");
    const auto read_on = [&](std::string_view table, std::string_view columns, std::int64_t most,
                             const std::function<void(const Statement&)>& take) {
        each_row(table, columns, last_rows_[table], most, take);
    };
    read_on("stack_texts", "value", Cursor::at_end,
            [&](const Statement& row) { texts_[row.integer(0)] = short_text_at(row, 1); });
    read_on("packed_frames", "language, function, file, line, library, code, expression", last_frame,
            [&](const Statement& row) {
                if (whole_at(row, 1) <= static_cast<int>(Language::r)) {
                    frames_[row.integer(0)] =
                        interner_.frame({static_cast<Language>(whole_at(row, 1)), text_at(row, 2), text_at(row, 3),
                                         whole_at(row, 4), text_at(row, 5), text_at(row, 6), text_at(row, 7)});
                }
            });
    read_on("stacks", "caller, frame", last_stack, [&](const Statement& row) { add_stack(row); });
    read_on("stack_threads", "pid, parent_pid, tid, name", Cursor::at_end, [&](const Statement& row) {
        threads_[row.integer(0)] =
            interner_.thread({whole_at(row, 1), whole_at(row, 2), whole_at(row, 3), std::string(row.text(4))});
    });
    read_on("stack_sources", "file, source", Cursor::at_end,
            [&](const Statement& row) { interner_.table.sources[std::string(row.text(1))] = row.text(2); });
    std::erase_if(interner_.table.sources, [](const auto& source) { return source.second.empty(); });
}

std::shared_ptr<const StackTable> StackReader::table() {
    if (!is_current_ && database_.integer("SELECT count(*) FROM sqlite_master WHERE name = 'stacks'") > 0) {
        const auto before = last_rows_;
        const auto earlier = std::exchange(table_, nullptr); // After an error, our numbers would be ahead of it.
        read_new_rows();
        const auto has_its_rank = [&](const SampledThread& each) { return each.rank == find_value(ranks_, each.pid); };
        if (earlier && before == last_rows_ && std::ranges::all_of(earlier->threads, has_its_rank)) {
            table_ = earlier;
        } else {
            const auto copy = std::make_shared<StackTable>(interner_.table);
            for (SampledThread& thread : copy->threads) {
                thread.rank = find_value(ranks_, thread.pid);
            }
            table_ = copy;
        }
    }
    is_current_ = true;
    return table_;
}

void StackReader::decode(const Statement& row, Instant start, std::vector<StackSample>& samples) const {
    const std::int64_t first_ms = row.integer(0) / most_rows_at_once;
    const std::int64_t end_ms = first_ms + stack_row_ms;
    std::int64_t clock_ms = end_ms;
    std::optional<std::uint32_t> thread;
    std::optional<StackId> stack = 0;
    std::int64_t state = 0;
    for (std::string_view codes = row.text(1); const auto code = take_code(codes);) {
        const std::int64_t value = *code / stack_code_count;
        switch (*code % stack_code_count) {
        case stack_code:
            stack = find_value(stacks_, value);
            break;
        case state_code:
            state = value < 2 * std::ssize(thread_state_ids) ? value : value % 2;
            break;
        case thread_code:
            thread = find_value(threads_, value);
            break;
        case clock_code:
            clock_ms = end_ms - value;
            break;
        default:
            clock_ms = std::min(clock_ms + value, end_ms);
            if (thread && stack && clock_ms >= std::max(first_ms, value) && clock_ms < end_ms) {
                samples.push_back({start + (clock_ms * 1ms), value * 1ms, *thread, *stack,
                                   static_cast<ThreadState>(state / 2), state % 2 != 0});
            }
        }
    }
}

void StackReader::read_samples(Instant start, Instant from, Instant to, const StackVisitor& visit) const {
    std::vector<StackSample> samples;
    std::int64_t last = (std::max<std::int64_t>(((from - start) / 1ms) - stack_row_ms, 0) * most_rows_at_once) - 1;
    each_row(
        "packed_stack_samples", "codes", last, (((to - start) / 1ms) + 1) * most_rows_at_once,
        [&](const Statement& row) { decode(row, start, samples); },
        [&] {
            std::ranges::stable_sort(samples, {}, &StackSample::time);
            for (const StackSample& sample : samples) {
                if (sample.time >= from && sample.time <= to) {
                    visit.sample(sample);
                }
            }
            samples.clear();
        });
}

void StackReader::read_calls(const RecordingInfo& info, Instant from, Instant to, const StackVisitor& visit) const {
    std::vector<CallSum> sums;
    const auto take = [&](const Statement& row) {
        const auto instant = [&](int column) {
            return std::min(info.start.instant + stored_duration(row.number(column) / 1000), info.end);
        };
        const Instant end = std::max(instant(1), instant(2));
        const auto kind = trace_kind_of(text_at(row, 3));
        const auto thread = find_value(threads_, row.integer(6));
        const auto stack = find_value(stacks_, row.integer(7));
        if (kind && thread && stack && instant(1) <= to && end >= from) {
            const std::string steps = text_at(row, 5);
            sums.push_back({*kind, text_at(row, 4), instant(1), end,
                            transformed(split(steps, '\n'), [](std::string_view name) { return std::string(name); }),
                            *thread, *stack, amount_at(row, 8), amount_at(row, 9)});
        }
    };
    std::int64_t last = 0;
    each_row("packed_calls", "from_ms, to_ms, kind, name, steps, thread, stack, count, seconds", last, Cursor::at_end,
             take, [&] { std::ranges::for_each(std::exchange(sums, {}), std::cref(visit.calls)); });
}

template <class Row>
void StackReader::read_spans(const Range& range, std::string_view table, std::string_view columns,
                             const std::function<void(const Row&)>& visit, bool (*fill)(const Statement&, Row&)) const {
    if (!visit || database_.integer(formatted("SELECT count(*) FROM sqlite_master WHERE name = '{}'", table)) == 0) {
        return;
    }
    std::vector<Row> rows;
    const auto take = [&](const Statement& stored) {
        const auto instant = [&](int column) {
            const Duration distance = stored_duration(std::abs(stored.number(column)) / 1000);
            return range.start + (stored.number(column) < 0 ? -distance : distance);
        };
        const auto thread = find_value(threads_, stored.integer(3));
        const auto stack = find_value(stacks_, stored.integer(4));
        Row row{instant(1), instant(2), thread.value_or(0), stack.value_or(0)};
        if (thread && stack && row.to >= range.from && row.to <= range.to && row.from <= row.to && fill(stored, row)) {
            rows.push_back(std::move(row));
        }
    };
    std::int64_t last = 0;
    each_row(table, formatted("from_ms, to_ms, thread, stack, {}", columns), last, Cursor::at_end, take,
             [&] { std::ranges::for_each(std::exchange(rows, {}), std::cref(visit)); });
}

void StackReader::read(const RecordingInfo& info, Instant from, Instant to, const StackVisitor& visit) {
    from = std::max(from, info.start.instant);
    to = std::min(to, info.end);
    if (from > to || !(table_ || table())) {
        return;
    }
    if (visit.sample) {
        read_samples(info.start.instant, from, to, visit);
    }
    if (visit.calls) {
        read_calls(info, from, to, visit);
    }
    const Range range{info.start.instant, from, to};
    read_spans(range, "stack_loops", "turns, looks, restarts, uncounted_ms", visit.turns, fill_turns);
    read_spans(range, "stack_waits", "kind, object, mount, other_pid, other_name, other_has_ended, timer_ms",
               visit.waits, fill_wait);
    // A process is seen to be gone a moment after the job's end.
    read_spans({range.start, from, to == info.end ? never : to}, "stack_ends",
               "exit_code, signal, error_type, error_message", visit.ends, fill_end);
}

} // namespace gpuscope::store
