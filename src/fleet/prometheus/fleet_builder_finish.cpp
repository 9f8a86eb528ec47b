// The half of FleetBuilder that makes one account of each GPU.

#include <limits>
#include <set>

#include "base/text.hpp"
#include "fleet/prometheus/fleet_builder.hpp"

namespace gpuscope::prometheus {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
/// With this many scrapes in a step, one without any is an outage and no accident of timing.
constexpr double dense_scrapes = 3;
constexpr std::size_t most_events = 10'000;

void add_up_memory(FleetGpu& gpu, const std::map<std::string, PerMetric<GpuMetric, FleetColumn>>& slices) {
    const auto fill = [&](GpuMetric metric, const auto& value_at) {
        for (std::size_t point = 0; point < gpu.presence.size(); ++point) {
            const Reading value = gpu.metrics[metric][point].known() ? Reading() : metric.checked(value_at(point));
            if (value.known()) {
                gpu.metrics[metric].values.resize(gpu.presence.size(), unknown);
                gpu.metrics[metric].values[point] = value.value();
            }
        }
    };
    for (const GpuMetric metric : {GpuMetric("memory_used_bytes"), GpuMetric("memory_free_bytes")}) {
        fill(metric, [&](std::size_t point) {
            Reading sum;
            for (const auto& [id, slice] : slices) {
                add_known(sum, slice[metric][point]);
            }
            return sum;
        });
    }
    fill("memory_total_bytes", [&](std::size_t point) {
        const Reading used = gpu.metrics["memory_used_bytes"][point];
        const Reading free = gpu.metrics["memory_free_bytes"][point];
        return used.known() && free.known()
                   ? Reading(used.value() + free.value() + gpu.metrics["memory_reserved_bytes"][point].value_or(0))
                   : Reading();
    });
}

void repeat(FleetColumn& column, std::size_t point) {
    if (column[point - 1].known() && !column[point].known()) {
        column.values[point] = column.values[point - 1];
    }
}

/// Jobs that have the same ID, in different clusters or namespaces, get their full names.
void qualify_repeated_job_ids(std::vector<Holder>& holders) {
    std::map<std::string, std::set<std::string>> scopes;
    for (const Holder& holder : holders) {
        if (!holder.scope.empty()) {
            scopes[holder.job].insert(holder.scope);
        }
    }
    for (Holder& holder : holders) {
        holder.job = scopes[holder.job].size() > 1 ? holder.full_job_name() : holder.job;
        holder.scope.clear(); // One job may have the label on some of its series only.
    }
}

/// "node2" comes before "node10".
bool in_natural_order(const Device& one, const Device& other) {
    const auto order = [](const Device& device) {
        const std::string_view name = device.host;
        return std::tuple(name.substr(0, name.find_first_of("0123456789")), name.size(), name, device.host_index,
                          std::string_view(device.uuid));
    };
    return order(one) < order(other);
}

} // namespace

/// dcgm-exporter knows a job without its user, which gpuscope may have told.
std::vector<std::size_t> FleetBuilder::holders_with_users() {
    std::multimap<std::string, std::size_t> named;
    for (const auto& [holder, number] : holders_) {
        if (!holder.user.empty() && !holder.job.empty()) {
            named.emplace(holder.job, number);
        }
    }
    std::vector<std::size_t> numbers(holders_.size());
    for (const auto& [holder, number] : holders_) {
        const auto [first, end] = named.equal_range(holder.user.empty() ? holder.job : "");
        const auto same = std::find_if(first, end, [&](const auto& each) {
            const std::string& scope = fleet_.holders[each.second].scope;
            return scope == holder.scope || scope.empty() || holder.scope.empty();
        });
        numbers[number] = same != end ? same->second : number;
    }
    return numbers;
}

