#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "fleet/prometheus/reader.hpp"

namespace gpuscope::prometheus {
namespace {

std::string gpus_text(const auto& labels) {
    return labels.size() == 1 ? "GPU " + *labels.begin() : counted(labels.size(), "", "GPUs");
}

void add_outages(const Fleet& fleet, std::vector<std::string>& notes) {
    std::vector<std::string> labels;
    Duration longest{};
    for (const FleetGpu& gpu : fleet.gpus) {
        const auto steps = std::count(gpu.presence.begin(), gpu.presence.end() - 1, Presence::silent);
        longest = std::max(longest, steps * fleet.axis.step);
        labels.insert(labels.end(), steps > 0 ? 1 : 0, gpu.device.label());
    }
    if (!labels.empty()) {
        notes.push_back(formatted("Prometheus has no samples of {} for up to {}. That time is not diagnosed, and "
                                  "does not count as work.",
                                  gpus_text(labels), duration_text(longest)));
    }
}

RecordingInfo info_of(const Fleet& fleet) {
    const FleetAxis& axis = fleet.axis;
    std::set<std::string> hosts;
    std::set<std::string> others;
    for (const FleetGpu& gpu : fleet.gpus) {
        hosts.insert(gpu.device.host);
        // In the steps in which the job came and went, another may simply have gone before or come after.
        for (std::size_t point = 1; !fleet.job.empty() && point + 1 < axis.size(); ++point) {
            if (gpu.holdings[point].size() > 1 && !gpu.holdings[point - 1].empty() &&
                !gpu.holdings[point + 1].empty()) {
                others.insert(gpu.device.label());
            }
        }
    }
    RecordingInfo info{.subject = fleet.job.empty() ? Subject::machine : Subject::process,
                       .hostname = hosts.size() == 1 ? *hosts.begin() : "",
                       .command = fleet.job.empty() ? "" : fleet.name(),
                       .machine = {{"prometheus", fleet.source}},
                       .driver = {.version = fleet.driver_version},
                       .start = {axis.from, axis.from.time_since_epoch()},
                       .end = axis.to,
                       .interval = axis.step,
                       .complete = true,
                       .health = {.dropped_readings = fleet.dropped_readings},
                       .notes = fleet.notes};
    info.notes.push_back(
        formatted("Read from Prometheus at {}. Each reading is the mean over {} (for memory, the peak). "
                  "Processes and their CPU time are not known.",
                  fleet.source, duration_text(axis.step)));
    if (!others.empty()) {
        info.notes.push_back(
            formatted("The job shared {} with other jobs, and these readings include their load.", gpus_text(others)));
    }
    if (!fleet.is_whole()) { // The whole fleet's summary lists them itself.
        add_outages(fleet, info.notes);
    }
    return info;
}

class FleetRecording : public LoadedRecording {
public:
    explicit FleetRecording(std::shared_ptr<const Fleet> fleet) : fleet_(std::move(fleet)) { info_ = info_of(*fleet_); }
    [[nodiscard]] const std::vector<Event>& events() const override { return fleet_->events; }

    Result<void> read(Instant from, Instant to, const Visitor& visit) override {
        const FleetAxis& axis = fleet_->axis;
        Sample sample{.anchor = info_.start, .hostname = info_.hostname, .driver = info_.driver};
        for (const FleetGpu& gpu : fleet_->gpus) {
            sample.gpus.push_back({.device = gpu.device,
                                   .processes_unknown = Reason::not_recorded,
                                   .xids_unknown = Reason::none,
                                   .mig = gpu.mig,
                                   .given_to_job = info_.has_job(),
                                   .used_by_job = info_.has_job()});
        }
        for (std::size_t point = 0; point < axis.size() && axis.end(point) <= to; ++point) {
            sample.time = axis.end(point);
            if (sample.time < from) {
                continue;
            }
            for (const HostMetric metric : HostMetric::all()) {
                sample.host[metric] = fleet_->host_metrics[metric][point];
            }
            sample.host_read_at = sample.time;
            for (std::size_t i = 0; i < sample.gpus.size(); ++i) {
                fill(sample.gpus[i], fleet_->gpus[i], point);
            }
            visit(sample);
        }
        return {};
    }

private:
    void fill(GpuSample& sample, const FleetGpu& gpu, std::size_t point) const {
        const Presence presence = gpu.presence[point];
        const bool silent = presence == Presence::stale || presence == Presence::silent;
        if (silent && sample.status != GpuStatus::stale) {
            std::size_t first = point;
            for (; first > 0 && gpu.presence[first - 1] == presence; --first) {
            }
            sample.silent_since = fleet_->axis.start(first);
        }
        sample.status = presence == Presence::lost ? GpuStatus::lost : silent ? GpuStatus::stale : GpuStatus::ok;
        sample.problem = presence == Presence::lost ? Failure{"its exporter can no longer read it"} : Failure();
        sample.read_at = sample.status == GpuStatus::ok ? fleet_->axis.end(point) : sample.read_at;
        sample.readings.fill(sample.status == GpuStatus::ok ? Reason::not_recorded : reason_for(sample.status));
        if (presence == Presence::reported) {
            std::ranges::transform(gpu.metrics.items(), sample.readings.items().begin(),
                                   [&](const FleetColumn& column) { return column[point]; });
            if (gpu.mig && !sample.readings["utilization_percent"].known()) {
                sample.readings["utilization_percent"] = Reason::mig;
            }
        }
    }

    std::shared_ptr<const Fleet> fleet_;
};

} // namespace

std::unique_ptr<Recording> as_recording(std::shared_ptr<const Fleet> fleet) {
    return std::make_unique<FleetRecording>(std::move(fleet));
}

} // namespace gpuscope::prometheus
