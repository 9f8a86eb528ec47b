#pragma once

// Many hosts' GPUs over a span of time, as a monitoring system kept them. An Instant here is the time since 1970.

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/event.hpp"
#include "model/metrics.hpp"

namespace gpuscope {

/// A pause is waste from this length on: checkpoints, evaluation on the CPU and loading a model take less.
inline constexpr Duration least_idle_time = 5min;
/// Where a step is longer than this, Prometheus is also asked about each tile of this length within it.
inline constexpr Duration fleet_tile = 5min;
inline constexpr double idle_below_percent = 1;
/// Any CUDA context takes more memory than this.
inline constexpr double held_from_bytes = 0x1p28;

/// Evenly spaced points. Each stands for the step that ends at its time, as far as that lies between `from` and `to`.
struct FleetAxis {
    Instant from;
    Instant to;
    Duration step = 1s;
    Instant last; ///< the last point's time: `to`, or less than a step after it

    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>((last - from + step - 1us) / step); }
    [[nodiscard]] bool has_tiles() const { return step > fleet_tile && step % fleet_tile == 0s; }
    [[nodiscard]] Instant time(std::size_t point) const {
        return last - (static_cast<std::int64_t>(size() - 1 - point) * step);
    }
    [[nodiscard]] Instant start(std::size_t point) const { return std::max(time(point) - step, from); }
    [[nodiscard]] Instant end(std::size_t point) const { return std::min(time(point), to); }
};

/// Who has a GPU. What is unknown is empty.
struct Holder {
    std::string user; ///< JupyterHub's, where there is one
    std::string job;  ///< a Slurm job, or else a pod, or else a container
    /// Where the job's name is unique: its cluster, a pod's namespace or a container's host, or two of them as in
    /// CLUSTER/NAMESPACE. It may be empty.
    std::string scope;
    std::string pod;
    std::string pod_namespace;
    std::string container;

    [[nodiscard]] std::string full_job_name() const { return scope.empty() ? job : scope + "/" + job; }
    /// The name may have all of the scope, its last part, or none.
    [[nodiscard]] bool is_job(const std::string& name) const {
        return name == job || (name.ends_with("/" + job) && ("/" + full_job_name()).ends_with("/" + name));
    }
    auto operator<=>(const Holder&) const = default;
};

struct Holding {
    std::size_t holder = 0; ///< an index of Fleet::holders
    double share = 0;       ///< of the GPU and of the step
    /// While this holder had the GPU. It is known only where the axis has tiles.
    Reading utilization_percent;
};

/// A time of `least_idle_time` or more in which a GPU was held and did nothing.
struct IdleSpell {
    Instant from;
    Instant to;
};

/// Sorts the spells, and joins those that touch or overlap.
inline void join_spells(std::vector<IdleSpell>& spells) {
    std::ranges::sort(spells, {}, &IdleSpell::from);
    std::vector<IdleSpell> joined;
    for (const IdleSpell& spell : spells) {
        if (joined.empty() || spell.from > joined.back().to) {
            joined.push_back(spell);
        }
        joined.back().to = std::max(joined.back().to, spell.to);
    }
    spells = std::move(joined);
}

enum class Presence : std::uint8_t {
    absent, ///< not yet seen, replaced by another card, or not the job's
    silent, ///< nothing came from its exporter
    reported,
    stale,
    lost,
};

/// One metric: a value for each point, and after those one for the present. Empty if it was never known.
struct FleetColumn {
    std::vector<double> values; ///< NaN where it is unknown

    [[nodiscard]] Reading operator[](std::size_t point) const {
        return point < values.size() && !std::isnan(values[point]) ? Reading(values[point]) : Reason::not_recorded;
    }
};

/// What is known of the tiles in each step, where the axis has them.
enum class OfTiles : std::uint8_t {
    scraped,     ///< how many had a scrape
    least_watts, ///< what the GPU draws while it rests, if it did
    filled,      ///< the part of those in which its memory was held; for a GPU whose holder is not told
};

/// Its lists are as long as a column.
struct FleetGpu {
    Device device;
    bool by_gpuscope = false;
    bool by_dcgm = false;
    bool mig = false;
    std::vector<Presence> presence;
    std::vector<std::vector<Holding>> holdings;
    /// By the holder's index, or by Fleet::holders.size() where the holder is unknown. Each list is in order of time.
    std::map<std::size_t, std::vector<IdleSpell>> idle_spells;
    FleetColumn desktop_bytes;        ///< the memory of display servers and of other programs that only draw
    std::array<FleetColumn, 3> tiles; ///< in the order of OfTiles
    PerMetric<GpuMetric, FleetColumn> metrics;

    [[nodiscard]] FleetColumn& of_tiles(OfTiles what) { return tiles.at(static_cast<std::size_t>(what)); }
    [[nodiscard]] const FleetColumn& of_tiles(OfTiles what) const { return tiles.at(static_cast<std::size_t>(what)); }
};

struct Fleet {
    std::string source; ///< a URL
    std::string host;   ///< that it is narrowed to, if any
    std::string job;    ///< likewise
    FleetAxis axis;
    Duration idle_grain{};      ///< how closely the ends of idle spells are known
    Instant present;            ///< of the values after the last point; no earlier than the axis's end
    std::vector<FleetGpu> gpus; ///< by host and index
    std::vector<Holder> holders;
    PerMetric<HostMetric, FleetColumn> host_metrics; ///< only where all GPUs are one host's
    std::string driver_version;                      ///< only where all have the same
    std::vector<Event> events;                       ///< oldest first
    std::vector<std::string> notes;                  ///< sentences that whoever reads it should see
    std::int64_t dropped_readings = 0;
    std::size_t queries = 0;

    /// For a title: "job 12 on node1", or for all of it "the fleet".
    [[nodiscard]] std::string name() const {
        if (job.empty()) {
            return host.empty() ? "the fleet" : host;
        }
        return "job " + job + (host.empty() ? "" : " on " + host);
    }
    [[nodiscard]] bool is_whole() const { return host.empty() && job.empty(); }
};

} // namespace gpuscope
