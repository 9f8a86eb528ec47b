#pragma once

// From the series of gpuscope and of dcgm-exporter to a Fleet, in which each GPU is once. No I/O.

#include <map>
#include <string>
#include <vector>

#include "fleet/prometheus/reply.hpp"
#include "model/exported_names.hpp"
#include "model/fleet.hpp"

namespace gpuscope::prometheus {

enum class Exporter : std::uint8_t { gpuscope, dcgm };

/// What a series is read for.
enum class SeriesRole : std::uint8_t {
    scrapes, ///< how often its GPU was reported in each step; dcgm-exporter's labels say who had it
    usage,   ///< a holder's shares, summed over those scrapes
    status,  ///< the share of the step in which it was lost, or stale
    xid,
    usage_memory, ///< of a user and job, whether they hold the GPU or only draw on it
    gpu_metric,
    host_metric,
    tiles,        ///< its row is one of OfTiles
    holders_use,  ///< the mean utilisation of the tiles in which a holder had it
    holders_idle, ///< when a holder's GPU was idle, as bits. Its row is the number of bits in a value
    unnamed_idle, ///< the same, for a GPU whose memory is in use though no holder is named
};

struct SeriesSpec {
    Exporter exporter = Exporter::gpuscope;
    SeriesRole role = SeriesRole::gpu_metric;
    std::string name;
    std::size_t row = 0;                 ///< of the metric in its table
    double factor = 1;                   ///< The series is the metric times this.
    std::vector<exported::Name> aliases; ///< the names and factors of the same series in other versions of its exporter

    /// The first is `name`.
    [[nodiscard]] std::vector<exported::Name> names() const {
        std::vector<exported::Name> all{{name, factor}};
        all.insert(all.end(), aliases.begin(), aliases.end());
        return all;
    }
};

/// By its name.
Exporter exporter_of(const TimeSeries& series);
/// A host's name without its domain, in lower case.
std::string short_name(std::string_view host);
/// As its labels tell. `index` is left at 0.
Device device_of(const TimeSeries& series, Exporter exporter);
/// The same for all series of a GPU: its UUID, or where that was never read its place.
std::string key_of(const Device& device);
Holder holder_of(const TimeSeries& series, Exporter exporter);
/// The usual number of steps from one value to the next, by the median; 1 if there are too few.
std::size_t usual_gap(std::vector<std::size_t> gaps);

class FleetBuilder {
public:
    /// `fleet` has its axis, and the job that it is narrowed to. What comes first for a GPU and time stays.
    explicit FleetBuilder(Fleet fleet) : fleet_(std::move(fleet)), points_(fleet_.axis.size()) {}

    /// Only one of SeriesRole::scrapes makes a GPU known. With `present`, its value is that after the last point.
    void add(const SeriesSpec& wanted, const TimeSeries& series, bool present);
    Fleet finish();

private:
    /// What one exporter said of a GPU.
    struct ExporterData {
        std::vector<double> scrapes;
        std::vector<std::vector<Holding>> holdings; ///< their shares not yet divided by `scrapes`
        std::vector<std::pair<Instant, std::uint64_t>> xids;
    };
    /// dcgm-exporter has a series for each job, so a step with several jobs has several means.
    struct WeightedMean {
        FleetColumn column;
        std::vector<double> scrapes;
        /// For pods that share a GPU it has each one's part, and beside those the whole. That alone then counts.
        std::vector<bool> is_whole;
    };
    struct PartialGpu {
        FleetGpu gpu;
        std::array<ExporterData, 2> by_exporter;
        std::pair<bool, std::size_t> named; ///< whether by gpuscope, and at which point
        std::string instance;
        std::string driver_version;
        std::map<std::string, PerMetric<GpuMetric, FleetColumn>> slices;
        std::map<std::size_t, WeightedMean> means; ///< by the metric's row
        std::vector<std::pair<std::size_t, Presence>> faults;
        std::vector<IdleSpell> unnamed_spells;
    };
    using Points = std::vector<std::pair<std::size_t, double>>;

    [[nodiscard]] Points placed(const TimeSeries& series, bool present) const;
    void put(FleetColumn& column, const MetricInfo& info, const Points& points, double factor);
    void add_scrapes(PartialGpu& partial, Exporter exporter, const TimeSeries& series, const Points& points);
    void add_metric(PartialGpu& partial, const SeriesSpec& wanted, const TimeSeries& series, const Points& points);
    void add_to_mean(PartialGpu& partial, const SeriesSpec& wanted, const TimeSeries& series, const Points& points);
    void add_xids(PartialGpu& partial, Exporter exporter, const TimeSeries& series, const Points& points) const;
    void add_holders_use(PartialGpu& partial, const SeriesSpec& wanted, const TimeSeries& series,
                         const Points& points) const;
    void add_desktop(PartialGpu& partial, const TimeSeries& series, const Points& points) const;
    void add_idle_spells(const SeriesSpec& wanted, const TimeSeries& series);
    std::size_t number_of(const Holder& holder);

    void finish_holdings(PartialGpu& partial, const std::vector<std::size_t>& named_holders) const;
    void finish_idle_spells(PartialGpu& partial, const std::vector<std::size_t>& named_holders) const;
    static void finish_weighted_means(PartialGpu& partial);
    void finish_tiles(PartialGpu& partial) const;
    void finish_presence(PartialGpu& partial) const;
    std::vector<std::size_t> holders_with_users();
    void separate_lost_from_silent();
    void keep_to_job(FleetGpu& gpu) const;
    void add_events(const PartialGpu& partial);

    Fleet fleet_;
    std::size_t points_;
    std::map<std::string, PartialGpu> partial_gpus_;
    std::map<Holder, std::size_t> holders_;
};

} // namespace gpuscope::prometheus
