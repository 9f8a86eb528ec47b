#include "sampler/driver_link.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "host/host_facts.hpp"
#include "model/team.hpp"
#include "platform/clock.hpp"

namespace gpuscope {
namespace {

/// A reading takes a millisecond, or some hundreds while a large job starts or ends.
constexpr Duration stale_after = 2s;
/// A helper that has been wholly silent for this long is given up.
constexpr Duration abandon_after = 30s;
/// Waking later than this after a deadline is more than a busy machine explains.
constexpr Duration longest_oversleep = 1s;
constexpr Duration proven_after = 15s;

bool can_wait(const GpuSample& gpu, Instant tick, const Demand& demand) {
    return gpu.status == GpuStatus::ok && gpu.properties && gpu.read_at > tick - rare_read_period &&
           std::ranges::count(demand.rarely_read, gpu.device.index) > 0;
}

} // namespace

DriverLink::DriverLink(const gpu::Backend& backend, SamplerOptions options, std::shared_ptr<int> next_index)
    : backend_(backend), options_(std::move(options)),
      pci_gpus_(backend.woken_by_loading != nullptr ? backend.woken_by_loading(options_.root) : std::vector<PciGpu>()),
      gpus_(backend.vendor, std::move(next_index)) {}

bool DriverLink::sleeps(const std::string& pci_address) const {
    const auto gpu = std::ranges::find(pci_gpus_, pci_address, &PciGpu::address);
    return !options_.wake.has(backend_.vendor) && gpu != pci_gpus_.end() && gpu->can_sleep &&
           is_asleep(options_.root, pci_address);
}

void DriverLink::want_properties() {
    properties_wanted_ = true;
    for (TrackedGpu& tracked : gpus_.all()) {
        tracked.tracker.want_properties();
    }
}

void DriverLink::ask(Instant tick, const Demand& demand) {
    tick_ = tick;
    demand_ = demand;
    const Instant time = now();
    // A helper that could not be killed is stuck in the kernel, and so would each successor be. The first start does
    // not wait, because the helper of an earlier snapshot may simply not have ended yet.
    if (needs_restart(time) && restarts_.allows(time) && (!restarts_.has_attempted() || collect_helpers() == 0)) {
        start_helper(time);
    } else if (has_hello_) {
        send_requests(time);
    }
}

// While any GPU answers, the helper stays: starting the driver again beside a broken GPU can fail or hang for all.
bool DriverLink::needs_restart(Instant time) const {
    if (!helper_) {
        return true;
    }
    if (!has_hello_) {
        return time - progress_at_ > options_.start_timeout + abandon_after;
    }
    return std::ranges::all_of(gpus_.all(), [&](const TrackedGpu& tracked) {
        if (tracked.slot && tracked.slot->asked_at) {
            return time - *tracked.slot->asked_at > abandon_after;
        }
        return tracked.tracker.sample().status == GpuStatus::lost;
    });
}

void DriverLink::start_helper(Instant time) {
    helper_.reset();
    has_hello_ = false;
    gpus_.clear_slots();
    if (!pci_gpus_.empty() && std::ranges::all_of(pci_gpus_, [&](const PciGpu& gpu) { return sleeps(gpu.address); })) {
        // Starting the driver would wake them.
        for (std::size_t i = gpus_.all().size(); i < pci_gpus_.size(); ++i) {
            gpus_.add(pci_gpus_[i].address);
        }
        for (TrackedGpu& tracked : gpus_.all()) {
            tracked.tracker.mark_asleep(time);
        }
        failure_.reset();
        return;
    }
    restarts_.attempted(time);
    auto helper = Helper::start(backend_.helper_role);
    if (!helper) {
        lose_helper(time, helper.error());
        return;
    }
    helper_ = std::move(*helper);
    progress_at_ = time;
    start_overdue_ = false;
}

void DriverLink::lose_helper(Instant time, Failure failure) {
    helper_.reset();
    has_hello_ = false;
    gpus_.clear_slots();
    failure_ = std::move(failure);
    for (TrackedGpu& tracked : gpus_.all()) {
        tracked.tracker.mark_unreached(time);
    }
}

void DriverLink::send_requests(Instant time) {
    for (auto& [tracker, slot] : gpus_.all()) {
        if (!slot) {
            tracker.mark_lost(time, {"the driver no longer lists it"});
        } else if (slot->asked_at || can_wait(tracker.sample(), tick_, demand_) ||
                   (!options_.only_gpus.empty() &&
                    std::ranges::count(options_.only_gpus, tracker.sample().device.index) == 0)) {
            continue;
        } else if (sleeps(tracker.sample().device.pci_address)) {
            tracker.mark_asleep(time);
        } else {
            slot->plan = tracker.plan(tick_, demand_);
            slot->plan.wake = options_.wake.has(backend_.vendor);
            // If the helper has died, the end of its channel will say so.
            if (helper_ && helper_->channel().send(encode(gpu::ReadRequest{slot->driver_index, slot->plan}))) {
                slot->asked_at = time;
            }
        }
    }
}

Instant DriverLink::deadline_of(const TrackedGpu& tracked) const {
    const GpuSample& gpu = tracked.tracker.sample();
    if (!tracked.slot || !tracked.slot->asked_at || (gpu.status == GpuStatus::stale && !is_unreached(gpu))) {
        return never;
    }
    // The driver opens GPUs one after another, and may hold up the others' readings meanwhile.
    const bool opening = std::ranges::any_of(gpus_.all(), [](const TrackedGpu& each) {
        const GpuSample& other = each.tracker.sample();
        return each.slot && each.slot->asked_at && !each.slot->opened &&
               (other.status == GpuStatus::ok || is_unreached(other));
    });
    return std::max(*tracked.slot->asked_at, progress_at_) + (opening ? options_.start_timeout : stale_after);
}

Instant DriverLink::next_deadline() const {
    Instant deadline = helper_ && !has_hello_ && !start_overdue_ ? progress_at_ + options_.start_timeout : never;
    for (const TrackedGpu& tracked : gpus_.all()) {
        deadline = std::min(deadline, deadline_of(tracked));
    }
    return deadline;
}

void DriverLink::watch(PollSet& poll) const {
    if (helper_) {
        poll.watch(helper_->channel().fd());
        poll.wake_by(next_deadline());
    }
}

bool DriverLink::advance(const PollSet& poll, Instant time, Reading host_memory_bytes) {
    if (helper_ && poll.ready(helper_->channel().fd())) {
        receive(time, host_memory_bytes);
        return true; // Answers may have queued up while we were stopped: read them all before judging.
    }
    if (time < next_deadline()) {
        return false;
    }
    if (time - next_deadline() > longest_oversleep) {
        progress_at_ = time; // We were suspended, and so may the helper have been. Its time starts anew.
        return false;
    }
    if (!has_hello_) {
        start_overdue_ = true;
        failure_ = {formatted("The {} driver has not answered for {:g} s.", about(backend_.vendor).name,
                              to_seconds(options_.start_timeout)),
                    std::string(backend_.hang_remedy)};
    }
    for (TrackedGpu& tracked : gpus_.all()) {
        if (time >= deadline_of(tracked) && tracked.slot) {
            tracked.tracker.mark_stale(time, tracked.slot->asked_at.value_or(time));
        }
    }
    return true;
}

void DriverLink::receive(Instant time, Reading host_memory_bytes) {
    const auto bytes = helper_ ? helper_->channel().receive() : std::nullopt;
    auto message = bytes ? decode<gpu::HelperMessage>(*bytes) : std::nullopt;
    if (!message) {
        lose_helper(time, {formatted("The helper process that reads the {} driver crashed or was killed.",
                                     about(backend_.vendor).name),
                           std::string(backend_.crash_remedy)});
    } else if (auto* hello = std::get_if<gpu::Hello>(&*message)) {
        accept_hello(std::move(*hello), time);
    } else if (const auto* identified = std::get_if<gpu::Identified>(&*message)) {
        progress_at_ = time;
        gpus_.identify(identified->driver_index, identified->device);
    } else {
        auto& result = std::get<gpu::ReadResult>(*message);
        TrackedGpu* const tracked = gpus_.at_slot(result.driver_index);
        if (tracked != nullptr && tracked->slot) {
            // Not at once: a driver that crashes the helper at every start still answers for other GPUs first.
            if (!result.problem && time - progress_at_ > proven_after) {
                restarts_.succeeded();
            }
            tracked->slot->asked_at.reset();
            tracked->tracker.accept(std::move(result), tracked->slot->plan, host_memory_bytes);
        }
    }
}

void DriverLink::accept_hello(gpu::Hello hello, Instant time) {
    driver_ = std::move(hello.driver);
    if (hello.failure) {
        lose_helper(time, std::move(*hello.failure));
        return;
    }
    has_hello_ = true;
    failure_.reset();
    progress_at_ = time;
    // When the driver counts as many as sysfs, they are the same ones, and each has an address without being woken.
    if (gpus_.all().empty() && std::ssize(pci_gpus_) == hello.gpu_count) {
        for (const PciGpu& gpu : pci_gpus_) {
            gpus_.add(gpu.address);
        }
    }
    gpus_.assign_slots(hello.gpu_count);
    if (properties_wanted_) {
        want_properties();
    }
    send_requests(time);
}

Duration DriverLink::helper_cpu_time() const {
    return helper_ ? cpu_time(helper_->pid()) : Duration();
}

void DriverLink::add_to(Sample& sample) {
    sample.driver = driver_.library_path.empty() ? sample.driver : driver_;
    sample.failure = sample.failure ? sample.failure : failure_;
    for (TrackedGpu& tracked : gpus_.all()) {
        sample.gpus.push_back(tracked.tracker.publish());
        for (const Event& event : tracked.tracker.take_events()) {
            sample.events.insert(std::ranges::upper_bound(sample.events, event.time, {}, &Event::time), event);
        }
    }
}

} // namespace gpuscope
