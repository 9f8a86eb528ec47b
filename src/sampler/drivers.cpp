#include "sampler/drivers.hpp"

#include <algorithm>

#include "host/host_facts.hpp"

namespace gpuscope {

Drivers::Drivers(const SamplerOptions& options) : root_(options.root), prefers_nvidia_(options.prefers_nvidia) {
    const auto next_index = std::make_shared<int>(0);
    for (const gpu::Backend& backend : gpu::backends()) {
        if (options.vendors.has(backend.vendor) && backend.is_present(root_)) {
            waiting_for_turn_.emplace_back(backend, options, next_index);
        }
    }
}

void Drivers::start_those_in_turn() {
    while (!waiting_for_turn_.empty() && (started_.empty() || started_.back().has_counted())) {
        if (prefers_nvidia_ && !started_.empty() && started_.back().has_gpus_of(Vendor::nvidia)) {
            waiting_for_turn_.clear();
            return;
        }
        // NVML is tried on every machine. It has failed on one that has only other GPUs, and that is no fault.
        if (!started_.empty() && started_.back().has_failed_from_the_start() && !expects_nvml(root_)) {
            started_.pop_back();
        }
        if (!started_.empty()) {
            started_.back().reserve_indices();
        }
        started_.splice(started_.end(), waiting_for_turn_, waiting_for_turn_.begin());
        started_.back().ask(tick_, demand_);
    }
}

void Drivers::ask(Instant tick, const Demand& demand) {
    tick_ = tick;
    demand_ = demand;
    for (DriverLink& link : started_) {
        link.ask(tick, demand);
    }
    start_those_in_turn();
}

void Drivers::want_properties() {
    std::ranges::for_each(started_, &DriverLink::want_properties);
    std::ranges::for_each(waiting_for_turn_, &DriverLink::want_properties);
}

void Drivers::watch(PollSet& poll) const {
    for (const DriverLink& link : started_) {
        link.watch(poll);
    }
}

bool Drivers::advance(const PollSet& poll, Instant time, Reading host_memory_bytes) {
    bool news = false;
    for (DriverLink& link : started_) {
        news = link.advance(poll, time, host_memory_bytes) || news;
    }
    if (news) {
        start_those_in_turn();
    }
    return news;
}

bool Drivers::waiting() const {
    return std::ranges::any_of(started_, &DriverLink::waiting);
}

Duration Drivers::helper_cpu_time() const {
    Duration sum{};
    for (const DriverLink& link : started_) {
        sum += link.helper_cpu_time();
    }
    return sum;
}

void Drivers::publish(Sample& sample) {
    sample.failure.reset();
    sample.gpus.clear();
    for (DriverLink& link : started_) {
        link.add_to(sample);
    }
    std::ranges::sort(sample.gpus, {}, [](const GpuSample& gpu) { return gpu.device.index; });
    if (sample.events.size() > most_sample_events) {
        sample.events.erase(sample.events.begin(), sample.events.end() - most_sample_events);
    }
    if (started_.empty()) {
        sample.failure = {"This machine has no GPU of the vendors that GPUSCOPE_VENDORS names.",
                          "Unset it, or set it to some of nvidia, amd and intel, with commas between them."};
    }
}

} // namespace gpuscope
