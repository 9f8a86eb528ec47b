#include "sampler/sampler.hpp"

#include <algorithm>

#include "platform/clock.hpp"
#include "platform/environment.hpp"

namespace gpuscope {
namespace {

/// How long a monitor holds the other GPUs' readings back for a slow one.
constexpr Duration longest_grace = 300ms;
/// A monitor reads the host this often at most: it costs as much as drawing the screen.
constexpr Duration machine_period = 2s;
constexpr Duration recorded_machine_period = 1s;
/// How long a sample waits for a new process's command line and user name. A monitor must get back to its keys.
constexpr Duration monitor_patience = 10ms;
constexpr Duration snapshot_patience = 500ms;
/// A snapshot has no second chance, and on a busy machine each process's command takes a few milliseconds.
constexpr Duration patience_per_process = 5ms;
/// Repairs of the memory are among the properties, and a server runs for months.
constexpr Duration properties_period = 5min;

/// Describing a GPU asks for its way to each other one, which would hang with one that hangs, or wake one that sleeps.
bool may_describe(const Sample& sample) {
    return std::ranges::none_of(sample.gpus, [](const GpuSample& gpu) {
        return gpu.device.vendor == Vendor::nvidia &&
               (gpu.status == GpuStatus::stale || gpu.status == GpuStatus::asleep);
    });
}

} // namespace

bool is_described(const Sample& sample) {
    const auto described = [&](const GpuSample& gpu) {
        return gpu.device.vendor == Vendor::nvidia ? gpu.properties && sample.cuda
                                                   : gpu.properties || gpu.status != GpuStatus::ok;
    };
    return sample.failure || (!sample.gpus.empty() && std::ranges::all_of(sample.gpus, described));
}

Sampler::Sampler(const SamplerOptions& options, Demand demand, MapReaders maps)
    : options_(options), demand_(std::move(demand)), schedule_(now(), options.interval), driver_(options),
      machine_(options.root),
      processes_(options.root, {.maps = demand_.extras, .children = demand_.continuous && !demand_.follows_job},
                 std::move(maps)) {
    demand_.interval = options.interval;
    if (!options.gpm) {
        demand_.without_gpm = Reason::switched_off;
    }
    sample_.anchor = anchor_now();
    sample_.hostname = hostname();
}

void Sampler::next_tick_after(Duration delay) {
    schedule_ = Schedule(now() + delay, options_.interval);
}

void Sampler::hurry() {
    constexpr Duration soon = 500ms; // long enough for a first rate
    if (demand_.continuous && schedule_.next() > now() + (2 * soon)) {
        next_tick_after(soon);
    }
}

void Sampler::want_properties() {
    driver_.want_properties();
    hurry();
}

void Sampler::want_cuda() {
    if (!std::exchange(cuda_wanted_, true)) {
        hurry();
    }
}

void Sampler::keep_described() {
    described_at_ = now();
    want_properties();
    want_cuda(); // Only CUDA knows that some machines are not ready for work.
}

void Sampler::watch(PollSet& poll) const {
    driver_.watch(poll);
    cuda_.watch(poll);
    if (demand_.continuous || !publish_by_) {
        poll.wake_by(std::min(schedule_.next(), publish_by_.value_or(never)));
    }
}

bool Sampler::advance(const PollSet& poll) {
    const Instant time = now();
    bool news = driver_.advance(poll, time, sample_.host["memory_total_bytes"]);
    news = (cuda_.advance(poll, time) && demand_.continuous) || news;
    const Instant planned = schedule_.next();
    if (const auto tick = demand_.continuous || !publish_by_ ? schedule_.take_due(time) : std::nullopt) {
        const auto skipped = (*tick - planned) / options_.interval;
        ticks_ += 1 + skipped;
        late_ticks_ += skipped + (time - *tick > options_.interval / 2 ? 1 : 0);
        driver_.ask(*tick, demand_);
        // The kernel counts CPU time in 10 ms ticks, so the first rates wait half a second, but no longer.
        const bool has_rates = sample_.host["cpu_percent"].known();
        const Duration period = demand_.recording ? recorded_machine_period : machine_period;
        if (!machine_read_at_ || *tick - *machine_read_at_ >= (has_rates ? period : 500ms)) {
            machine_read_at_ = tick;
            sample_.host = machine_.read(time);
            sample_.host_read_at = time;
        }
        news = true;
    }
    if (news && !publish_by_) {
        publish_by_ = time + std::min(options_.interval / 2, longest_grace);
    }
    const bool complete = !driver_.waiting() && (demand_.continuous || !cuda_.running());
    if (!publish_by_ || !(complete || (demand_.continuous && time >= *publish_by_))) {
        return false;
    }
    publish(now());
    return true;
}

void Sampler::publish(Instant time) {
    publish_by_.reset();
    sample_.time = time;
    driver_.publish(sample_);
    Duration patience = snapshot_patience;
    for (const GpuSample& gpu : sample_.gpus) {
        patience += patience_per_process * std::ssize(gpu.processes);
    }
    processes_.describe(sample_.gpus, time, demand_.continuous ? monitor_patience : patience);
    if (!has_readings_ &&
        std::ranges::any_of(sample_.gpus, [](const GpuSample& gpu) { return gpu.read_at.has_value(); })) {
        has_readings_ = true;
        hurry(); // Rates and properties come with the second reading.
    }
    // cuInit opens every GPU: it would wake one that sleeps, and hang on one that hangs.
    const auto is_read_nvidia = [](const GpuSample& gpu) { return gpu.device.vendor == Vendor::nvidia && gpu.read_at; };
    if (cuda_wanted_ && std::ranges::any_of(sample_.gpus, is_read_nvidia) && may_describe(sample_)) {
        cuda_.start(time, options_.start_timeout);
    }
    if (described_at_ && time - *described_at_ >= properties_period && may_describe(sample_)) {
        described_at_ = time;
        want_properties();
    }
    sample_.cuda = cuda_.inventory();
    collect_helpers();
}

} // namespace gpuscope
