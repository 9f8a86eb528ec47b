#include "store/stack_encoder.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "store/stack_codes.hpp"

namespace gpuscope::store {
namespace {

constexpr std::array stack_tables{
    "CREATE TABLE stack_texts (text INTEGER PRIMARY KEY, value TEXT)",
    "CREATE TABLE packed_frames (frame INTEGER PRIMARY KEY, language INTEGER, function INTEGER, file INTEGER, "
    "line INTEGER, library INTEGER, code INTEGER, expression INTEGER)",
    "CREATE VIEW stack_frames AS SELECT frame, CASE language WHEN 0 THEN 'python' WHEN 1 THEN 'native' ELSE 'r' END "
    "AS language, n.value AS function, f.value AS file, line, l.value AS library, c.value AS code, "
    "e.value AS expression FROM packed_frames LEFT JOIN stack_texts n ON n.text = function "
    "LEFT JOIN stack_texts f ON f.text = file LEFT JOIN stack_texts l ON l.text = library "
    "LEFT JOIN stack_texts c ON c.text = code LEFT JOIN stack_texts e ON e.text = expression",
    "CREATE TABLE stacks (stack INTEGER PRIMARY KEY, caller INTEGER, frame INTEGER)",
    "CREATE TABLE stack_threads (thread INTEGER PRIMARY KEY, pid INTEGER, parent_pid INTEGER, tid INTEGER, name TEXT, "
    "rank INTEGER)",
    "CREATE TABLE stack_sources (file TEXT PRIMARY KEY, source TEXT)",
    "CREATE TABLE packed_stack_samples (key INTEGER PRIMARY KEY, codes BLOB)",
    "CREATE TABLE stack_loops (from_ms INTEGER, to_ms INTEGER, thread INTEGER, stack INTEGER, turns INTEGER, "
    "looks INTEGER, restarts INTEGER, uncounted_ms INTEGER)",
    "CREATE TABLE stack_waits (from_ms INTEGER, to_ms INTEGER, thread INTEGER, stack INTEGER, kind INTEGER, "
    "object TEXT, mount TEXT, other_pid INTEGER, other_name TEXT, other_has_ended INTEGER, timer_ms INTEGER)",
    "CREATE TABLE stack_ends (from_ms INTEGER, to_ms INTEGER, thread INTEGER, stack INTEGER, exit_code INTEGER, "
    "signal INTEGER, error_type TEXT, error_message TEXT)",
    "CREATE TABLE packed_calls (key INTEGER PRIMARY KEY, from_ms INTEGER, to_ms INTEGER, kind INTEGER, name INTEGER, "
    "steps INTEGER, thread INTEGER, stack INTEGER, count REAL, seconds REAL)",
    "CREATE VIEW stack_calls AS SELECT from_ms / 1000.0 AS from_seconds, to_ms / 1000.0 AS to_seconds, "
    "k.value AS kind, n.value AS name, s.value AS steps, thread, stack, count, seconds FROM packed_calls "
    "LEFT JOIN stack_texts k ON k.text = kind LEFT JOIN stack_texts n ON n.text = name "
    "LEFT JOIN stack_texts s ON s.text = steps"};

std::int64_t& id_at(std::vector<std::int64_t>& ids, std::size_t place) {
    ids.resize(std::max(ids.size(), place + 1));
    return ids[place];
}

Value number_or_null(std::optional<int> number) {
    return number ? Value(std::int64_t{*number}) : Value();
}

void append_code(std::string& codes, StackCode code, std::int64_t value) {
    constexpr std::int64_t base = 128;
    std::int64_t number = (value * stack_code_count) + code;
    for (; number >= base; number /= base) {
        codes += static_cast<char>(base + (number % base));
    }
    codes += static_cast<char>(number);
}

} // namespace

void StackEncoder::add_row(const char* sql, std::vector<Value> values) {
    if (!std::exchange(has_tables_, true)) {
        for (const char* const table : stack_tables) {
            batch_.rows.push_back({table});
        }
    }
    batch_.rows.push_back({sql, std::move(values)});
}

Value StackEncoder::text_id(const std::string& text) {
    if (text.empty()) {
        return {};
    }
    const auto [known, is_new] = ids_.texts.try_emplace(text, last_text_ + 1);
    if (is_new) {
        add_row("INSERT INTO stack_texts VALUES (?, ?)", {++last_text_, text});
    }
    return known->second;
}

std::int64_t StackEncoder::frame_id(const StackTable& table, std::uint32_t place) {
    std::int64_t& id = id_at(ids_.frames, place);
    if (id == 0) {
        const Frame& frame = table.frames[place];
        add_row("INSERT INTO packed_frames VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                {id = ++last_frame_, static_cast<std::int64_t>(frame.language), text_id(frame.function),
                 text_id(frame.file), std::int64_t{frame.line}, text_id(frame.library), text_id(frame.code),
                 text_id(frame.expression)});
    }
    return id;
}

