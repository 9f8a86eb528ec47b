#include "diagnosis/polling/card.hpp"

#include <algorithm>
#include <cmath>

#include "diagnosis/polling/spin.hpp"
#include "diagnosis/thresholds.hpp"
#include "health/faults.hpp"
#include "model/clock_reasons.hpp"

namespace gpuscope::evidence {
namespace {

/// Power, and on some cards utilisation, is a mean over this long.
constexpr double lag_seconds = 1;
/// A GPU that has done nothing for this long is not between two steps of a loop.
constexpr double rest_seconds = 59;

Reading ratio(Reading part, Reading whole) {
    return percent_of(part, whole).scaled(percent);
}

void read_units(const GpuReadings& readings, Signals& signals) {
    if (readings["sm_active_percent"].known() && signals[Signal::busy].known()) {
        signals[Signal::gpm_busy] = signals[Signal::busy];
        signals[Signal::sm] = readings["sm_active_percent"].scaled(percent);
        signals[Signal::any_kernel] = signals[Signal::sm].value() > 0 ? 1 : 0;
        signals[Signal::occupancy] = readings["sm_occupancy_percent"].scaled(percent);
        signals[Signal::tensor] = readings["tensor_active_percent"].scaled(percent);
        signals[Signal::fp64] = readings["fp64_active_percent"].scaled(percent);
        signals[Signal::fp32] = readings["fp32_active_percent"].scaled(percent);
        signals[Signal::fp16] = readings["fp16_active_percent"].scaled(percent);
        signals[Signal::dram] = readings["dram_active_percent"].scaled(percent);
    }
    signals[Signal::memory_busy] = readings["memory_utilization_percent"].scaled(percent);
    signals[Signal::power] = ratio(readings["power_watts"], readings["power_limit_watts"]);
}

Reading best_link(const Card& card) {
    return card.properties && !card.device.bypasses_pcie()
               ? health::link_capacity(card.properties->max_pcie_generation, card.properties->max_pcie_width_lanes)
               : Reading();
}

bool has_managed_memory(const GpuSample& gpu) {
    return std::ranges::any_of(gpu.processes, [&](const Process& process) {
        const Reading mapped = process.readings["managed_mapped_bytes"];
        return (mapped.known() ? mapped : gpu.readings["memory_unattributed_bytes"]).value_or(0) >=
               much_memory * gpu.readings["memory_total_bytes"].value_or(most_bytes);
    });
}

void read_traffic(const GpuSample& gpu, const Card& card, Signals& signals) {
    const GpuReadings& readings = gpu.readings;
    if (!gpu.device.bypasses_pcie()) {
        signals[Signal::pcie_in] = readings["pcie_rx_bytes_per_second"];
        signals[Signal::pcie_out] = readings["pcie_tx_bytes_per_second"];
    }
    if (const Reading sent = readings["nvlink_tx_bytes_per_second"]; sent.known()) {
        signals[Signal::nvlink] = std::max(sent.value(), readings["nvlink_rx_bytes_per_second"].value_or(0));
    }
    if (!signals[Signal::pcie_in].known() && !signals[Signal::pcie_out].known()) {
        return;
    }
    const auto [less, more] =
        std::minmax({signals[Signal::pcie_in].value_or(0), signals[Signal::pcie_out].value_or(0)});
    const Reading capacity = health::link_capacity(readings["pcie_generation"], readings["pcie_width_lanes"]);
    signals[Signal::link] = ratio(more, capacity.known() ? capacity : best_link(card));
    const bool pages = less >= steady_traffic && less >= both_ways * more &&
                       ratio(readings["memory_free_bytes"], readings["memory_total_bytes"]).value_or(1) < much_memory &&
                       has_unattributed_memory(gpu) && has_managed_memory(gpu);
    signals[Signal::paging] = pages ? 1 : 0;
}

Reading fp64_ratio(const Card& card, const Sample& sample) {
    if (const CudaDevice* const cuda = find_cuda_device(sample, card.device)) {
        return cuda->single_to_double_ratio;
    }
    if (card.device.vendor != Vendor::nvidia || !card.properties || !card.properties->capability_major.known()) {
        return {};
    }
    // Only the chips of compute capability 6.0, 7.0, 8.0, 9.0 and 10.0 are built for FP64. 12.0 is not.
    const bool built_for_it =
        card.properties->capability_minor.value_or(0) == 0 && card.properties->capability_major.value() <= 10;
    return built_for_it ? 2 : 32;
}

} // namespace

Reading Card::link() const {
    const Reading loaded = health::link_capacity(loaded_generation, loaded_width);
    return loaded.known() ? loaded : best_link(*this);
}

// With --gpu a GPU is the job's although none of its processes can be told: those that came after the start are taken.
bool CardWatcher::is_strange(const Process& process) const {
    return process.owner == Owner::stranger &&
           (!adopts_unseen_ || process.identity || std::ranges::binary_search(*first_pids_, process.pid));
}

bool CardWatcher::is_ours(const Process& process) const {
    return has_job_ ? !is_strange(process) : process.compute || !process.graphics;
}

void CardWatcher::read_tenants(const GpuSample& gpu, Instant time, double seconds, Card& card, Signals& signals,
                               Counts& counts) {
    if (!first_pids_) {
        std::ranges::transform(gpu.processes, std::back_inserter(first_pids_.emplace()), &Process::pid);
        std::ranges::sort(*first_pids_);
    }
    job_seen_ = job_seen_ || std::ranges::any_of(gpu.processes, &Process::in_job);
    adopts_unseen_ = !job_seen_ && gpu.given_to_job && gpu.used_by_job;
    std::vector<int> before = std::exchange(our_pids_, {});
    std::ranges::sort(before);
    std::array<Reading, 2> shares; // the strangers' and ours
    const Process* busiest = nullptr;
    // The driver credits the work of MPS clients to their server, which is nobody's rival.
    const bool under_mps =
        std::ranges::any_of(gpu.processes, [&](const Process& each) { return each.mps_client && is_ours(each); });
    for (const Process& process : gpu.processes) {
        if (under_mps && process.identity && process.identity->name.starts_with("nvidia-cuda-mps")) {
            continue;
        }
        const Reading share = process.readings["utilization_percent"].scaled(percent);
        add_known(shares.at(is_strange(process) ? 0 : 1), share);
        if (is_strange(process)) {
            busiest =
                busiest == nullptr || share.value_or(0) > busiest->readings["utilization_percent"].value_or(0) * percent
                    ? &process
                    : busiest;
        } else if (is_ours(process)) {
            our_pids_.push_back(process.pid);
            counts.arrivals += std::ranges::binary_search(before, process.pid) ? 0 : 1;
            counts.process_seconds += seconds;
            const auto slice = std::ranges::find(gpu.slices, process.slice.value_or(-1), &Slice::index);
            if (slice != gpu.slices.end() && slice->gpu_instance.known()) {
                card.gpu_instances.insert(static_cast<int>(slice->gpu_instance.value()));
            }
        }
    }
    if (static_cast<double>(before.size()) + counts.arrivals > static_cast<double>(our_pids_.size())) {
        constexpr std::size_t most_departures = 256;
        if (card.departures.size() == most_departures) {
            card.departures.erase(card.departures.begin());
        }
        card.departures.push_back(time);
    }
    const auto strangers = static_cast<std::size_t>(
        std::ranges::count_if(gpu.processes, [&](const Process& each) { return is_strange(each); }));
    if (strangers < std::exchange(stranger_count_, strangers)) {
        card.stranger_left_at = time;
    }
    if (before.empty() && !our_pids_.empty() && !has_job_) { // Another program: what the last one loaded is void.
        card.frameworks = {};
    }
    if (!our_pids_.empty()) {
        card.arrived_at = std::min(card.arrived_at, time);
        card.users.clear();
    }
    for (const Process& process : gpu.processes) {
        if (process.identity && is_ours(process)) {
            card.users.push_back(process.identity);
            card.frameworks |= process.identity->frameworks;
        }
    }
    const bool hidden = has_unattributed_memory(gpu) ||
                        (gpu.processes_unknown != Reason::none &&
                         gpu.readings["memory_used_bytes"].value_or(most_bytes) >= notable_unattributed_bytes);
    const bool present = !our_pids_.empty() || (hidden && !job_seen_);
    const bool first_seconds = std::exchange(watched_seconds_, watched_seconds_ + seconds) < lag_seconds;
    signals[Signal::occupied] = present ? 1 : 0;
    signals[Signal::overstated] = gpu.device.vendor != Vendor::nvidia ? 1 : 0;
    const Reading busy = health::true_utilization(gpu).scaled(percent);
    // Of the busy time. The first readings can still tell of the program before.
    Reading ours =
        has_job_ && from_the_start_ && !job_seen_ && !present && gpu.processes_unknown == Reason::none && first_seconds
            ? 0.0
            : 1.0;
    if (busiest != nullptr) {
        const double all = shares[0].value_or(0) + shares[1].value_or(0);
        if (!present) {
            ours = 0.0;
        } else if (shares[0].known()) {
            ours = all > 0 ? 1 - (shares[0].value() / (shares[1].known() ? all : std::max(all, busy.value_or(1)))) : 1;
        } else {
            ours = Reason::not_recorded;
        }
        counts.stranger_seconds = present && busiest->compute ? seconds : 0;
        if (!card.busiest_stranger || ours.value_or(1) < 1) {
            card.busiest_stranger = *busiest;
        }
    }
    signals[Signal::busy] = busy.scaled(ours.value_or(1));
    signals[Signal::encoder] = gpu.readings["encoder_percent"].scaled(percent * ours.value_or(1));
    signals[Signal::decoder] = gpu.readings["decoder_percent"].scaled(percent * ours.value_or(1));
    resting_seconds_ = busy.value_or(0) < threshold::active ? resting_seconds_ + seconds : 0;
    signals[Signal::resting] = resting_seconds_ >= std::min(rest_seconds, watched_seconds_) ? 1 : 0;
    signals[Signal::strangers] = ours.known() ? busy.scaled(1 - ours.value()) : ours;
}

void CardWatcher::read_health(const GpuSample& gpu, const Sample& sample, double seconds, Card& card, Signals& signals,
                              Counts& counts) {
    const GpuReadings& readings = gpu.readings;
    if (const Reading errors = readings["ecc_uncorrected_errors"]; errors.known()) {
        counts.ecc_errors = std::max(0.0, errors.value() - std::exchange(ecc_errors_, errors).value_or(errors.value()));
    }
    for (Notice& notice : health::lasting_faults(gpu, sample)) {
        auto known = std::ranges::find(card.faults, notice.id, [](const Card::Fault& each) { return each.notice.id; });
        known = known != card.faults.end() ? known : card.faults.insert(known, {.from = sample.time});
        *known = {std::move(notice), known->from, sample.time};
    }
    counts.stuck_seconds = health::has_stuck_utilization(gpu) ? seconds : 0;
    const bool loaded = health::is_loaded(gpu);
    const double loaded_before = std::exchange(loaded_seconds_, loaded ? loaded_seconds_ + seconds : 0);
    if (!loaded) {
        return;
    }
    if (loaded_before >= lag_seconds * threshold::least_seconds) {
        signals[Signal::loaded_power] = signals[Signal::power];
    }
    signals[Signal::clock] =
        ratio(readings["sm_clock_mhz"], card.properties ? card.properties->max_sm_clock_mhz : Reading());
    if (const Reading mask = readings["clock_reasons_mask"]; mask.known()) {
        const std::uint64_t slowing = health::slowing_reasons(mask);
        const bool stuck = health::has_stuck_clock(gpu);
        card.slowing_reasons |= slowing;
        signals[Signal::slowed] = slowing != 0 ? 1 : 0;
        signals[Signal::capped] = (static_cast<std::uint64_t>(mask.value()) & power_cap_bit) != 0 && !stuck ? 1 : 0;
        signals[Signal::stuck_clock] = stuck ? 1 : 0;
    }
    const health::LoadedLink link = health::loaded_link(gpu);
    card.loaded_generation = link.generation;
    card.loaded_width = link.width;
    const Reading speed = link.speed();
    signals[Signal::link_degraded] = speed.known() ? Reading(link.is_degraded() ? 1 : 0) : speed;
    if (signals[Signal::link_degraded] == 1.0) {
        card.degraded_generation = link.generation;
        card.degraded_width = link.width;
    }
}

void CardWatcher::read(const GpuSample& gpu, const Sample& sample, double seconds, Card& card, Signals& signals,
                       Counts& counts) {
    const bool ending = to_seconds(end_ - sample.time) <= threshold::least_seconds;
    if (card.device != gpu.device) {
        card.device = gpu.device;
    }
    card.counts = card.counts || (has_job_ ? gpu.used_by_job : !is_bystander(gpu, sample));
    card.in_job = card.in_job || card.counts || gpu.given_to_job;
    card.lost = gpu.status == GpuStatus::lost;
    if (gpu.properties && (std::exchange(card.properties, gpu.properties) != gpu.properties || sample.cuda)) {
        card.single_to_double_ratio = fp64_ratio(card, sample);
    }
    if (gpu.status != GpuStatus::ok || !gpu.read_at) {
        return;
    }
    card.has_readings = true;
    card.read_from = std::min(card.read_from, sample.time);
    card.read_to = sample.time;
    card.mig = gpu.mig || gpu.readings["utilization_percent"].reason() == Reason::mig;
    read_tenants(gpu, sample.time, seconds, card, signals, counts);
    if (has_job_ && !gpu.slices.empty()) {
        read_slice_memory(gpu, sample.time, seconds, card, counts);
    } else {
        read_memory(gpu, sample.time, seconds, card, counts);
    }
    read_host_memory(sample, counts);
    follow_idlers(gpu, sample, seconds, card);
    // The driver clears the memory that an ending program frees, and that reads as load.
    most_held_bytes_ = std::max(most_held_bytes_, held_[0].value_or(0));
    const bool frees = 2 * held_[0].value_or(0) < most_held_bytes_ && held_[0].value_or(0) <= held_[1].value_or(0);
    if (ending && (frees || signals[Signal::occupied] == 0.0) &&
        gpu.readings["sm_active_percent"].value_or(0) * percent < threshold::active) {
        signals[Signal::busy] = signals[Signal::busy].scaled(0);
    }
    card.worked_at = signals[Signal::busy].value_or(0) >= threshold::in_use ? sample.time : card.worked_at;
    worked_seconds_ += signals[Signal::busy].value_or(0) * seconds;
    // The chip's counters cannot be told apart by process.
    if (signals[Signal::strangers].value_or(0) < threshold::shared) {
        read_units(gpu.readings, signals);
        read_traffic(gpu, card, signals);
    }
    if (card.worked_at == sample.time && !spins(signals)) {
        card.progressed_at = sample.time;
    }
    read_health(gpu, sample, seconds, card, signals, counts);
}

} // namespace gpuscope::evidence
