#pragma once

// Which series are read, and how each is summed up over a step.

#include <functional>

#include "base/text.hpp"
#include "fleet/prometheus/fleet_builder.hpp"
#include "model/exported_names.hpp"

namespace gpuscope::prometheus {

inline constexpr auto waste_metrics =
    std::to_array<GpuMetric>({"utilization_percent", "memory_used_bytes", "sm_active_percent",
                              "memory_utilization_percent", "power_watts", "sm_clock_mhz", "clock_reasons_mask"});
/// They hardly change, so the fleet's summary needs only the present ones.
inline constexpr auto limit_metrics = std::to_array<GpuMetric>(
    {"memory_total_bytes", "power_limit_watts", "memory_free_bytes", "memory_reserved_bytes", "temperature_celsius"});

/// What is read besides that which tells waste.
struct Detail {
    bool all_metrics = false;
    bool past_limits = false;
    bool host_metrics = false;
};

inline SeriesSpec dcgm_wanted(SeriesRole role, const exported::DcgmField& field, std::size_t row = 0) {
    SeriesSpec wanted{Exporter::dcgm, role, std::string(field.older.name), row, field.older.factor};
    if (field.newer.name != field.older.name) {
        wanted.aliases.push_back({std::string(field.newer.name), field.newer.factor});
    }
    return wanted;
}

/// The metric must be one that the exporter has.
inline SeriesSpec wanted_metric(Exporter exporter, GpuMetric metric) {
    if (exporter == Exporter::dcgm) {
        return dcgm_wanted(SeriesRole::gpu_metric,
                           std::ranges::find(exported::dcgm_names, metric, &exported::DcgmName::metric)->field,
                           metric.row());
    }
    const exported::Name native = exported::native_name(metric);
    return {.name = native.name, .row = metric.row(), .factor = native.factor};
}

/// Adds the matchers of the chosen GPUs to a series' name.
using Select = std::function<std::string(std::string_view)>;

/// PromQL for a series under all its names, in the unit of the first. `function` is such as "avg", and `suffix` its
/// range. Without a function, `suffix` follows the bare selector.
inline std::string under_any_name(const SeriesSpec& wanted, const Select& select, std::string_view function,
                                  std::string_view suffix = "") {
    std::vector<std::string> parts;
    for (const exported::Name& each : wanted.names()) {
        const std::string series = select(each.name).append(suffix);
        parts.push_back(function.empty() ? series : formatted("{}_over_time({})", function, series));
        if (each.factor != wanted.factor && function != "count") {
            parts.back() += formatted(" * {}", wanted.factor / each.factor);
        }
    }
    return formatted("({})", join(parts, " or "));
}

/// A millisecond is taken off for Prometheus 2, whose ranges include both their ends.
inline std::string range_of(Duration length) {
    return formatted("[{}ms]", (length / 1ms) - 1);
}

/// The first word of its range function, as in avg_over_time.
inline std::string_view function_for(const SeriesSpec& wanted) {
    if (wanted.role != SeriesRole::gpu_metric && wanted.role != SeriesRole::host_metric) {
        return std::to_array<std::string_view>({"count", "sum", "avg", "last", "max"})
            .at(static_cast<std::size_t>(wanted.role));
    }
    const MetricInfo& info =
        wanted.role == SeriesRole::gpu_metric ? gpu_metrics.at(wanted.row) : host_metrics.at(wanted.row);
    if (info.name == "memory_free_bytes") {
        return "min"; // It then adds up with the peak of the used memory.
    }
    return std::to_array<std::string_view>({"avg", "max", "last", "last"}).at(static_cast<std::size_t>(info.kind));
}

/// For the exporters of `anchors`, in the order of trust: gpuscope's first. The second list is only for the present.
inline std::array<std::vector<SeriesSpec>, 2> wanted_series(const std::vector<SeriesSpec>& anchors, Detail detail) {
    std::array<std::vector<SeriesSpec>, 2> lists;
    const auto add = [&](GpuMetric metric, SeriesSpec each) {
        if (detail.all_metrics || std::ranges::count(waste_metrics, metric) > 0) {
            lists[0].push_back(std::move(each));
        } else if (std::ranges::count(limit_metrics, metric) > 0) {
            lists[detail.past_limits ? 0 : 1].push_back(std::move(each));
        }
    };
    if (!anchors.empty() && anchors.front().exporter == Exporter::gpuscope) {
        lists[0] = {{.role = SeriesRole::usage, .name = std::string(exported::usage_gpus.name)},
                    {.role = SeriesRole::usage_memory, .name = std::string(exported::usage_memory.name)},
                    {.role = SeriesRole::status, .name = std::string(exported::gpu_status.name)},
                    {.role = SeriesRole::xid, .name = std::string(exported::last_xid.name)}};
        for (const GpuMetric metric : GpuMetric::all()) {
            add(metric, wanted_metric(Exporter::gpuscope, metric));
        }
        for (std::size_t row = 0; detail.host_metrics && row < host_metrics.size(); ++row) {
            const exported::Name native = exported::native_name(HostMetric::all().at(row));
            lists[0].push_back({Exporter::gpuscope, SeriesRole::host_metric, native.name, row, native.factor});
        }
    }
    if (!anchors.empty() && anchors.back().exporter == Exporter::dcgm) {
        lists[0].push_back(dcgm_wanted(SeriesRole::xid, exported::dcgm_last_xid));
        for (const exported::DcgmName& each : exported::dcgm_names) {
            add(each.metric, wanted_metric(Exporter::dcgm, each.metric));
        }
    }
    return lists;
}

using Queries = std::vector<std::pair<SeriesSpec, std::string>>;

/// A GPU has several series if its labels change, as dcgm-exporter's do with each job. A lost one may have no UUID.
inline std::string by_gpu(Exporter exporter, std::string_view function, std::string_view inner) {
    return formatted("{} by({}) ({})", function, exporter == Exporter::dcgm ? "UUID" : "uuid,host,exported_host,gpu",
                     inner);
}

inline std::string_view uuid_label(Exporter exporter) {
    return exporter == Exporter::dcgm ? exported::dcgm_label::uuid : exported::label::uuid;
}

/// What is asked of the time within each step, so that a long step does not blur it.
inline Queries wanted_within_steps(const SeriesSpec& anchor, const FleetAxis& axis, const Select& select) {
    const Exporter exporter = anchor.exporter;
    const auto of = [&](OfTiles what) {
        return SeriesSpec{exporter, SeriesRole::tiles, "", static_cast<std::size_t>(what)};
    };
    Queries list{{of(OfTiles::least_watts),
                  by_gpu(exporter, "min",
                         under_any_name(wanted_metric(exporter, "power_watts"), select, "min", range_of(axis.step)))}};
    if (!axis.has_tiles()) {
        return list;
    }
    const auto tile = [&](std::string_view function, const SeriesSpec& wanted) {
        return under_any_name(wanted, select, function, range_of(fleet_tile));
    };
    const auto over_tiles = [&](std::string_view function, const std::string& inner) {
        return formatted("{}_over_time(({})[{}ms:{}ms])", function, inner, (axis.step / 1ms) - 1, fleet_tile / 1ms);
    };
    list.emplace_back(of(OfTiles::scraped), over_tiles("count", by_gpu(exporter, "max", tile("count", anchor))));

    const SeriesSpec use = wanted_metric(exporter, "utilization_percent");
    // dcgm-exporter's readings name their holder themselves.
    std::string held = tile("count", use);
    std::string used = tile("sum", use);
    if (exporter == Exporter::gpuscope) {
        const std::string mean = formatted("sum by(uuid) ({}) / sum by(uuid) ({})", used, held);
        held = tile("sum", {.name = std::string(exported::usage_gpus.name)});
        used = formatted("{} * on(uuid) group_left() ({})", held, mean);
    } else {
        const SeriesSpec memory = wanted_metric(exporter, "memory_used_bytes");
        list.emplace_back(of(OfTiles::filled),
                          over_tiles("avg", formatted("{} >= bool {}", by_gpu(exporter, "max", tile("max", memory)),
                                                      held_from_bytes * memory.factor)));
    }
    list.emplace_back(SeriesSpec{exporter, SeriesRole::holders_use, "", 0, use.factor},
                      over_tiles("sum", used) + " / " + over_tiles("sum", held));
    return list;
}

/// A double holds this many bits exactly, with room to spare.
inline constexpr std::int64_t most_idle_bits = 48;

/// Prometheus checks at every multiple of `grain` whether a GPU has been held and idle for the last `least_idle_time`.
/// To keep the answer small, it adds up the checks of each `step` as the bits of one number. The check at time `t` is
/// bit `t / grain % (step / grain)`.
inline Queries wanted_idle_spells(Exporter exporter, Duration grain, Duration step, const Select& select) {
    const std::string earlier = formatted(" offset {}ms", least_idle_time / 1ms);
    const SeriesSpec use = wanted_metric(exporter, "utilization_percent");
    const std::string mean = under_any_name(use, select, "avg", range_of(least_idle_time));
    const double limit = idle_below_percent * use.factor;
    // dcgm-exporter may give each pod's own utilisation, but a GPU is not idle while another pod works on it.
    const std::string others = exporter == Exporter::dcgm ? formatted(" unless on(UUID) {} >= {}", mean, limit) : "";
    const std::string idle = formatted("({0} < {3} and {1} < {3} and {2} < {3}{4})", under_any_name(use, select, ""),
                                       mean, under_any_name(use, select, "", earlier), limit, others);
    const auto while_idle = [&](const std::string& held) {
        return formatted("({}) and on({}) {}", held, uuid_label(exporter), idle);
    };
    const auto query = [&](SeriesRole role, const std::string& check) {
        return std::pair(SeriesSpec{exporter, role, "", static_cast<std::size_t>(step / grain)},
                         formatted("sum_over_time((({}) * 0 + 2 ^ (time() / {} % {}))[{}ms:{}ms])", check, grain / 1s,
                                   step / grain, (step / 1ms) - 1, grain / 1ms));
    };
    const SeriesSpec memory = wanted_metric(exporter, "memory_used_bytes");
    const std::string filled = formatted("{} >= {}", under_any_name(memory, select, "min", range_of(least_idle_time)),
                                         held_from_bytes * memory.factor);
    if (exporter == Exporter::dcgm) { // Its readings name their holder themselves.
        return {query(SeriesRole::holders_idle, idle), query(SeriesRole::unnamed_idle, while_idle(filled))};
    }
    // One query does for both roles, which saves Prometheus half the work.
    const std::string usage = select(exported::usage_gpus.name);
    return {query(SeriesRole::holders_idle,
                  while_idle(formatted("({0} and {0}{1}) or ({2} unless on(uuid) {0})", usage, earlier, filled)))};
}

} // namespace gpuscope::prometheus
