#include "sampler/gpu_tracker.hpp"

#include <algorithm>

namespace gpuscope {
namespace {

/// Compute instances of one GPU instance share its memory, which counts once.
Reading sum_of(const std::vector<Slice>& slices, Reading Slice::* bytes) {
    Reading sum = Reason::unsupported;
    for (auto slice = slices.begin(); slice != slices.end(); ++slice) {
        if (!((*slice).*bytes).known()) {
            return (*slice).*bytes;
        }
        if (!slice->gpu_instance.known() ||
            std::ranges::find(slices, slice->gpu_instance, &Slice::gpu_instance) == slice) {
            sum = sum.value_or(0) + ((*slice).*bytes).value();
        }
    }
    return sum;
}

} // namespace

GpuSample GpuTracker::publish() {
    GpuSample published = gpu_;
    gpu_.earlier_utilization = {};
    return published;
}

void GpuTracker::identify(const Device& device) {
    const int index = gpu_.device.index;
    gpu_.device = device;
    gpu_.device.index = index;
    cadence_ = {}; // A new helper holds nothing.
}

gpu::ReadPlan GpuTracker::plan(Instant tick, const Demand& demand) {
    gpu::ReadPlan wanted = cadence_.plan(tick, gpu_, demand);
    // Not at the first reading: the topology needs the other GPUs open, and the first screen should not wait.
    wanted.properties = properties_wanted_ && gpu_.read_at;
    return wanted;
}

void GpuTracker::accept(gpu::ReadResult result, const gpu::ReadPlan& wanted, Reading host_memory_bytes) {
    for (const gpu::DeviceError& xid : result.errors) {
        events_.push_back({result.time, gpu_.device.index, EventKind::xid, xid.code, xid.gpu_instance});
    }
    gpu_.xids_unknown = result.errors_unknown;
    if (result.problem) {
        mark_lost(result.time, std::move(*result.problem));
        return;
    }
    if (result.asleep) {
        mark_asleep(result.time);
        gpu_.readings["memory_total_bytes"] =
            result.readings["memory_total_bytes"].known() ? result.readings["memory_total_bytes"] : Reason::asleep;
        return;
    }
    change_status(GpuStatus::ok, result.time);
    gpu_.read_at = result.time;
    gpu_.readings = result.readings;
    gpu_.memory_spike = result.memory_spike;
    gpu_.earlier_utilization = std::move(result.backfill);
    gpu_.processes = std::move(result.processes);
    gpu_.processes_unknown = result.processes_unknown;
    gpu_.mig = result.partitioned;
    gpu_.slices = std::move(result.slices);
    gpu_.dropped_readings += result.dropped_readings;
    if (result.properties) {
        gpu_.properties = std::make_shared<const Properties>(std::move(*result.properties));
        properties_wanted_ = false;
    }
    properties_wanted_ =
        properties_wanted_ || (gpu_.properties && !result.errors.empty()); // A repair may now be pending.
    derive_memory(result.shares_host_memory, host_memory_bytes);
    energy_.add(result.time, gpu_.readings["power_watts"],
                wanted.energy && !gpu_.device.counts_module_energy() ? gpu_.readings["energy_counter_joules"]
                                                                     : Reason::not_read);
    gpu_.readings["energy_joules"] = energy_.joules();
    gpu_.energy_estimated = energy_.estimated();
}

void GpuTracker::derive_memory(bool is_shared, Reading host_memory_bytes) {
    GpuReadings& readings = gpu_.readings;
    const Reading process_bytes = process_memory_bytes(gpu_);
    // Other drivers' figures do not add up: they count a shared buffer for each process, and their own for none.
    const bool adds_up = gpu_.device.vendor == Vendor::nvidia && !is_shared;
    readings["memory_unattributed_bytes"] =
        adds_up ? lasting_gap(readings["memory_used_bytes"], process_bytes) : Reason::unsupported;
    readings["slice_memory_used_bytes"] = sum_of(gpu_.slices, &Slice::memory_used_bytes);
    readings["slice_memory_total_bytes"] = sum_of(gpu_.slices, &Slice::memory_total_bytes);
    // A GPU with no memory of its own, such as the GB10, still knows what its processes took of the host's.
    const bool has_no_figure = readings["memory_used_bytes"].reason() == Reason::unsupported;
    gpu_.memory_shared_with_host = is_shared || (adds_up && has_no_figure && process_bytes.known());
    if (gpu_.memory_shared_with_host && has_no_figure) {
        readings["memory_used_bytes"] = process_bytes;
    }
    if (gpu_.memory_shared_with_host && (has_no_figure || !readings["memory_total_bytes"].known())) {
        readings["memory_total_bytes"] = host_memory_bytes;
    }
}

Reading GpuTracker::lasting_gap(Reading used_bytes, Reading process_bytes) {
    if (!used_bytes.known() || !process_bytes.known()) {
        recent_gaps_.clear();
        return used_bytes.known() ? process_bytes : used_bytes;
    }
    if (recent_gaps_.size() == lasting_readings) {
        recent_gaps_.erase(recent_gaps_.begin());
    }
    recent_gaps_.push_back(std::max(0.0, used_bytes.value() - process_bytes.value()));
    const double least = std::ranges::min(recent_gaps_);
    const bool settled =
        recent_gaps_.size() == lasting_readings || least < notable_unattributed_bytes + further_bookkeeping_bytes(gpu_);
    return settled ? Reading(least) : Reason::not_read;
}

void GpuTracker::mark_lost(Instant time, Failure problem) {
    change_status(GpuStatus::lost, time);
    gpu_.problem = std::move(problem);
}

void GpuTracker::mark_stale(Instant time, Instant silent_since) {
    if (is_unreached(gpu_)) {
        gpu_.status = GpuStatus::ok; // The driver can be reached again, so this silence is the GPU's own.
    }
    if (gpu_.status != GpuStatus::stale) {
        gpu_.silent_since = silent_since;
    }
    change_status(GpuStatus::stale, time);
}

void GpuTracker::mark_unreached(Instant time) {
    if (gpu_.status == GpuStatus::ok) {
        change_status(GpuStatus::stale, time, false);
        gpu_.silent_since = time;
        gpu_.problem = {"gpuscope cannot reach the driver at the moment"};
    }
}

void GpuTracker::mark_asleep(Instant time) {
    change_status(GpuStatus::asleep, time, false);
}

void GpuTracker::change_status(GpuStatus status, Instant time, bool is_fault) {
    if (std::exchange(gpu_.status, status) == status) {
        return;
    }
    gpu_.problem = {};
    const auto note = [&](EventKind kind) {
        events_.push_back({.time = time, .gpu_index = gpu_.device.index, .kind = kind});
    };
    if (status == GpuStatus::ok) {
        if (std::exchange(had_fault_, false)) {
            note(EventKind::recovered);
        }
        return;
    }
    if (is_fault) {
        had_fault_ = true;
        note(status == GpuStatus::lost ? EventKind::lost : EventKind::stale);
    }
    const Reason reason = reason_for(status);
    gpu_.readings.fill(reason);
    gpu_.memory_spike.reset();
    gpu_.processes.clear();
    gpu_.processes_unknown = reason;
    gpu_.slices.clear();
    recent_gaps_.clear();
    energy_.add(time, reason, reason);
}

} // namespace gpuscope
