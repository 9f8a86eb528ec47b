#include "store/schema.hpp"

#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"

namespace gpuscope::store {
namespace {

constexpr const char* plain_tables = R"(
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE factors (packed_table TEXT, metric TEXT, factor REAL);
CREATE TABLE gpus (gpu INTEGER PRIMARY KEY, uuid TEXT, name TEXT, pci_address TEXT, given_to_job INTEGER,
  used_by_job INTEGER, properties TEXT, vendor TEXT, integrated INTEGER);
CREATE TABLE gpu_states (key INTEGER PRIMARY KEY, state TEXT);
CREATE TABLE processes (process INTEGER PRIMARY KEY, pid INTEGER, start_ticks INTEGER, name TEXT, command TEXT,
  uid INTEGER, user TEXT, container TEXT, slurm_job TEXT, parent_pid INTEGER, parent_name TEXT, frameworks TEXT,
  rank INTEGER, has_context INTEGER, container_name TEXT, pod TEXT, namespace TEXT, jupyterhub_user TEXT);
CREATE TABLE threads (thread INTEGER PRIMARY KEY, process INTEGER, tid INTEGER, name TEXT);
CREATE TABLE steps (step INTEGER PRIMARY KEY, name TEXT, writer TEXT, depth INTEGER, start_seconds REAL,
  end_seconds REAL);
CREATE TABLE events (seconds REAL, gpu INTEGER, kind TEXT, xid INTEGER, gpu_instance INTEGER);
)";

std::string view_sql(const PackedTable& table, const std::vector<std::string>& present) {
    // DuckDB's / does not round, so the slot is taken away first.
    std::string columns = formatted("(key - key % {0}) / {0}000.0 AS seconds", table.slots);
    if (!table.slot_name.empty()) {
        columns += formatted(", key % {} AS {}", table.slots, table.slot_name);
    }
    columns += join(table.fixed_columns, "", [](std::string_view name) { return formatted(", {}", name); });
    for (const MetricInfo& metric : table.metrics) {
        columns += std::ranges::count(present, metric.name) > 0
                       ? formatted(", {0} / {1:#} AS {0}", metric.name, storage_factor(metric))
                       : formatted(", CAST(NULL AS REAL) AS {}", metric.name);
    }
    return formatted("CREATE VIEW {} AS SELECT {} FROM {};", table.view, columns, table.name);
}

} // namespace

double storage_factor(const MetricInfo& metric) {
    switch (metric.unit) {
    case Unit::bytes:
        return 1 / kibibyte;
    case Unit::watts:
        return 100;
    case Unit::joules:
        return 10;
    case Unit::percent:
        // The driver gives these in whole percent.
        return contains(metric.name, "utilization") || contains(metric.name, "coder") ? 1 : 100;
    default:
        return 1;
    }
}

double packed(const MetricInfo& metric, double factor, double value) {
    return metric.unit == Unit::bytes ? value * factor : std::round(value * factor); // Sizes stay exact.
}

std::string schema_sql() {
    std::string sql = formatted("PRAGMA application_id = {}; PRAGMA user_version = {};{}", application_id,
                                format_version, plain_tables);
    for (const PackedTable& table : packed_tables) {
        sql += formatted("CREATE TABLE {} (key INTEGER PRIMARY KEY", table.name);
        sql += join(table.fixed_columns, "", [](std::string_view name) { return formatted(", {} INTEGER", name); });
        sql += ");" + view_sql(table, {});
    }
    return sql;
}

std::string add_column_sql(const PackedTable& table, const MetricInfo& metric,
                           const std::vector<std::string>& present) {
    return formatted(
               "DROP VIEW {0}; ALTER TABLE {1} ADD COLUMN {2} NUMERIC; INSERT INTO factors VALUES ('{1}', '{2}', {3});",
               table.view, table.name, metric.name, storage_factor(metric)) +
           view_sql(table, present);
}

} // namespace gpuscope::store
