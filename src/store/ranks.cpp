#include "store/ranks.hpp"

#include <climits>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "store/cursor.hpp"

namespace gpuscope::store {
namespace {

/// A rank stays on its GPU, so looks at this many moments find it. A long recording opens as fast as a short one.
constexpr std::int64_t looked_at_moments = 32;

bool has_column(const Database& database, std::string_view table, std::string_view column) {
    return std::ranges::count(database.columns(table), column) > 0;
}

/// By the GPU's index, as the driver listed them.
std::map<int, std::set<int>> listed_ranks(const Database& database, const RecordingInfo& info, Damage damage,
                                          const std::map<int, int>& ranks) {
    Statement rows = database.prepare(formatted(
        "SELECT DISTINCT gpu, pid FROM (SELECT gpu, process, owner FROM packed_gpu_processes WHERE key >= ? ORDER BY "
        "key LIMIT {}) JOIN processes USING (process) WHERE owner = {}",
        most_gpus, static_cast<int>(Owner::job)));
    const std::int64_t length_ms = (info.end - info.start.instant) / 1ms;
    std::map<int, std::set<int>> listed;
    for (std::int64_t moment = 0; moment < looked_at_moments; ++moment) {
        for (rows.with({length_ms * moment / looked_at_moments * most_rows_at_once}); step_over_damage(rows, damage);) {
            if (const auto rank = find_value(ranks, static_cast<int>(rows.integer(1)))) {
                listed[static_cast<int>(rows.integer(0))].insert(*rank);
            }
        }
    }
    return listed;
}

} // namespace

std::map<int, int> read_ranks(const Database& database, Damage damage) {
    std::map<int, int> ranks;
    const auto take = [&](const std::string& sql) {
        for (Statement rows = database.prepare(sql); step_over_damage(rows, damage);) {
            if (const auto pid = static_cast<int>(rows.integer(0)); rows.number(1) >= 0 && rows.number(1) <= INT_MAX) {
                ranks[pid] = static_cast<int>(rows.integer(1));
            } else {
                ranks.erase(pid);
            }
        }
    };
    // Stacks also know of a process that lived only for a moment, but they do not know which ones are launchers.
    if (has_column(database, "stack_threads", "rank")) {
        take("SELECT pid, rank FROM stack_threads WHERE rank IS NOT NULL");
    }
    if (has_column(database, "processes", "rank")) {
        take(formatted("SELECT pid, rank FROM processes WHERE rank IS NOT NULL{}",
                       ranks.empty() ? "" : " OR command IS NOT NULL"));
    }
    return ranks;
}

void find_ranks_on_gpus(const Database& database, const RecordingInfo& info, Damage damage,
                        const std::map<int, int>& ranks, std::vector<GpuSample>& gpus) {
    std::set<int> all;
    for (const auto& [pid, rank] : ranks) {
        all.insert(rank);
    }
    auto listed =
        info.has_job() && all.size() > 1 ? listed_ranks(database, info, damage, ranks) : std::map<int, std::set<int>>();
    // In a container the driver's PIDs may mean nothing. One rank or one GPU still leaves no choice.
    const bool is_plain =
        listed.empty() && (all.size() == 1 || std::ranges::count(gpus, true, &GpuSample::used_by_job) == 1);
    for (GpuSample& gpu : gpus) {
        const std::set<int>& own = is_plain && gpu.used_by_job ? all : listed[gpu.device.index];
        gpu.device.ranks.assign(own.begin(), own.end());
    }
}

} // namespace gpuscope::store
