#include "store/cursor.hpp"

#include "base/text.hpp"

namespace gpuscope::store {
namespace {

/// A job may have a thousand recordings open, each with a cursor for each table.
constexpr int rows_at_once = 128;

} // namespace

bool step_over_damage(Statement& statement, Damage damage) {
    try {
        return statement.step();
    } catch (const DatabaseError& error) {
        if (damage == Damage::refuse || !error.damaged()) {
            throw;
        }
        return false;
    }
}

Cursor::Cursor(const Database& database, Packed table, std::int64_t last_ms, Damage damage)
    : layout_(packed_tables[table]), damage_(damage), select_(prepare(database, last_ms)),
      width_(layout_.first_metric() + columns_.size()) {}

Statement Cursor::prepare(const Database& database, std::int64_t last_ms) {
    if (&layout_ == &packed_tables[slice_rows] && database.columns(layout_.name).empty()) {
        return database.prepare("SELECT ? WHERE 0"); // Early files lack the table.
    }
    std::vector<std::string> names{"rowid"};
    names.insert(names.end(), layout_.fixed_columns.begin(), layout_.fixed_columns.end());
    Statement factors = database.prepare("SELECT metric, factor FROM factors WHERE packed_table = ?");
    for (factors.with({std::string(layout_.name)}); factors.step();) {
        const auto metric = std::ranges::find(layout_.metrics, factors.text(0), &MetricInfo::name);
        if (metric != layout_.metrics.end()) {
            names.emplace_back(metric->name);
            columns_.push_back({static_cast<std::size_t>(metric - layout_.metrics.begin()), factors.number(1)});
        }
    }
    // Beyond this a key would lose digits on its way through a double.
    const std::int64_t end_ms = std::min(last_ms + 1, static_cast<std::int64_t>(most_counted) / layout_.slots);
    return database.prepare(formatted("SELECT {} FROM {} WHERE rowid >= ? AND rowid < {} ORDER BY rowid LIMIT {}",
                                      join(names, ", "), layout_.name, end_ms * layout_.slots, rows_at_once));
}

void Cursor::seek(std::int64_t time_ms) {
    fetch(time_ms * layout_.slots);
}

void Cursor::fetch(std::int64_t first_key) {
    rows_.clear();
    at_ = 0;
    for (select_.with({first_key}); step_over_damage(select_, damage_);) {
        // Only damage can break the order, and going back would never end.
        if (const std::int64_t key = select_.integer(0);
            key >= first_key && key < static_cast<std::int64_t>(most_counted)) {
            first_key = key + 1;
            rows_.push_back(static_cast<double>(key));
            for (std::size_t i = 1; i < width_; ++i) {
                rows_.push_back(select_.number(static_cast<int>(i)));
            }
        }
    }
    arrive();
}

void Cursor::next() {
    at_ += width_;
    if (at_ < rows_.size()) {
        arrive();
    } else {
        fetch(static_cast<std::int64_t>(rows_[at_ - width_]) + 1);
    }
}

void Cursor::arrive() {
    const auto key = rows_.empty() ? 0 : static_cast<std::int64_t>(rows_[at_]);
    time_ms_ = rows_.empty() ? at_end : key / layout_.slots;
    slot_ = static_cast<int>(key % layout_.slots);
}

} // namespace gpuscope::store
