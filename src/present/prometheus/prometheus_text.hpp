#pragma once

// The text of /metrics, in Prometheus's format 0.0.4. model/exported_names.hpp has the names that are read back.

#include <map>
#include <string>

#include "diagnosis/diagnosis.hpp"
#include "model/sample.hpp"

namespace gpuscope::prometheus {

inline constexpr std::string_view content_type = "text/plain; version=0.0.4; charset=utf-8";

/// Which of dcgm-exporter's names are written: those up to its version 4.8, and those from 4.9 on.
struct DcgmVersions {
    bool older = false;
    bool newer = false;
};

struct Options {
    std::string host; ///< the label
    DcgmVersions dcgm_names;
    std::size_t most_processes = 0; ///< that get series of their own
};

/// What has added up on one GPU since the exporter started.
struct GpuTotals {
    struct Xid {
        std::uint64_t count = 0;
        Instant last;
    };

    std::map<std::uint64_t, Xid> xids; ///< by code
    std::uint64_t last_xid = 0;
    Reading busy_seconds;
    /// The card's counter is dear and seldom read. With this the energy since the start continues it.
    Reading earlier_joules;
    Reading stalled_seconds; ///< 0 if no job on it is stalled
};

using Totals = std::map<int, GpuTotals>; ///< by index

/// How the exporter itself does.
struct Health {
    Duration interval{};
    Duration started_at{}; ///< Unix time
    Duration cpu_time{};   ///< with the driver's helpers
    std::int64_t ticks = 0;
    std::int64_t late_ticks = 0;
    std::int64_t scrapes = 0;
};

/// All that changes only with a sample. `totals` has each of its GPUs, and `present` is a fresh anchor.
std::string readings_text(const Sample& sample, const Totals& totals, const Diagnosis& diagnosis, const Anchor& present,
                          const Options& options);

/// What is worked out for each scrape. `sample` is null before the first.
std::string health_text(const Health& health, const Sample* sample, Instant time, const Options& options);

} // namespace gpuscope::prometheus