void FleetBuilder::finish_holdings(PartialGpu& partial, const std::vector<std::size_t>& named_holders) const {
    partial.gpu.holdings.resize(points_ + 1);
    for (ExporterData& reported : partial.by_exporter) {
        for (std::size_t point = 0; point < reported.holdings.size(); ++point) {
            std::vector<Holding>& holdings = partial.gpu.holdings[point];
            if (!holdings.empty()) {
                continue;
            }
            holdings = std::move(reported.holdings[point]);
            double sum = 0;
            for (const Holding& holding : holdings) {
                sum += holding.share;
            }
            for (Holding& holding : holdings) {
                holding.holder = named_holders[holding.holder];
                holding.share /= std::max(sum, reported.scrapes[point]);
            }
        }
    }
}

void FleetBuilder::finish_idle_spells(PartialGpu& partial, const std::vector<std::size_t>& named_holders) const {
    for (const auto& [holder, spells] : std::exchange(partial.gpu.idle_spells, {})) {
        std::vector<IdleSpell>& all = partial.gpu.idle_spells[named_holders[holder]];
        all.insert(all.end(), spells.begin(), spells.end());
        join_spells(all);
    }
    if (partial.gpu.device.vendor == Vendor::nvidia) { // On others, the memory may be the driver's own.
        partial.gpu.idle_spells[fleet_.holders.size()] = std::move(partial.unnamed_spells);
    }
}

void FleetBuilder::finish_weighted_means(PartialGpu& partial) {
    for (auto& [row, mean] : partial.means) {
        FleetColumn& ours = partial.gpu.metrics.items().at(row);
        for (std::size_t point = 0; point < ours.values.size(); ++point) {
            mean.column.values[point] = ours[point].value_or(mean.column.values[point]);
        }
        ours = std::move(mean.column);
    }
}

/// Scrapes after the last whole tile count as one. Where they come less often than tiles, the count tells nothing.
void FleetBuilder::finish_tiles(PartialGpu& partial) const {
    constexpr double telling_tiles = 4;
    constexpr double least_scrapes_a_tile = 1.1;
    FleetColumn& tiles = partial.gpu.of_tiles(OfTiles::scraped);
    tiles.values.resize(points_ + 1, unknown);
    double all_tiles = 0;
    double all_scrapes = 0;
    for (std::size_t point = 0; point < points_; ++point) {
        double scrapes = 0;
        for (const ExporterData& reported : partial.by_exporter) {
            scrapes = std::max(scrapes, reported.scrapes.empty() ? 0 : reported.scrapes[point]);
        }
        tiles.values[point] = scrapes > 0 ? tiles[point].value_or(1) : unknown;
        all_tiles += tiles[point].value_or(0);
        all_scrapes += scrapes;
    }
    if (all_tiles >= telling_tiles && all_scrapes < least_scrapes_a_tile * all_tiles) {
        tiles = {};
    }
}

