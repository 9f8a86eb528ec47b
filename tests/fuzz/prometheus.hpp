#pragma once

// The input is a reply, and if it is none a URL. Each series is folded as what its name says, over the first twenty
// minutes of 1970; one with the label "present" is the latest value. The first warning narrows the fleet to that job.

#include "fleet/prometheus/queries.hpp"
#include "fleet/prometheus/reader.hpp"
#include "fuzz/promises.hpp"

namespace gpuscope::test::fuzz {

inline std::size_t run_url(std::string_view input) {
    const auto url = Url::parse(input);
    if (!url) {
        require_explained(url.error());
        return 0;
    }
    const std::string text = url->text();
    require(std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~' && c != '@'; }),
            "a URL can stand in a request, and has no user");
    const auto again = Url::parse(text);
    require(again && again->origin == url->origin && again->path == url->path, "a URL reads back the same");
    return 1;
}

inline Fleet folded(const prometheus::Reply& reply) {
    using namespace prometheus;
    static const std::vector<SeriesSpec> wanted = [] {
        std::vector<SeriesSpec> all{
            {Exporter::gpuscope, SeriesRole::scrapes, std::string(exported::gpu_info.name)},
            {Exporter::dcgm, SeriesRole::scrapes, std::string(exported::dcgm_engine_active.older.name)}};
        const auto lists = wanted_series(all, {.all_metrics = true, .host_metrics = true});
        all.insert(all.end(), lists[0].begin(), lists[0].end());
        for (const Exporter exporter : {Exporter::gpuscope, Exporter::dcgm}) {
            const auto select = [](std::string_view name) { return std::string(name); };
            Queries queries = wanted_within_steps({exporter}, {.step = 10min}, select);
            std::ranges::move(wanted_idle_spells(exporter, 15s, 1min, select), std::back_inserter(queries));
            for (auto& [each, expression] : queries) {
                each.name = formatted("tiles_{}", all.size() % 10); // Their answers have none.
                all.push_back(each);
            }
        }
        return all;
    }();
    FleetBuilder builder({.job = reply.warnings.empty() ? "" : reply.warnings.front(),
                          .axis = {Instant(10s), Instant(1190s), 1min, Instant(20min)},
                          .idle_grain = 15s,
                          .present = Instant(20min)});
    for (const TimeSeries& series : reply.series) {
        for (const TimedValue& value : series.values) {
            require(std::isfinite(value.seconds) && value.seconds >= 0, "a value has a time");
        }
        if (const auto found = std::ranges::find(wanted, series.label("__name__"), &SeriesSpec::name);
            found != wanted.end()) {
            builder.add(*found, series, series.labels.contains("present"));
        }
    }
    return builder.finish();
}

inline void check_fleet(const Fleet& fleet) {
    const std::size_t length = fleet.axis.size() + 1;
    for (const FleetGpu& gpu : fleet.gpus) {
        require(gpu.device.index == &gpu - fleet.gpus.data() && !gpu.device.host.empty(), "a GPU has its place");
        require(gpu.presence.size() == length && gpu.holdings.size() == length,
                "a GPU's lists are as long as a column");
        for (const std::vector<Holding>& holdings : gpu.holdings) {
            double shares = 0;
            for (const Holding& holding : holdings) {
                require(holding.holder < fleet.holders.size() && holding.share >= 0, "a holding has a holder");
                shares += holding.share;
            }
            require(shares <= 1 + 1e-9, "no more than a whole GPU is held");
        }
    }
    require(std::ranges::is_sorted(fleet.events, {}, &Event::time), "events come by time");
    for (const Event& event : fleet.events) {
        require(event.time >= fleet.axis.from && event.time <= fleet.axis.to, "an event lies on the axis");
    }
}

inline std::size_t run_prometheus(std::string_view input) {
    const auto reply = prometheus::parse_reply(input);
    if (!reply) {
        return run_url(trim(input));
    }
    const auto fleet = std::make_shared<const Fleet>(folded(*reply));
    check_fleet(*fleet);
    std::size_t known = reply->error.size();
    Instant before = fleet->axis.from;
    const auto read = prometheus::as_recording(fleet)->read(Instant(), never, [&](const Sample& sample) {
        require(std::exchange(before, sample.time) < sample.time, "samples come by time");
        require_in_range(sample.host);
        for (const GpuSample& gpu : sample.gpus) {
            known += require_in_range(gpu.readings);
        }
    });
    require(read && before == fleet->axis.to, "a fleet plays to its end");
    return known;
}

} // namespace gpuscope::test::fuzz
