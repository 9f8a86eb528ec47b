#include "store/catalogue.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "model/secrets.hpp"
#include "model/steps_builder.hpp"
#include "store/cursor.hpp"
#include "store/facts.hpp"
#include "store/gpu_state.hpp"

namespace gpuscope::store {
namespace {

constexpr std::size_t most_remembered = 8192;

std::string string_at(const Statement& row, int column) {
    return std::string(row.text(column));
}

int int_at(const Statement& row, int column) {
    return static_cast<int>(row.integer(column));
}

/// For a column that early files lack.
std::string_view column_or_null(const Database& database, std::string_view table, std::string_view column) {
    return std::ranges::count(database.columns(table), column) > 0 ? column : "NULL";
}

std::string process_sql(const Database& database) {
    const auto later = [&](std::string_view column) { return column_or_null(database, "processes", column); };
    return formatted(
        "SELECT pid, start_ticks, name, command, uid, user, container, slurm_job, parent_pid, parent_name, "
        "{} FROM processes WHERE process = ?",
        join(split("frameworks rank has_context container_name pod namespace jupyterhub_user", ' '), ", ", later));
}

/// Leaves out the losses that early_unreached_cause speaks of, and the recoveries from them.
std::string events_sql(const Database& database) {
    return formatted("SELECT seconds, gpu, kind, xid, {0} FROM events WHERE CASE kind "
                     "WHEN 'lost' THEN (SELECT state FROM gpu_states WHERE key >= (seconds * 1000 - 1) * {1} AND key % "
                     "{1} = gpu ORDER BY key) "
                     "WHEN 'recovered' THEN (SELECT state FROM gpu_states WHERE key < (seconds * 1000 - 1) * {1} AND "
                     "key % {1} = gpu ORDER BY key DESC) "
                     "END LIKE '%{2}%' IS NOT 1",
                     column_or_null(database, "events", "gpu_instance"), most_gpus, early_unreached_cause);
}

/// Gives the remembered item, or else one that `fill` has made from its row.
template <class T>
const T& look_up(std::map<std::int64_t, T>& known, std::int64_t id, Statement& select, Damage damage,
                 const auto& fill) {
    if (const auto found = known.find(id); found != known.end()) {
        return found->second;
    }
    if (known.size() >= most_remembered) {
        known.clear();
    }
    T& item = known[id];
    for (select.with({id}); step_over_damage(select, damage);) {
        fill(item, select);
    }
    return item;
}

} // namespace

RecordingInfo read_info(const Database& database) {
    Facts facts;
    for (Statement rows = database.prepare("SELECT name, value FROM facts"); rows.step();) {
        facts.emplace(rows.text(0), rows.text(1));
    }
    RecordingInfo info = info_from(facts);
    info.command = info.is_imported() ? info.command : masked(info.command);
    return info;
}

Result<RecordingInfo> peek_info(const std::string& path) {
    try {
        return open_database(path, Damage::refuse).map(read_info);
    } catch (const DatabaseError& error) {
        return tl::unexpected(read_failure(path, error));
    }
}

std::vector<GpuSample> read_gpus(const Database& database) {
    std::vector<GpuSample> gpus;
    Statement rows = database.prepare(
        formatted("SELECT gpu, uuid, name, pci_address, given_to_job, used_by_job, properties, {}, {} "
                  "FROM gpus WHERE gpu >= 0 AND gpu < ? ORDER BY gpu",
                  column_or_null(database, "gpus", "vendor"), column_or_null(database, "gpus", "integrated")));
    for (rows.with({most_gpus}); rows.step();) {
        GpuSample& gpu = gpus.emplace_back();
        gpu.device = {int_at(rows, 0), string_at(rows, 1), string_at(rows, 2), string_at(rows, 3)};
        gpu.device.vendor = parse_vendor(rows.text(7)).value_or(vendor_by_name(gpu.device.name));
        gpu.device.integrated = rows.integer(8) != 0;
        gpu.given_to_job = rows.integer(4) != 0;
        gpu.used_by_job = rows.integer(5) != 0;
        if (!rows.text(6).empty()) {
            gpu.properties = std::make_shared<const Properties>(parse_properties(rows.text(6)));
        }
    }
    return gpus;
}

Steps read_steps(const Database& database, const RecordingInfo& info, Damage damage) {
    StepsBuilder steps;
    std::map<std::string, std::string, std::less<>> masked_texts; // A few names may come millions of times.
    const auto masked_once = [&](std::string_view text) -> const std::string& {
        const auto found = masked_texts.find(text);
        return (found != masked_texts.end() ? found : masked_texts.emplace(text, masked_step(text)).first)->second;
    };
    Statement rows = database.prepare("SELECT step, name, writer, depth, start_seconds, end_seconds FROM steps "
                                      "WHERE step > ? ORDER BY step LIMIT 16384"); // A lock for a moment at a time.
    const auto instant = [&](double seconds) {
        return std::isnan(seconds) ? info.end : std::min(info.start.instant + stored_duration(seconds), info.end);
    };
    for (std::int64_t last = 0, before = -1; std::exchange(before, last) != last;) {
        for (rows.with({last}); step_over_damage(rows, damage);) {
            last = std::max(last, rows.integer(0));
            const Instant start = instant(rows.number(4));
            steps.add(masked_once(rows.text(1)), masked_once(rows.text(2)),
                      std::clamp<int>(int_at(rows, 3), 0, StepTracker::deepest), start,
                      std::max(start, instant(rows.number(5))));
        }
    }
    return steps.take();
}

std::vector<Event> read_events(const Database& database, const RecordingInfo& info, Damage damage) {
    std::vector<Event> events;
    for (Statement rows = database.prepare(events_sql(database)); step_over_damage(rows, damage);) {
        for (const EventKind kind : {EventKind::xid, EventKind::lost, EventKind::stale, EventKind::recovered}) {
            if (rows.text(2) == event_id(kind)) {
                events.push_back({info.start.instant + stored_duration(rows.number(0)), int_at(rows, 1), kind,
                                  static_cast<std::uint64_t>(rows.integer(3)),
                                  std::isnan(rows.number(4)) ? std::nullopt : std::optional(int_at(rows, 4))});
            }
        }
    }
    std::ranges::stable_sort(events, {}, &Event::time);
    return events;
}

Names::Names(const Database& database, Damage damage, const std::map<int, int>& ranks)
    : damage_(damage), early_ranks_(column_or_null(database, "processes", "rank") == "NULL" ? &ranks : nullptr),
      select_process_(database.prepare(process_sql(database))),
      select_thread_(database.prepare("SELECT tid, name FROM threads WHERE thread = ?")) {}

const Names::Process& Names::process(std::int64_t id) {
    return look_up(processes_, id, select_process_, damage_, [this](Process& process, const Statement& row) {
        process.pid = int_at(row, 0);
        if (std::isnan(row.number(1))) {
            return;
        }
        process.identity = std::make_shared<const ProcessIdentity>(ProcessIdentity{
            .key = {process.pid, static_cast<std::uint64_t>(row.integer(1))},
            .name = string_at(row, 2),
            .command = masked(row.text(3)),
            .uid = std::isnan(row.number(4)) ? std::nullopt : std::optional(static_cast<unsigned>(row.integer(4))),
            .user = string_at(row, 5),
            .container = string_at(row, 6),
            .container_name = string_at(row, 13),
            .pod = string_at(row, 14),
            .pod_namespace = string_at(row, 15),
            .jupyterhub_user = string_at(row, 16),
            .slurm_job = string_at(row, 7),
            .ancestors = std::vector<Ancestor>(row.integer(8) > 0 ? 1 : 0, {int_at(row, 8), string_at(row, 9)}),
            .frameworks = Frameworks::parse(row.text(10)),
            .rank = early_ranks_ != nullptr ? find_value(*early_ranks_, process.pid)
                    : row.number(11) >= 0   ? std::optional(int_at(row, 11))
                                            : std::nullopt,
            .has_context = row.integer(12) != 0});
        process.outsider = process.identity->as_outsider();
    });
}

const BusyThread& Names::thread(std::int64_t id) {
    return look_up(threads_, id, select_thread_, damage_, [](BusyThread& thread, const Statement& row) {
        thread = {.tid = int_at(row, 0), .name = string_at(row, 1)};
    });
}

} // namespace gpuscope::store
