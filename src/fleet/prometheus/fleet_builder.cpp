// The half of FleetBuilder that takes series in.

#include "fleet/prometheus/fleet_builder.hpp"

#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "fleet/prometheus/queries.hpp"

namespace gpuscope::prometheus {
namespace {

namespace label = exported::label;
namespace dcgm_label = exported::dcgm_label;

/// NVML's 00000000:3B:00.0 is sysfs's 0000:3b:00.0.
std::string sysfs_address(std::string_view address) {
    return lower_case(address.substr(address.find(':') == 8 ? 4 : 0));
}

std::string_view without_port(std::string_view instance) {
    return instance.ends_with(']') ? instance : instance.substr(0, instance.rfind(':'));
}

/// The utilisation that dcgm-exporter calls a ratio is not always one. DCGM 4.6 has the new name but still gives a
/// percentage, and the figure of a pod is a sum over its processes, which can be a little above 1.
void mend_utilization(std::vector<std::pair<std::size_t, double>>& points, double factor) {
    constexpr double most_summed_percent = 400;
    const bool is_percent = std::ranges::any_of(points, [&](const auto& point) {
        return point.second / factor > most_summed_percent && point.second / factor <= 100 * 100;
    });
    for (auto& [point, value] : points) {
        value /= is_percent ? 100 : 1;
        value = value / factor <= most_summed_percent ? std::min(value, 100 * factor) : value;
    }
}

/// One holder can have several series in a step, as when the exporter's own labels change.
void add_share(std::vector<Holding>& holdings, std::size_t holder, double share) {
    const auto own = std::ranges::find(holdings, holder, &Holding::holder);
    (own != holdings.end() ? *own : holdings.emplace_back(Holding{holder})).share += share;
}

} // namespace

Exporter exporter_of(const TimeSeries& series) {
    return series.label("__name__").starts_with("DCGM_") ? Exporter::dcgm : Exporter::gpuscope;
}

std::string short_name(std::string_view host) {
    const bool is_address = host.find_first_not_of("0123456789.") == std::string_view::npos;
    return lower_case(is_address ? host : host.substr(0, host.find('.')));
}

Device device_of(const TimeSeries& series, Exporter exporter) {
    const bool ours = exporter == Exporter::gpuscope;
    std::string_view host = series.label(ours ? label::host : dcgm_label::host);
    host = host.empty() ? series.label(dcgm_label::newer_host) : host;
    // In a pod, dcgm-exporter's own name for its host can be the pod's.
    host = contains(host, "dcgm-exporter") && !series.label("node").empty() ? series.label("node") : host;
    host = host.empty() ? without_port(series.label("instance")) : host;
    return {.uuid = std::string(series.label(ours ? label::uuid : dcgm_label::uuid)),
            .name = std::string(series.label(ours ? label::model : dcgm_label::model)),
            .pci_address = sysfs_address(series.label(ours ? label::pci_address : dcgm_label::pci_address)),
            .host = std::string(host.empty() ? "unknown" : host),
            .host_index = parse_number<std::uint16_t>(series.label(label::gpu)).value_or(0),
            .vendor = parse_vendor(series.label(label::vendor)).value_or(Vendor::nvidia)};
}

std::string key_of(const Device& device) {
    return device.uuid.empty() ? device.label() : device.uuid;
}

Holder holder_of(const TimeSeries& series, Exporter exporter) {
    const bool ours = exporter == Exporter::gpuscope;
    const std::string_view pod = series.label(label::pod);
    const std::string_view container = series.label(label::container);
    // Where no pod has the GPU, these labels are often the target's, and so name the exporter itself.
    const bool has_pod = ours ? series.label(label::runs_in) == "pod" : !pod.empty() && !contains(pod, "dcgm-exporter");
    const bool has_container =
        ours ? !series.label(label::runs_in).empty() : has_pod || container.starts_with(exported::kubernetes_id_prefix);
    const std::string_view hub_user = series.label(label::jupyterhub_user);
    Holder holder{.user = std::string(!ours              ? ""
                                      : hub_user.empty() ? series.label(label::user)
                                                         : hub_user),
                  .job = std::string(series.label(ours ? label::slurm_job : dcgm_label::slurm_job)),
                  .pod = std::string(has_pod ? pod : ""),
                  .pod_namespace = std::string(has_pod ? series.label(label::pod_namespace) : ""),
                  .container = std::string(has_container ? container : "")};
    std::vector<std::string> scope{std::string(series.label("cluster"))};
    if (holder.job.empty() && (has_pod || has_container)) {
        holder.job = has_pod ? holder.pod : holder.container;
        scope.push_back(has_pod ? holder.pod_namespace : device_of(series, exporter).host);
    }
    std::erase(scope, "");
    holder.scope = holder.job.empty() ? "" : join(scope, "/");
    return holder;
}

std::size_t usual_gap(std::vector<std::size_t> gaps) {
    std::ranges::sort(gaps);
    return gaps.empty() ? 1 : gaps[(gaps.size() - 1) / 2];
}

FleetBuilder::Points FleetBuilder::placed(const TimeSeries& series, bool present) const {
    const double first = to_seconds(fleet_.axis.time(0).time_since_epoch());
    Points points;
    points.reserve(series.values.size());
    for (const TimedValue& value : series.values) {
        // A caching proxy may have moved the times to multiples of the step.
        const double place = std::floor(((value.seconds - first) / to_seconds(fleet_.axis.step)) + 0.99);
        if (!std::isnan(value.value) && (present || (place >= 0 && place < static_cast<double>(points_)))) {
            points.emplace_back(present ? points_ : static_cast<std::size_t>(place), value.value);
        }
    }
    return points;
}

void FleetBuilder::put(FleetColumn& column, const MetricInfo& info, const Points& points, double factor) {
    // Prometheus's mean of many ones can be a rounding error above one.
    constexpr double slack = 1e-9;
    for (const auto& [point, raw] : points) {
        const double value = raw / factor;
        if (value < info.min - slack || value > info.max * (1 + slack)) {
            fleet_.dropped_readings += point < points_ ? 1 : 0;
        } else if (!column[point].known()) {
            column.values.resize(points_ + 1, std::numeric_limits<double>::quiet_NaN());
            column.values[point] = std::clamp(value, info.min, info.max);
        }
    }
}

std::size_t FleetBuilder::number_of(const Holder& holder) {
    const auto [place, is_new] = holders_.emplace(holder, holders_.size());
    if (is_new) {
        fleet_.holders.push_back(holder);
    }
    return place->second;
}

void FleetBuilder::add_scrapes(PartialGpu& partial, Exporter exporter, const TimeSeries& series, const Points& points) {
    const bool ours = exporter == Exporter::gpuscope;
    // `--dcgm-names` aside, the two may differ on a host's name. A card that was moved is where it was last.
    if (const std::pair named(ours, points.back().first + 1); named > partial.named) {
        partial.named = named;
        partial.gpu.device = device_of(series, exporter);
        partial.instance = formatted("{} {}", partial.gpu.device.host, series.label("instance"));
        partial.driver_version = series.label(ours ? label::driver_version : dcgm_label::driver_version);
        if (partial.driver_version.empty()) {
            partial.driver_version = series.label(dcgm_label::newer_driver_version);
        }
    }
    (ours ? partial.gpu.by_gpuscope : partial.gpu.by_dcgm) = true;
    ExporterData& reported = partial.by_exporter.at(static_cast<std::size_t>(exporter));
    reported.scrapes.resize(points_ + 1);
    reported.holdings.resize(points_ + 1);
    const Holder holder = ours ? Holder() : holder_of(series, exporter);
    const auto number = holder == Holder() ? std::nullopt : std::optional(number_of(holder));
    for (const auto& [point, count] : points) {
        const double scrapes = point < points_ ? std::clamp(count, 1.0, most_counted) : 1;
        // Two of ours on one GPU say the same, while dcgm-exporter has a series for each job or slice.
        reported.scrapes[point] = ours ? std::max(reported.scrapes[point], scrapes) : reported.scrapes[point] + scrapes;
        if (number) {
            add_share(reported.holdings[point], *number, scrapes);
        }
    }
}

void FleetBuilder::add_to_mean(PartialGpu& partial, const SeriesSpec& wanted, const TimeSeries& series,
                               const Points& points) {
    FleetColumn own;
    put(own, gpu_metrics.at(wanted.row), points, wanted.factor);
    const ExporterData& reported = partial.by_exporter.back();
    const Holder named = holder_of(series, Exporter::dcgm);
    const auto holder = holders_.find(named);
    // It is 0 for a series that names no holder, though the GPU had one at every scrape.
    const auto scrapes_at = [&](std::size_t point) {
        if (reported.holdings.empty()) {
            return 1.0;
        }
        double scrapes = reported.scrapes[point];
        for (const Holding& holding : reported.holdings[point]) {
            if (holder != holders_.end() && holding.holder == holder->second) {
                return holding.share;
            }
            scrapes -= holding.share;
        }
        return std::max(scrapes, named == Holder() && !reported.holdings[point].empty() ? 0.0 : 1.0);
    };
    const std::string_view function = function_for(wanted);
    WeightedMean& all = partial.means[wanted.row];
    all.column.values.resize(points_ + 1, std::numeric_limits<double>::quiet_NaN());
    all.scrapes.resize(points_ + 1);
    all.is_whole.resize(points_ + 1);
    for (const auto& [point, raw] : points) {
        if (const Reading reading = own[point]; reading.known() && !all.is_whole[point]) {
            const double value = reading.value();
            const double before = all.column[point].value_or(value);
            const double scrapes = scrapes_at(point);
            if (scrapes == 0) {
                all.is_whole[point] = true;
                all.column.values[point] = value;
                continue;
            }
            all.scrapes[point] += scrapes;
            all.column.values[point] = function == "max"   ? std::max(before, value)
                                       : function == "min" ? std::min(before, value)
                                                           : std::lerp(before, value, scrapes / all.scrapes[point]);
        }
    }
}

void FleetBuilder::add_metric(PartialGpu& partial, const SeriesSpec& wanted, const TimeSeries& series,
                              const Points& points) {
    const MetricInfo& info = gpu_metrics.at(wanted.row);
    const std::string slice(wanted.exporter == Exporter::dcgm ? series.label(dcgm_label::slice_id) : "");
    partial.gpu.mig = partial.gpu.mig || !slice.empty();
    if (wanted.exporter == Exporter::dcgm && slice.empty() && function_for(wanted) != "last") {
        add_to_mean(partial, wanted, series, points);
        return;
    }
    // A slice's memory adds up to the card's. Its activity does not, and the rest is the card's own.
    if (slice.empty() || (info.unit != Unit::percent && info.unit != Unit::bytes_per_second)) {
        const bool of_slice = !slice.empty() && info.unit == Unit::bytes;
        FleetColumn& column = (of_slice ? partial.slices[slice] : partial.gpu.metrics).items().at(wanted.row);
        if (of_slice && function_for(wanted) == "max") { // A pod's series may have only a part of it.
            for (const auto& [point, raw] : points) {
                if (column[point].known() && raw / wanted.factor <= info.max) {
                    column.values[point] = std::max(column.values[point], raw / wanted.factor);
                }
            }
        }
        put(column, info, points, wanted.factor);
    }
}

void FleetBuilder::add_xids(PartialGpu& partial, Exporter exporter, const TimeSeries& series,
                            const Points& points) const {
    ExporterData& reported = partial.by_exporter.at(static_cast<std::size_t>(exporter));
    for (const auto& [point, value] : points) {
        if (point == points_ || value <= 0 || value > 1e11) {
            continue;
        }
        if (exporter == Exporter::gpuscope) {
            reported.xids.emplace_back(Instant(from_seconds(value)),
                                       parse_number<std::uint64_t>(series.label(label::xid)).value_or(0));
        } else {
            reported.xids.emplace_back(fleet_.axis.end(point), static_cast<std::uint64_t>(value));
        }
    }
}

void FleetBuilder::add_holders_use(PartialGpu& partial, const SeriesSpec& wanted, const TimeSeries& series,
                                   const Points& points) const {
    ExporterData& reported = partial.by_exporter.at(static_cast<std::size_t>(wanted.exporter));
    const auto holder = holders_.find(holder_of(series, wanted.exporter));
    if (holder == holders_.end() || reported.holdings.empty()) {
        return;
    }
    const auto mean = partial.means.find(GpuMetric("utilization_percent").row());
    for (const auto& [point, value] : points) {
        // The pod's own part is not the GPU's utilisation.
        const bool is_part =
            wanted.exporter == Exporter::dcgm && mean != partial.means.end() && mean->second.is_whole[point];
        for (Holding& holding : reported.holdings[point]) {
            if (holding.holder == holder->second && !is_part) {
                holding.utilization_percent = std::clamp(value / wanted.factor, 0.0, 100.0);
            }
        }
    }
}

/// Memory of someone who has no share of the GPU is a desktop's.
void FleetBuilder::add_desktop(PartialGpu& partial, const TimeSeries& series, const Points& points) const {
    const std::vector<std::vector<Holding>>& holdings = partial.by_exporter.front().holdings;
    const auto holder = holders_.find(holder_of(series, Exporter::gpuscope));
    FleetColumn& desktop = partial.gpu.desktop_bytes;
    for (const auto& [point, bytes] : points) {
        if (holder == holders_.end() || holdings.empty() ||
            std::ranges::count(holdings[point], holder->second, &Holding::holder) == 0) {
            desktop.values.resize(points_ + 1, std::numeric_limits<double>::quiet_NaN());
            desktop.values[point] = desktop[point].value_or(0) + std::clamp(bytes, 0.0, most_bytes);
        }
    }
}

/// Reads the bits that `wanted_idle_spells` asks for.
void FleetBuilder::add_idle_spells(const SeriesSpec& wanted, const TimeSeries& series) {
    const auto partial = partial_gpus_.find(key_of(device_of(series, wanted.exporter)));
    const auto holder = holders_.find(holder_of(series, wanted.exporter));
    const bool named = wanted.role == SeriesRole::holders_idle;
    // dcgm-exporter has a series for a GPU that nobody holds, too.
    if (partial == partial_gpus_.end() ||
        (named && (holder == holders_.end() || (wanted.exporter == Exporter::dcgm && holder->first == Holder())))) {
        return;
    }
    std::vector<IdleSpell>& spells =
        named ? partial->second.gpu.idle_spells[holder->second] : partial->second.unnamed_spells;
    const Duration grain = fleet_.idle_grain;
    const Instant end = fleet_.axis.to;
    for (const TimedValue& value : series.values) {
        const auto bits = value.value >= 0 && value.value < 0x1p53 ? static_cast<std::uint64_t>(value.value) : 0;
        for (std::size_t bit = 0; bit < wanted.row; ++bit) {
            const auto grains_ago = static_cast<std::int64_t>((wanted.row - bit) % wanted.row);
            const Instant time = Instant(from_seconds(value.seconds)) - (grains_ago * grain);
            if (((bits >> bit) & 1U) != 0 && time <= end) {
                // The spell began and ended somewhere between two checks, so on average in the middle.
                spells.push_back({time - least_idle_time - (grain / 2), time + grain > end ? end : time + (grain / 2)});
            }
        }
    }
    join_spells(spells);
    spells.shrink_to_fit();
}

void FleetBuilder::add(const SeriesSpec& wanted, const TimeSeries& series, bool present) {
    if (!series.label(label::integrated).empty()) {
        return; // A processor's built-in graphics is not wasted when nobody computes on it.
    }
    if (wanted.role == SeriesRole::holders_idle || wanted.role == SeriesRole::unnamed_idle) {
        add_idle_spells(wanted, series);
        if (wanted.exporter == Exporter::gpuscope && holder_of(series, wanted.exporter) == Holder()) {
            add_idle_spells({wanted.exporter, SeriesRole::unnamed_idle, "", wanted.row}, series);
        }
        return;
    }
    Points points = placed(series, present);
    if (wanted.exporter == Exporter::dcgm &&
        (wanted.role == SeriesRole::holders_use ||
         (wanted.role == SeriesRole::gpu_metric && wanted.row == GpuMetric("utilization_percent").row()))) {
        mend_utilization(points, wanted.factor);
    }
    if (points.empty()) {
        return;
    }
    if (wanted.role == SeriesRole::host_metric) {
        put(fleet_.host_metrics.items().at(wanted.row), host_metrics.at(wanted.row), points, wanted.factor);
        return;
    }
    const std::string key = key_of(device_of(series, wanted.exporter));
    if (wanted.role == SeriesRole::scrapes) {
        add_scrapes(partial_gpus_[key], wanted.exporter, series, points);
        return;
    }
    const auto found = partial_gpus_.find(key);
    if (found == partial_gpus_.end()) {
        return;
    }
    PartialGpu& partial = found->second;
    if (wanted.role == SeriesRole::gpu_metric) {
        add_metric(partial, wanted, series, points);
    } else if (wanted.role == SeriesRole::xid) {
        add_xids(partial, wanted.exporter, series, points);
    } else if (wanted.role == SeriesRole::tiles) {
        put(partial.gpu.tiles.at(wanted.row), {.max = most_counted}, points, 1);
    } else if (wanted.role == SeriesRole::holders_use) {
        add_holders_use(partial, wanted, series, points);
    } else if (wanted.role == SeriesRole::usage_memory) {
        add_desktop(partial, series, points);
    } else if (wanted.role == SeriesRole::status) {
        const Presence fault = series.label(label::status) == "lost" ? Presence::lost : Presence::stale;
        for (const auto& [point, share] : points) {
            if (share >= 0.5) {
                partial.faults.emplace_back(point, fault);
            }
        }
    } else if (ExporterData& reported = partial.by_exporter.front(); !reported.holdings.empty()) {
        const std::size_t holder = number_of(holder_of(series, wanted.exporter));
        for (const auto& [point, sum] : points) {
            if (sum > 0) {
                add_share(reported.holdings[point], holder, std::min(sum, most_counted));
            }
        }
    }
}

} // namespace gpuscope::prometheus
