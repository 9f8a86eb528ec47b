#pragma once

#include <set>
#include <string>

#include "fleet/prometheus/api.hpp"

namespace gpuscope::prometheus {

/// The pods in which exporters run. Prometheus puts such a pod's name on each series that has no `pod` of its own, so
/// under dcgm-exporter's names the exporter would seem to hold every free GPU.
class ExporterPods {
public:
    /// `surveyed` has a series of each exporter. This makes a query only if some of them leave a doubt.
    static Result<ExporterPods> find(QueryApi& api, const SeriesList& surveyed, Instant from, Instant to);

    /// Takes the label `pod` off the series in which it names their exporter.
    void remove_from(SeriesList& list) const;

private:
    /// With the label `instance` first, because a job's pod may be scraped too, for metrics of its own.
    std::set<std::pair<std::string, std::string>> pods_;
};

} // namespace gpuscope::prometheus
