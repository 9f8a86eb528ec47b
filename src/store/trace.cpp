#include "store/trace.hpp"

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "model/secrets.hpp"
#include "store/cursor.hpp"
#include "store/facts.hpp"

namespace gpuscope::store {
namespace {

constexpr std::size_t most_remembered_items = 65536;
constexpr double most_stored = 0x1p62;

constexpr std::array tables{
    "CREATE TABLE trace_lanes (lane INTEGER PRIMARY KEY, pid INTEGER, process_name TEXT, gpu_uuid TEXT, "
    "multiprocessors INTEGER)",
    "CREATE TABLE trace_texts (text INTEGER PRIMARY KEY, value TEXT)",
    "CREATE TABLE packed_trace (key INTEGER PRIMARY KEY, from_ms INTEGER, to_ms INTEGER, lane INTEGER, steps INTEGER, "
    "kind INTEGER, name INTEGER, sampled INTEGER, count INTEGER, nanoseconds INTEGER, amount INTEGER, "
    "filled_nanoseconds INTEGER, durations TEXT)"};

/// A reader runs no view of a file, so it has this itself.
constexpr std::string_view whole_sums =
    "SELECT key, from_ms / 1000.0 AS from_seconds, to_ms / 1000.0 AS to_seconds, pid, process_name, gpu_uuid, "
    "multiprocessors, s.value AS steps, k.value AS kind, n.value AS name, sampled, count, "
    "nanoseconds / 1e9 AS seconds, amount, filled_nanoseconds / 1e9 AS filled_seconds, durations FROM packed_trace "
    "LEFT JOIN trace_lanes USING (lane) LEFT JOIN trace_texts s ON s.text = steps "
    "LEFT JOIN trace_texts k ON k.text = kind LEFT JOIN trace_texts n ON n.text = name";

std::int64_t rounded(double number) {
    return std::llround(std::clamp(number, -most_stored, most_stored));
}

std::optional<TraceSum> sum_at(const Statement& row, const RecordingInfo& info) {
    const auto kind = trace_kind_of(row.text(8));
    if (!kind) {
        return std::nullopt;
    }
    const auto instant = [&](int column) {
        return std::min(info.start.instant + stored_duration(row.number(column)), info.end);
    };
    const auto number = [&](int column, double least = 0) {
        return std::isnan(row.number(column)) ? 0 : std::clamp(row.number(column), least, most_stored);
    };
    return TraceSum{
        .kind = *kind,
        .from = instant(1),
        .to = std::max(instant(1), instant(2)),
        .lane = {static_cast<int>(row.integer(3)), std::string(row.text(4)), std::string(row.text(5)),
                 static_cast<int>(row.integer(6))},
        .steps = transformed(split(row.text(7), '\n'), masked_step), // Early files have names that were not masked.
        .name = *kind == TraceKind::range ? masked_step(row.text(9)) : std::string(row.text(9)),
        .sampled = row.integer(10) != 0,
        .totals = {number(11), number(12, -most_stored), number(13), number(14), DurationCounts::parse(row.text(15))}};
}

} // namespace

std::int64_t TraceEncoder::text_id(const std::string& text, Batch& batch) {
    const auto [known, is_new] = texts_.try_emplace(text, last_id_ + 1);
    if (is_new) {
        batch.rows.push_back({"INSERT INTO trace_texts VALUES (?, ?)", {++last_id_, text}});
    }
    return known->second;
}

void TraceEncoder::add(const TraceSum& sum, Instant start, Batch& batch) {
    if (last_id_ == 0) {
        for (const char* const sql : tables) {
            batch.rows.push_back({sql});
        }
        static const std::string view = formatted("CREATE VIEW trace_sums AS {}", whole_sums);
        batch.rows.push_back({view.c_str()});
    }
    if (lanes_.size() + texts_.size() > most_remembered_items) {
        lanes_.clear();
        texts_.clear();
    }
    const auto [lane, is_new] = lanes_.try_emplace(sum.lane, last_id_ + 1);
    if (is_new) {
        batch.rows.push_back({"INSERT INTO trace_lanes VALUES (?, ?, ?, ?, ?)",
                              {++last_id_, std::int64_t{sum.lane.pid}, sum.lane.process_name, sum.lane.gpu_uuid,
                               std::int64_t{sum.lane.multiprocessors}}});
    }
    const auto milliseconds = [&](Instant time) { return std::int64_t{(std::max(time, start) - start) / 1ms}; };
    const TraceTotals& totals = sum.totals;
    std::vector<Value> values{milliseconds(sum.from),
                              milliseconds(sum.to),
                              lane->second,
                              text_id(join(sum.steps, "\n"), batch),
                              text_id(std::string(trace_kind_id(sum.kind)), batch),
                              text_id(sum.name, batch),
                              std::int64_t{sum.sampled ? 1 : 0},
                              rounded(totals.count),
                              rounded(totals.seconds * 1e9),
                              rounded(totals.amount),
                              rounded(totals.filled_seconds * 1e9),
                              totals.durations.text()};
    batch.rows.push_back(
        {"INSERT INTO packed_trace VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", std::move(values)});
}

void read_trace(const Database& database, const RecordingInfo& info, Damage damage, const TraceVisitor& visit) {
    if (database.integer("SELECT count(*) FROM sqlite_master WHERE name = 'packed_trace'") == 0) {
        return;
    }
    Statement rows = database.prepare(formatted("{} WHERE key > ? ORDER BY key LIMIT 2048", whole_sums));
    std::vector<TraceSum> sums;
    for (std::int64_t last = 0, before = -1; std::exchange(before, last) != last; sums.clear()) {
        for (rows.with({last}); step_over_damage(rows, damage);) {
            last = std::max(last, rows.integer(0));
            if (auto sum = sum_at(rows, info)) {
                sums.push_back(std::move(*sum));
            }
        }
        for (const TraceSum& sum : sums) {
            visit(sum);
        }
    }
}

} // namespace gpuscope::store
