#include "server/live_source.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "glance/stall_watch.hpp"
#include "host/host_facts.hpp"
#include "platform/background.hpp"
#include "platform/clock.hpp"
#include "present/json/json.hpp"
#include "sampler/sampler.hpp"
#include "server/event_streams.hpp"
#include "server/exporter.hpp"
#include "server/history.hpp"

namespace gpuscope::server {
namespace {

/// How long after the start the URL waits for the first readings, and a request for the properties.
constexpr Duration first_readings_timeout = 2s;
constexpr Duration properties_timeout = 5s;
constexpr Duration host_facts_timeout = 2s;
/// The verdict and findings of /metrics are those that the page shows at first.
constexpr Duration exported_window = 60s;

bool has_opened(const Sample& sample) {
    return !sample.gpus.empty() && std::ranges::none_of(sample.gpus, is_opening);
}

Selection without_gpus(Selection selection) {
    selection.gpus.clear();
    selection.only_visible = false;
    return selection;
}

class LiveSource : public Source {
public:
    LiveSource(const SamplerOptions& options, const Selection& selection, prometheus::Options metrics,
               bool metrics_only)
        : root_(options.root), gpus_{selection.gpus, selection.only_visible, selection.variables},
          processes_(without_gpus(selection)), sampler_(options, {.continuous = true, .xids = true}),
          stalls_(options, false), start_(sampler_.sample().anchor.instant), machine_(sampler_.sample()),
          history_(machine_, options.interval), metrics_only_(metrics_only), streams_(history_.info()),
          exporter_(std::move(metrics), options.interval,
                    [this](Instant to) { return streams_.diagnose(to, exported_window); }) {
        sampler_.keep_described();
    }

    void watch(PollSet& poll) override {
        sampler_.watch(poll);
        stalls_.watch(poll);
        if (now() < start_ + first_readings_timeout) {
            poll.wake_by(start_ + first_readings_timeout);
        }
    }

    Result<void> advance(const PollSet& poll) override {
        stalls_.advance(poll);
        if (!sampler_.advance(poll)) {
            return {};
        }
        return selected(sampler_.sample()).map([&](Sample sample) { publish(std::move(sample)); });
    }

    [[nodiscard]] bool ready() const override {
        const Sample& sample = sampler_.sample();
        return has_opened(sample) || sample.failure || now() >= start_ + first_readings_timeout;
    }

    void stop() override {
        const std::scoped_lock lock(mutex_);
        stopped_ = true;
        sampled_.notify_all();
    }

    [[nodiscard]] api::Mode mode() const override { return api::Mode::live; }
    [[nodiscard]] std::string name() const override { return name_; }

    BorrowedRecording borrow(Processes processes) override {
        const std::scoped_lock lock(mutex_);
        return history_.copy(processes == Processes::all ? Selection() : processes_);
    }

    Result<std::string> properties_json() override {
        // CUDA's indices and the topology are of the whole machine, so the sample is not narrowed.
        const Sample sample = described_machine();
        return api::properties_json(sample, selected_devices(gpus_, sample).value_or(VisibleDevices()),
                                    gpus_.variables);
    }

    std::optional<std::string> doctor_json() override {
        const std::scoped_lock lock(doctor_mutex_);
        if (!host_facts_.open()) { // One that is stuck is waited for again, so threads do not pile up.
            host_facts_ = Pending<HostFacts>([root = root_] { return read_host_facts(root); });
        }
        const Sample sample = described_machine();
        return api::one_line(
            gpuscope::doctor_json(examine({sample, host_facts_.take(host_facts_timeout), gpus_.variables})));
    }

    std::optional<std::string> metrics_text() override { return exporter_.scrape(anchor_now()); }
    [[nodiscard]] bool lists(const Process& process) const override { return processes_.includes(process); }

    void subscribe(Subscriber subscriber) override { streams_.subscribe(std::move(subscriber)); }

private:
    /// A name that matches no GPU is a mistake, but only once all have told theirs, and not if it has matched before.
    Result<Sample> selected(const Sample& whole) {
        Result<Sample> sample = narrowed(gpus_, whole);
        if (sample || (has_opened(whole) && !selection_matched_)) {
            selection_matched_ = selection_matched_ || has_opened(whole);
            return sample;
        }
        Sample empty = whole;
        empty.gpus.clear();
        return empty;
    }

    void publish(Sample sample) {
        const auto whole = std::make_shared<const Sample>(std::move(sample));
        const auto shown = processes_.filters_processes()
                               ? std::make_shared<const Sample>(narrowed(processes_, *whole).value())
                               : whole;
        if (!metrics_only_) {
            const std::scoped_lock lock(mutex_);
            machine_ = sampler_.sample();
            history_.add(*whole);
            sampled_.notify_all();
        }
        stalls_.take(*whole);
        streams_.add({whole, shown, stalls_.stalls()});
        std::map<int, Reading> stalled_seconds;
        for (const GpuSample& gpu : whole->gpus) {
            stalled_seconds[gpu.device.index] = stalls_.stalled_seconds(gpu);
        }
        exporter_.add(shown, {sampler_.ticks(), sampler_.late_ticks(), sampler_.helper_cpu_time()}, stalled_seconds);
    }

    Sample described_machine() {
        std::unique_lock lock(mutex_);
        sampled_.wait_for(lock, start_ + properties_timeout - now(),
                          [&] { return stopped_ || is_described(machine_); });
        return machine_;
    }

    const HostRoot root_;
    const Selection gpus_; ///< The two halves of the user's selection.
    const Selection processes_;
    Sampler sampler_;
    glance::StallWatch stalls_;
    const Instant start_;
    const std::string name_ = sampler_.sample().hostname;
    bool selection_matched_ = false;

    std::mutex doctor_mutex_;
    Pending<HostFacts> host_facts_;

    std::mutex mutex_; ///< for the next four
    std::condition_variable sampled_;
    bool stopped_ = false;
    Sample machine_;
    History history_;

    const bool metrics_only_; ///< Then no page is served, and the history stays empty.
    EventStreams streams_;
    MetricsExporter exporter_;
};

} // namespace

std::unique_ptr<Source> live_source(const SamplerOptions& sampler, const Selection& selection,
                                    prometheus::Options metrics, bool metrics_only) {
    return std::make_unique<LiveSource>(sampler, selection, std::move(metrics), metrics_only);
}

} // namespace gpuscope::server
