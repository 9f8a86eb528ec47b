#pragma once

// Readings on one axis of time, which is what a plot needs.

#include <map>
#include <vector>

#include "model/sample.hpp"

namespace gpuscope::series {

/// One metric during one span of an axis. Single precision halves an overview's memory, and no plot can tell.
struct Cell {
    float mean = 0; ///< of a counter or a state, the last value
    float min = 0;
    float max = 0;
    float seconds = 0; ///< that readings cover

    [[nodiscard]] bool known() const { return seconds > 0; }
    void add(const Cell& later, Kind kind);
};

/// The cells of one metric. It stores only the stretch that has values, as a process may be short-lived.
class Column {
public:
    Cell& at(std::size_t place);
    /// Unknown outside the stretch.
    Cell operator[](std::size_t place) const {
        return place >= first_ && place < end() ? cells_[place - first_] : Cell();
    }

    [[nodiscard]] std::size_t first() const { return first_; }
    [[nodiscard]] std::size_t end() const { return first_ + cells_.size(); }
    [[nodiscard]] bool empty() const { return cells_.empty(); }
    [[nodiscard]] float peak() const;
    void clear(std::size_t from, std::size_t to);

private:
    std::size_t first_ = 0;
    std::vector<Cell> cells_;
};

/// Spans that follow each other. Each holds its end, and not its start.
struct Axis {
    Instant begin;
    std::vector<Instant> ends;

    /// From `from` to `to` inclusive, cut at the multiples of `width` since `origin`, so that a plot that scrolls
    /// keeps its points.
    static Axis regular(Instant origin, Duration width, Instant from, Instant to);

    [[nodiscard]] std::size_t size() const { return ends.size(); }
    [[nodiscard]] Instant start_of(std::size_t place) const { return place == 0 ? begin : ends[place - 1]; }
    /// The first span that reaches beyond `time`; size() if none does.
    [[nodiscard]] std::size_t after(Instant time) const;
};

/// The metrics that are wanted.
struct Choice {
    PerMetric<GpuMetric, bool> gpu;
    PerMetric<HostMetric, bool> host;
    PerMetric<JobMetric, bool> job;

    static Choice all();
    static Choice usual();
    /// "all", or names with commas between. Those of the host and the job begin with "host." and "job.".
    static Result<Choice> parse(std::string_view names);
};

struct ProcessMemory {
    std::shared_ptr<const ProcessIdentity> identity; ///< null if it was not visible
    Owner owner = Owner::unknown;
    Column bytes;
};

struct Gpu {
    Device device;
    bool in_job = false;
    PerMetric<GpuMetric, Column> metrics;
    std::map<ProcessKey, ProcessMemory> processes;

    /// The keys of the processes with the highest peaks, in the order in which they came.
    [[nodiscard]] std::vector<ProcessKey> largest_processes(std::size_t count) const;
    /// Keeps their number bounded, however many come and go.
    void forget_small_processes();
};

struct Table {
    Axis axis;
    bool thinned = true; ///< false if the axis has the readings' own times
    std::vector<Gpu> gpus;
    PerMetric<HostMetric, Column> host;
    PerMetric<JobMetric, Column> job;

    /// The place in `gpus` of each of a machine's devices. New ones are added.
    std::vector<std::size_t> places_of(const std::vector<Device>& devices);
    /// Folds each of the other's spans that meets this axis into the span that holds its end.
    void merge(const Table& other, const Choice& choice);
    void clear(std::size_t from, std::size_t to);
};

} // namespace gpuscope::series
