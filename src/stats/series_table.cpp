#include "stats/series_table.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope::series {
namespace {

constexpr std::size_t kept_processes = 256;

template <class Key> bool choose(PerMetric<Key, bool>& chosen, std::string_view name) {
    const auto all = Key::all();
    const auto found = std::ranges::find(all, name, [](Key metric) { return metric.info().name; });
    return found != all.end() && (chosen[*found] = true);
}

/// Where the spans of one axis go in another.
class Mapping {
public:
    Mapping(const Axis& from, const Axis& to) : first_(from.after(to.begin)) {
        for (std::size_t i = first_; i < from.size() && to.size() > 0 && from.start_of(i) < to.ends.back(); ++i) {
            places_.push_back(std::min(to.after(from.ends[i] - 1us), to.size() - 1));
        }
    }

    void merge(const Column& from, Column& to, Kind kind) const {
        for (std::size_t i = std::max(first_, from.first()); i < std::min(first_ + places_.size(), from.end()); ++i) {
            if (const Cell cell = from[i]; cell.known()) {
                to.at(places_[i - first_]).add(cell, kind);
            }
        }
    }

    template <class Key>
    void merge(const PerMetric<Key, Column>& from, PerMetric<Key, Column>& to,
               const PerMetric<Key, bool>& chosen) const {
        for (const Key metric : Key::all()) {
            if (chosen[metric]) {
                merge(from[metric], to[metric], metric.info().kind);
            }
        }
    }

private:
    std::size_t first_;
    std::vector<std::size_t> places_;
};

} // namespace

void Cell::add(const Cell& later, Kind kind) {
    if (!known()) {
        *this = later;
        return;
    }
    seconds += later.seconds;
    const bool averages = kind == Kind::gauge || kind == Kind::level;
    mean = averages ? mean + ((later.mean - mean) * later.seconds / seconds) : later.mean;
    min = std::min(min, later.min);
    max = std::max(max, later.max);
}

Cell& Column::at(std::size_t place) {
    if (cells_.empty()) {
        first_ = place;
    } else if (place < first_) {
        cells_.insert(cells_.begin(), first_ - place, Cell());
        first_ = place;
    }
    if (place >= end()) {
        cells_.resize(place + 1 - first_);
    }
    return cells_[place - first_];
}

float Column::peak() const {
    return cells_.empty() ? 0 : std::ranges::max(cells_, {}, &Cell::max).max;
}

void Column::clear(std::size_t from, std::size_t to) {
    for (std::size_t i = std::max(from, first_); i < std::min(to, end()); ++i) {
        cells_[i - first_] = {};
    }
}

Axis Axis::regular(Instant origin, Duration width, Instant from, Instant to) {
    Axis axis{.begin = from - 1us};
    for (Instant end = origin + ((((from - origin) / width) + 1) * width); end < to; end += width) {
        axis.ends.push_back(end);
    }
    axis.ends.push_back(to);
    return axis;
}

std::size_t Axis::after(Instant time) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(ends, time) - ends.begin());
}

Choice Choice::all() {
    Choice choice;
    choice.gpu.fill(true);
    choice.host.fill(true);
    choice.job.fill(true);
    return choice;
}

Choice Choice::usual() {
    return parse("utilization_percent,sm_active_percent,memory_used_bytes,memory_total_bytes,temperature_celsius,"
                 "power_watts,power_limit_watts,host.cpu_percent,host.memory_used_bytes,host.memory_total_bytes,"
                 "host.disk_read_bytes_per_second,host.disk_write_bytes_per_second,host.network_rx_bytes_per_second,"
                 "host.network_tx_bytes_per_second,job.cpu_percent,job.host_memory_bytes,job.read_bytes_per_second,"
                 "job.write_bytes_per_second")
        .value();
}

Result<Choice> Choice::parse(std::string_view names) {
    if (names == "all") {
        return all();
    }
    Choice choice;
    for (const std::string_view name : split(names, ',')) {
        const std::string_view own = name.substr(name.find('.') + 1);
        if (!choose(choice.gpu, name) && !(name.starts_with("host.") && choose(choice.host, own)) &&
            !(name.starts_with("job.") && choose(choice.job, own))) {
            return fail(formatted("There is no metric '{}'.", name),
                        "api/meta lists them. Put host. or job. before the names of those.");
        }
    }
    return choice;
}

std::vector<ProcessKey> Gpu::largest_processes(std::size_t count) const {
    struct Rank {
        std::pair<float, std::size_t> size; ///< Of equals, the longer-lived wins.
        std::size_t first;
        ProcessKey key;
    };
    std::vector<Rank> ranks;
    for (const auto& [key, process] : processes) {
        if (const Column& bytes = process.bytes; !bytes.empty()) {
            ranks.push_back({{bytes.peak(), bytes.end() - bytes.first()}, bytes.first(), key});
        }
    }
    std::ranges::stable_sort(ranks, std::greater(), &Rank::size);
    ranks.resize(std::min(ranks.size(), count));
    std::ranges::sort(ranks, {}, [](const Rank& rank) { return std::pair(rank.first, rank.key); });
    return transformed(ranks, &Rank::key);
}

void Gpu::forget_small_processes() {
    if (processes.size() > 2 * kept_processes) {
        std::map<ProcessKey, ProcessMemory> kept;
        for (const ProcessKey key : largest_processes(kept_processes)) {
            kept.insert(processes.extract(key));
        }
        processes = std::move(kept);
    }
}

std::vector<std::size_t> Table::places_of(const std::vector<Device>& devices) {
    std::vector<std::size_t> places;
    for (const Device& device : devices) {
        // The parts of a rotation may number the GPUs differently, and anonymous logs give all the same UUID.
        const bool by_uuid = !device.uuid.empty() && std::ranges::count(devices, device.uuid, &Device::uuid) == 1;
        auto found = std::ranges::find_if(gpus, [&](const Gpu& gpu) {
            return by_uuid && !gpu.device.uuid.empty() ? gpu.device.uuid == device.uuid
                                                       : gpu.device.index == device.index;
        });
        if (found == gpus.end()) {
            found = gpus.insert(gpus.end(), Gpu{device});
        } else if (found->device.uuid.empty()) {
            found->device = device;
        }
        places.push_back(static_cast<std::size_t>(found - gpus.begin()));
    }
    return places;
}

void Table::merge(const Table& other, const Choice& choice) {
    const Mapping mapping(other.axis, axis);
    mapping.merge(other.host, host, choice.host);
    mapping.merge(other.job, job, choice.job);
    const std::vector<std::size_t> places = places_of(transformed(other.gpus, &Gpu::device));
    for (std::size_t i = 0; i < places.size(); ++i) {
        const Gpu& from = other.gpus[i];
        Gpu& to = gpus[places[i]];
        to.in_job = to.in_job || from.in_job;
        mapping.merge(from.metrics, to.metrics, choice.gpu);
        for (const auto& [key, process] : from.processes) {
            ProcessMemory& own = to.processes[key];
            own.identity = process.identity;
            own.owner = process.owner;
            mapping.merge(process.bytes, own.bytes, Kind::level);
        }
        to.forget_small_processes();
    }
}

void Table::clear(std::size_t from, std::size_t to) {
    const auto clear_column = [&](Column& column) { column.clear(from, to); };
    std::ranges::for_each(host.items(), clear_column);
    std::ranges::for_each(job.items(), clear_column);
    for (Gpu& gpu : gpus) {
        std::ranges::for_each(gpu.metrics.items(), clear_column);
        for (auto& [key, process] : gpu.processes) {
            clear_column(process.bytes);
        }
    }
}

} // namespace gpuscope::series