/// Where the steps are no longer than the time between scrapes, some have none, and the last scrape stands for them.
void FleetBuilder::finish_presence(PartialGpu& partial) const {
    FleetGpu& gpu = partial.gpu;
    gpu.presence.assign(points_ + 1, Presence::absent);
    bool dense = false;
    for (const ExporterData& reported : partial.by_exporter) {
        for (std::size_t point = 0; point < reported.scrapes.size(); ++point) {
            gpu.presence[point] = reported.scrapes[point] > 0 ? Presence::reported : gpu.presence[point];
            dense = dense || reported.scrapes[point] >=
                                 dense_scrapes * std::max<double>(1, static_cast<double>(partial.slices.size()));
        }
    }
    for (const auto& [point, fault] : partial.faults) {
        gpu.presence[point] = fault;
    }
    std::vector<std::size_t> seen;
    std::vector<std::size_t> gaps;
    for (std::size_t point = 0; point < points_; ++point) {
        if (gpu.presence[point] != Presence::absent) {
            gaps.insert(gaps.end(), seen.empty() ? 0 : 1, seen.empty() ? 0 : point - seen.back());
            seen.push_back(point);
        }
    }
    const std::size_t bridged = dense ? 0 : usual_gap(std::move(gaps)) + 1;
    for (std::size_t i = 0; i < seen.size(); ++i) {
        const std::size_t next = i + 1 < seen.size() ? seen[i + 1] : points_;
        // The last step may have only just begun.
        const bool goes_on = next == points_ && gpu.presence.back() != Presence::absent;
        const bool bridges = next - seen[i] - 1 <= bridged + (goes_on ? 1 : 0);
        for (std::size_t point = seen[i] + 1; point < next; ++point) {
            gpu.presence[point] = bridges ? gpu.presence[point - 1] : Presence::silent;
            if (bridges) {
                gpu.holdings[point] = gpu.holdings[point - 1];
                repeat(gpu.desktop_bytes, point);
                std::ranges::for_each(gpu.metrics.items(), [&](FleetColumn& column) { repeat(column, point); });
            }
        }
    }
    gpu.presence.back() = gpu.presence.back() == Presence::absent ? Presence::silent : gpu.presence.back();
}

/// dcgm-exporter drops a GPU that has fallen off the bus, and goes on with the others.
void FleetBuilder::separate_lost_from_silent() {
    std::map<std::string, std::vector<FleetGpu*>> instances;
    for (auto& [key, partial] : partial_gpus_) {
        instances[partial.instance].push_back(&partial.gpu);
    }
    for (const auto& [instance, gpus] : instances) {
        for (std::size_t point = 0; point <= points_; ++point) {
            std::set<int> slots; // of those that came since
            bool answers = false;
            for (const FleetGpu* gpu : gpus) {
                answers = answers || gpu->presence[point] == Presence::reported;
                if (gpu->presence[point] >= Presence::reported && gpu->presence.front() == Presence::absent) {
                    slots.insert(gpu->device.index_on_host());
                }
            }
            for (FleetGpu* gpu : gpus) {
                if (answers && gpu->presence[point] == Presence::silent) {
                    // Ours reports a lost GPU as such, so one that it leaves out was taken away.
                    const bool removed = gpu->by_gpuscope || slots.contains(gpu->device.index_on_host());
                    gpu->presence[point] = removed ? Presence::absent : Presence::lost;
                }
            }
        }
    }
}

/// What a GPU did before the job had it, after, and for other jobs in between, is not the job's. A fault that ended
/// its hold is.
void FleetBuilder::keep_to_job(FleetGpu& gpu) const {
    const auto job_of = [&](const Holding& each) -> const std::string& { return fleet_.holders[each.holder].job; };
    const auto belongs_to_job = [&](std::size_t point) {
        return std::ranges::any_of(gpu.holdings[point],
                                   [&](const Holding& each) { return fleet_.holders[each.holder].is_job(fleet_.job); });
    };
    const auto belongs_to_other_job = [&](std::size_t point) {
        return !belongs_to_job(point) && !std::ranges::all_of(gpu.holdings[point], &std::string::empty, job_of);
    };
    std::size_t first = points_ + 1;
    std::size_t last = 0;
    for (std::size_t point = 0; point <= points_; ++point) {
        if (belongs_to_job(point)) {
            first = std::min(first, point);
            last = point;
        }
    }
    while (last + 1 < points_ && gpu.presence[last + 1] > Presence::reported) {
        ++last;
    }
    for (std::size_t point = 0; point <= points_; ++point) {
        if (point < first || point > last || belongs_to_other_job(point)) {
            gpu.presence[point] = Presence::absent;
            gpu.holdings[point].clear();
        }
    }
}

