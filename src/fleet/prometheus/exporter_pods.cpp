#include "fleet/prometheus/exporter_pods.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "fleet/prometheus/anchors.hpp"
#include "fleet/prometheus/fleet_builder.hpp"

namespace gpuscope::prometheus {
namespace {

std::pair<std::string, std::string> instance_and_pod(const TimeSeries& series) {
    return {find_value(series.labels, "instance").value_or(""), find_value(series.labels, "pod").value_or("")};
}

} // namespace

Result<ExporterPods> ExporterPods::find(QueryApi& api, const SeriesList& surveyed, Instant from, Instant to) {
    ExporterPods found;
    std::set<std::string> instances;
    for (const TimeSeries& series : surveyed) {
        if (!series.labels.contains("pod") || series.labels.contains("exported_pod")) {
            continue;
        }
        if (exporter_of(series) == Exporter::gpuscope) {
            found.pods_.insert(instance_and_pod(series)); // gpuscope_gpu_info never names a holder.
        } else {
            instances.insert(instance_and_pod(series).first);
        }
    }
    if (instances.empty()) {
        return found;
    }
    // Prometheus writes `up` itself, with the target's labels alone.
    const std::string up = formatted(R"(up{{pod!="",instance=~{}}})", any_of(instances));
    return api.label_sets({up}, from, to).map([&](const SeriesList& targets) {
        std::ranges::transform(targets, std::inserter(found.pods_, found.pods_.end()), instance_and_pod);
        return std::move(found);
    });
}

void ExporterPods::remove_from(SeriesList& list) const {
    for (TimeSeries& series : list) {
        if (pods_.contains(instance_and_pod(series))) {
            series.labels.erase("pod");
        }
    }
}

} // namespace gpuscope::prometheus