std::int64_t StackEncoder::stack_id(const StackTable& table, StackId stack) {
    if (stack != 0 && id_at(ids_.stacks, stack) == 0) {
        const std::int64_t caller = stack_id(table, table.nodes[stack].caller);
        add_row("INSERT INTO stacks VALUES (?, ?, ?)",
                {ids_.stacks[stack] = ++last_stack_, caller, frame_id(table, table.nodes[stack].frame)});
    }
    return id_at(ids_.stacks, stack);
}

std::int64_t StackEncoder::thread_id(const StackTable& table, std::uint32_t place) {
    std::int64_t& id = id_at(ids_.threads, place);
    if (id == 0) {
        const SampledThread& thread = table.threads[place];
        add_row("INSERT INTO stack_threads VALUES (?, ?, ?, ?, ?, ?)",
                {id = ++last_thread_, std::int64_t{thread.pid}, std::int64_t{thread.parent_pid},
                 std::int64_t{thread.tid}, thread.name, number_or_null(thread.rank)});
    }
    return id;
}

void StackEncoder::add(const StackTable& table, const StackSample& sample) {
    if (sample.time >= start_) {
        samples_.push_back({milliseconds(sample.time - std::max(sample.span, Duration())), milliseconds(sample.time),
                            thread_id(table, sample.thread), stack_id(table, sample.stack),
                            (2 * static_cast<int>(sample.state)) + (sample.holds_gil ? 1 : 0)});
    }
}

void StackEncoder::add(const StackTable& table, const CallSum& sum) {
    add_row("INSERT INTO packed_calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            {milliseconds(sum.from), milliseconds(sum.to), text_id(std::string(trace_kind_id(sum.kind))),
             text_id(sum.name), text_id(join(sum.steps, "\n")), thread_id(table, sum.thread),
             stack_id(table, sum.stack), sum.count, sum.seconds});
}

void StackEncoder::add(const StackTable& table, const LoopTurns& row) {
    add_row("INSERT INTO stack_loops VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            {milliseconds(row.from), milliseconds(row.to), thread_id(table, row.thread), stack_id(table, row.stack),
             row.turns, row.looks, row.restarts, std::int64_t{row.uncounted / 1ms}});
}

void StackEncoder::add(const StackTable& table, const Wait& wait) {
    add_row("INSERT INTO stack_waits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            {std::int64_t{(wait.from - start_) / 1ms}, milliseconds(wait.to), thread_id(table, wait.thread),
             stack_id(table, wait.stack), static_cast<std::int64_t>(wait.kind), wait.object, wait.mount,
             std::int64_t{wait.other_pid}, wait.other_name, std::int64_t{wait.other_has_ended ? 1 : 0},
             std::int64_t{wait.timer / 1ms}});
}

void StackEncoder::add(const StackTable& table, const ProcessEnd& end) {
    add_row("INSERT INTO stack_ends VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            {milliseconds(end.from), milliseconds(end.to), thread_id(table, end.thread), stack_id(table, end.stack),
             number_or_null(end.exit_code), number_or_null(end.signal), end.error_type, end.error_message});
}

void StackEncoder::add_sources(const StackTable& table) {
    for (const auto& [file, text] : table.sources) {
        if (std::exchange(source_sizes_[file], text.size()) != text.size()) {
            add_row("REPLACE INTO stack_sources VALUES (?, ?)", {file, text});
        }
    }
}

// A thread's samples mostly follow each other without a gap, so thread by thread they need no time of their own.
void StackEncoder::add_samples(std::span<Entry> samples) {
    const std::int64_t first_ms = samples.front().to_ms;
    std::ranges::stable_sort(samples, {}, &Entry::thread);
    std::string codes;
    for (Entry before{.to_ms = -1}; const Entry& sample : samples) {
        if (sample.thread != before.thread) {
            append_code(codes, thread_code, sample.thread);
        }
        if (sample.from_ms != before.to_ms) {
            append_code(codes, clock_code, first_ms + stack_row_ms - sample.from_ms);
        }
        if (sample.stack != before.stack) {
            append_code(codes, stack_code, sample.stack);
        }
        if (sample.state != before.state) {
            append_code(codes, state_code, sample.state);
        }
        append_code(codes, sample_code, sample.to_ms - sample.from_ms);
        before = sample;
    }
    batch_.blob_bytes += codes.size();
    add_row("REPLACE INTO packed_stack_samples VALUES (?, ?)",
            {(first_ms * most_rows_at_once) + (sample_rows_++ % most_rows_at_once), Blob{std::move(codes)}});
}

void StackEncoder::move_to(Batch& batch) {
    std::ranges::stable_sort(samples_, {}, &Entry::to_ms);
    for (auto first = samples_.begin(); first != samples_.end();) {
        const auto end =
            std::ranges::lower_bound(first, samples_.end(), first->to_ms + stack_row_ms, {}, &Entry::to_ms);
        add_samples({std::exchange(first, end), end});
    }
    samples_.clear();
    std::ranges::move(batch_.rows, std::back_inserter(batch.rows));
    batch.blob_bytes += std::exchange(batch_, {}).blob_bytes;
}

} // namespace gpuscope::store