void FleetBuilder::add_events(const PartialGpu& partial) {
    const FleetGpu& gpu = partial.gpu;
    const FleetAxis& axis = fleet_.axis;
    const auto presence_at = [&](Instant time) {
        const bool within = time > axis.from && time <= axis.to;
        return within ? gpu.presence[points_ - 1 - static_cast<std::size_t>((axis.last - time) / axis.step)]
                      : Presence::absent;
    };
    const std::set<std::pair<Instant, std::uint64_t>> ours(partial.by_exporter[0].xids.begin(),
                                                           partial.by_exporter[0].xids.end());
    for (const auto& [time, xid] : ours) {
        if (presence_at(time) != Presence::absent) {
            fleet_.events.push_back({time, gpu.device.index, EventKind::xid, xid});
        }
    }
    // dcgm-exporter repeats the last code for good, so only one that the step before did not have is news.
    const std::set<std::pair<Instant, std::uint64_t>> theirs(partial.by_exporter[1].xids.begin(),
                                                             partial.by_exporter[1].xids.end());
    std::set<std::uint64_t> known;
    for (const auto& [time, xid] : theirs) {
        if (known.insert(xid).second && !gpu.by_gpuscope && presence_at(time - axis.step) != Presence::absent) {
            fleet_.events.push_back({time, gpu.device.index, EventKind::xid, xid});
        }
    }
    Presence before = Presence::reported;
    for (std::size_t point = 0; point < points_; ++point) {
        if (const Presence is = gpu.presence[point]; is >= Presence::reported && std::exchange(before, is) != is) {
            const EventKind fault = is == Presence::lost ? EventKind::lost : EventKind::stale;
            fleet_.events.push_back(
                {axis.start(point), gpu.device.index, is == Presence::reported ? EventKind::recovered : fault});
        }
    }
}

Fleet FleetBuilder::finish() {
    const std::vector<std::size_t> named_holders = holders_with_users();
    std::vector<PartialGpu*> order;
    for (auto& [key, partial] : partial_gpus_) {
        finish_holdings(partial, named_holders);
        finish_idle_spells(partial, named_holders);
        partial.gpu.presence.resize(points_ + 1);
        finish_weighted_means(partial);
        if (fleet_.axis.has_tiles()) {
            finish_tiles(partial);
        }
        add_up_memory(partial.gpu, partial.slices);
        finish_presence(partial);
        order.push_back(&partial);
    }
    separate_lost_from_silent();
    std::erase_if(order, [&](PartialGpu* partial) {
        if (!fleet_.job.empty()) {
            keep_to_job(partial->gpu);
        }
        return std::ranges::all_of(partial->gpu.presence, [](Presence each) { return each == Presence::absent; });
    });
    std::ranges::sort(order, in_natural_order,
                      [](const PartialGpu* partial) -> const Device& { return partial->gpu.device; });
    std::set<std::string> drivers;
    for (PartialGpu* partial : order) {
        partial->gpu.device.index = static_cast<int>(fleet_.gpus.size());
        add_events(*partial);
        drivers.insert(partial->driver_version);
        fleet_.gpus.push_back(std::move(partial->gpu));
    }
    qualify_repeated_job_ids(fleet_.holders);
    fleet_.driver_version = drivers.size() == 1 ? *drivers.begin() : "";
    for (std::size_t point = 1; point < points_ && !order.empty() && fleet_.gpus.front().by_gpuscope; ++point) {
        if (fleet_.gpus.front().presence[point] >= Presence::reported &&
            order.front()->by_exporter[0].scrapes[point] == 0) {
            std::ranges::for_each(fleet_.host_metrics.items(), [&](FleetColumn& column) { repeat(column, point); });
        }
    }
    std::ranges::stable_sort(fleet_.events, {}, &Event::time);
    if (fleet_.events.size() > most_events) {
        fleet_.notes.push_back(formatted("Only the last {} of {} events are kept.", most_events, fleet_.events.size()));
        fleet_.events.erase(fleet_.events.begin(), fleet_.events.end() - most_events);
    }
    return std::move(fleet_);
}

} // namespace gpuscope::prometheus
