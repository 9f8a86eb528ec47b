#include "gpu/nvml/gpu_reader.hpp"

#include <algorithm>
#include <climits>

#include "base/lists.hpp"
#include "gpu/nvml/process_list.hpp"
#include "gpu/nvml/readiness.hpp"

namespace gpuscope::nvml {
namespace {

constexpr double milli = 1e-3;

Reading read_temperature(const Api& api, nvmlDevice_t device) {
    const Reading reading = number(api.temperature, device, NVML_TEMPERATURE_GPU);
    if (reading.reason() != Reason::unsupported) {
        return reading;
    }
    nvmlTemperature_t query{.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
    const Reason reason = reason_of(api.temperature_v(device, &query));
    return reason == Reason::none ? Reading(query.temperature) : reason;
}

Reading read_field(const Api& api, nvmlDevice_t device, unsigned field_id, unsigned scope = 0) {
    nvmlFieldValue_t field{.fieldId = field_id, .scopeId = scope};
    const nvmlReturn_t status = api.fields(device, 1, &field);
    const Reason reason = reason_of(status == NVML_SUCCESS ? field.nvmlReturn : status);
    return reason == Reason::none ? typed_value(field.valueType, field.value) : reason;
}

/// Whether the list has one process, and no room in the memory for another that it does not show.
bool has_only_one_process(const ProcessList& list, Reading used_bytes) {
    if (list.unknown != Reason::none || list.processes.size() != 1 || list.processes.front().mps_client) {
        return false;
    }
    const Reading own_bytes = list.processes.front().readings["memory_bytes"];
    return used_bytes.known() && own_bytes.known() &&
           used_bytes.value() - own_bytes.value() < notable_unattributed_bytes;
}

} // namespace

void GpuReader::set(GpuMetric metric, Reading reading) {
    // A refusal of what worked before is a fault that may pass, as when a container loses its devices.
    readings_[metric] = has_worked_[metric] && is_lasting(reading.reason()) ? Reason::failed : metric.checked(reading);
    has_worked_[metric] = has_worked_[metric] || reading.known();
    dropped_ += readings_[metric].reason() == Reason::implausible ? 1U : 0U;
}

void GpuReader::ask(GpuMetric metric, const auto& question) {
    if (!is_lasting(readings_[metric].reason())) {
        set(metric, question());
    }
}

gpu::ReadResult GpuReader::read(const gpu::ReadPlan& plan) {
    gpu::ReadResult result;
    dropped_ = 0;
    // After an unknown error an event set is in no defined state, so the next attempt takes a new one.
    if (plan.errors && (!xids_ || (plan.slow && xids_->refusal() != Reason::none && !is_lasting(xids_->refusal())))) {
        xids_.emplace(api_, device_);
    }
    // A GPU under MIG has no utilisation, so one that gives it need not be asked.
    if (plan.slow && (mig_.enabled() || !readings_["utilization_percent"].known()) && mig_.refresh(api_, device_)) {
        readings_ = {};
        has_worked_ = {};
    }
    const double memory_before = readings_["memory_used_bytes"].value_or(0);
    const bool was_idle = readings_["utilization_percent"] == 0.0;
    result.problem = read_basic_metrics();
    result.time = clock_();
    if (const Point peak = std::exchange(memory_peak_, {});
        peak.reading.value_or(0) > std::max(memory_before, readings_["memory_used_bytes"].value_or(most_bytes))) {
        result.memory_spike = peak;
    }
    if (xids_) { // Also of a lost GPU: the Xid says why it is lost.
        result.errors_unknown = xids_->refusal();
        result.errors = xids_->take();
    }
    if (!mig_.enabled()) {
        std::ranges::for_each(result.errors, [](gpu::DeviceError& xid) { xid.gpu_instance.reset(); });
    }
    if (result.problem) {
        readings_ = {};
        return result;
    }
    average_utilization();
    read_processes_into(result, plan.process_window);
    readings_["slice_sm_active_percent"] = mig_.read_activity(result.slices, plan.without_counters, result.time);
    read_health(plan.slow || !result.errors.empty());
    if (plan.extras || mig_.enabled() || readings_["utilization_percent"].value_or(0) > 0) { // It may be stuck.
        ask("sm_clock_mhz", [&] { return number(api_.clock, device_, NVML_CLOCK_SM); });
    }
    if (plan.extras) {
        read_extras();
    }
    read_power();
    read_gpm(plan, clock_());
    read_nvlink(clock_());
    if (plan.slow && plan.extras) {
        ask("fan_percent", [&] { return number(api_.fan, device_); });
    }
    // A link may narrow while it is idle, which must not be taken for its width under load.
    if (plan.extras && (plan.slow || (was_idle && readings_["utilization_percent"].value_or(0) > 0))) {
        ask("pcie_width_lanes", [&] { return number(api_.pcie_width, device_); });
    }
    if (plan.replays && plan.extras) {
        ask("pcie_replays", [&] { return read_field(api_, device_, NVML_FI_DEV_PCIE_REPLAY_COUNTER); });
    }
    if (plan.energy) {
        ask("energy_counter_joules", [&] { return number<unsigned long long>(api_.energy, device_).scaled(milli); });
    }
    if (plan.pcie_spot_check && !gpm_gives_pcie_) {
        read_pcie_spot_check();
    }
    if (plan.backfill) {
        result.backfill = read_backfill(result.time);
    }
    result.readings = readings_;
    result.partitioned = mig_.enabled();
    result.dropped_readings = dropped_;
    if (result.partitioned) {
        for (const GpuMetric metric :
             {GpuMetric("utilization_percent"), GpuMetric("memory_utilization_percent"), GpuMetric("memory_used_bytes"),
              GpuMetric("memory_free_bytes"), GpuMetric("memory_reserved_bytes"), GpuMetric("memory_total_bytes"),
              GpuMetric("encoder_percent"), GpuMetric("decoder_percent")}) {
            result.readings[metric] = is_lasting(readings_[metric].reason()) ? Reason::mig : readings_[metric];
        }
    }
    return result;
}

Properties GpuReader::properties(std::span<const DeviceReader* const> peers) const {
    const auto open_gpu = [](const DeviceReader* each) {
        const auto& peer = static_cast<const GpuReader&>(*each);
        return OpenGpu{peer.device_, peer.identity_};
    };
    return describe(api_, open_gpu(this), transformed(peers, open_gpu));
}

std::optional<Failure> GpuReader::read_basic_metrics() {
    nvmlReturn_t status = NVML_ERROR_UNKNOWN;
    ask("utilization_percent", [&]() -> Reading {
        nvmlUtilization_t rates{};
        status = api_.utilization(device_, &rates);
        const Reason reason = reason_of(status);
        set("memory_utilization_percent", reason == Reason::none ? Reading(rates.memory) : reason);
        return reason == Reason::none ? Reading(rates.gpu) : reason;
    });
    ask("memory_used_bytes", [&] {
        const Memory memory = file_cache_.counted_as_free(read_memory(api_, device_));
        set("memory_free_bytes", memory.free);
        set("memory_reserved_bytes", memory.reserved);
        set("memory_total_bytes", memory.total);
        return memory.used;
    });
    ask("temperature_celsius", [&] { return read_temperature(api_, device_); });

    const std::array reasons{readings_["utilization_percent"].reason(), readings_["memory_used_bytes"].reason(),
                             readings_["temperature_celsius"].reason()};
    const auto any = [&](Reason reason) { return std::ranges::count(reasons, reason) > 0; };
    if (any(Reason::lost)) {
        return gpu_problem(reason_of(status) == Reason::lost ? status : NVML_ERROR_GPU_IS_LOST);
    }
    if (any(Reason::none) || any(Reason::implausible)) {
        return std::nullopt;
    }
    if (any(Reason::failed)) {
        return gpu_problem(status);
    }
    const bool denied = any(Reason::no_permission) && !mig_.enabled();
    return denied ? std::optional(gpu_problem(NVML_ERROR_NO_PERMISSION)) : std::nullopt;
}

void GpuReader::sample_utilization() {
    nvmlUtilization_t rates{};
    if (api_.utilization(device_, &rates) == NVML_SUCCESS && rates.gpu <= 100 && rates.memory <= 100) {
        utilization_sums_ = {clock_(), utilization_sums_.count + 1, utilization_sums_.gpu_sum + rates.gpu,
                             utilization_sums_.memory_sum + rates.memory};
    }
}

void GpuReader::sample_memory() {
    const Reading used = readings_["memory_used_bytes"].known()
                             ? file_cache_.counted_as_free(read_memory(api_, device_)).used
                             : Reading();
    if (used.value_or(0) > memory_peak_.reading.value_or(0)) {
        memory_peak_ = {clock_(), used};
    }
}

void GpuReader::average_utilization() {
    const UtilizationSums sums = std::exchange(utilization_sums_, {});
    const auto average = [&](Reading& reading, double sum) {
        if (reading.known() && clock_() - sums.last < 1s) {
            reading = (sum + reading.value()) / (sums.count + 1);
        }
    };
    average(readings_["utilization_percent"], sums.gpu_sum);
    average(readings_["memory_utilization_percent"], sums.memory_sum);
}

void GpuReader::read_extras() {
    ask("memory_clock_mhz", [&] { return number(api_.clock, device_, NVML_CLOCK_MEM); });
    ask("performance_state", [&] {
        const Reading state = number<nvmlPstates_t>(api_.performance_state, device_);
        return static_cast<int>(state.value_or(0)) == NVML_PSTATE_UNKNOWN ? Reason::failed : state;
    });
    ask("memory_temperature_celsius", [&] {
        const Reading celsius = read_field(api_, device_, NVML_FI_DEV_MEMORY_TEMP);
        return celsius == 0.0 ? Reason::unsupported : celsius; // Some cards without that sensor give 0.
    });
    ask("pcie_generation", [&] { return number(api_.pcie_generation, device_); });
    ask("encoder_percent", [&] { return two_numbers(api_.encoder, device_)[0]; });
    ask("decoder_percent", [&] { return two_numbers(api_.decoder, device_)[0]; });
}

void GpuReader::read_health(bool with_readiness) {
    if (with_readiness) {
        ask("recovery_action", [&] { return read_field(api_, device_, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION); });
        ask("fabric_state", [&] { return read_fabric_state(api_, device_); });
        ask("unlicensed", [&] { return read_unlicensed(api_, device_); });
        ask("confidential_not_ready", [&] { return read_confidential_not_ready(api_); });
    }
    ask("clock_reasons_mask", [&] { return number<unsigned long long>(api_.clock_reasons, device_); });
    const auto ecc = [&](nvmlMemoryErrorType_t type) {
        return number<unsigned long long>(api_.ecc_errors, device_, type, NVML_VOLATILE_ECC);
    };
    ask("ecc_corrected_errors", [&] { return ecc(NVML_MEMORY_ERROR_TYPE_CORRECTED); });
    ask("ecc_uncorrected_errors", [&] { return ecc(NVML_MEMORY_ERROR_TYPE_UNCORRECTED); });
}

void GpuReader::read_power() {
    ask("power_limit_watts", [&] { return number(api_.power_limit, device_).scaled(milli); });
    ask("power_watts", [&] {
        const Reading watts = number(api_.power, device_).scaled(milli);
        const auto far_above = [&](double limit) { return watts.value_or(0) > most_power_over_limit * limit; };
        const double limit = readings_["power_limit_watts"].value_or(0);
        // A limit can be set lower than the card can keep to, so its default gets a say too.
        const bool nonsense = limit > 0 && far_above(limit) &&
                              far_above(number(api_.default_power_limit, device_).scaled(milli).value_or(0));
        return nonsense ? Reason::implausible : watts;
    });
}

void GpuReader::read_gpm(const gpu::ReadPlan& plan, Instant time) {
    std::optional<GpmReadings> readings = GpmReadings();
    if (plan.without_counters == Reason::none && !mig_.enabled()) {
        readings = gpm_.read(time);
    } else {
        readings->fill(mig_.enabled() ? Reason::mig : plan.without_counters);
    }
    for (std::size_t i = 0; readings && i < gpm_counters.size(); ++i) {
        const Reading reading = (*readings)[i];
        if (gpm_counters[i].has_other_source) {
            const bool provided = reading.known() || reading.reason() == Reason::not_read;
            // One bad sample is a gap. It is no cause to switch to the spot check, which blocks.
            gpm_gives_pcie_ = provided || (gpm_gives_pcie_ && reading.reason() == Reason::failed);
            if (!gpm_gives_pcie_) {
                continue;
            }
        }
        set(gpm_counters[i].metric, reading);
    }
}

// The driver's byte counters are no alternative: they are 32 bits wide and wrap in 0.1 s.
void GpuReader::read_pcie_spot_check() {
    const auto traffic = [&](nvmlPcieUtilCounter_t direction) {
        return number(api_.pcie_throughput, device_, direction).scaled(kibibyte);
    };
    ask("pcie_rx_bytes_per_second", [&] { return traffic(NVML_PCIE_UTIL_RX_BYTES); });
    ask("pcie_tx_bytes_per_second", [&] { return traffic(NVML_PCIE_UTIL_TX_BYTES); });
}

void GpuReader::read_nvlink(Instant time) {
    const auto rate = [&](unsigned field_id, CounterRate& counter) {
        constexpr unsigned all_links = UINT_MAX;
        return counter.update(time, read_field(api_, device_, field_id, all_links).scaled(kibibyte));
    };
    ask("nvlink_rx_bytes_per_second", [&] { return rate(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX, nvlink_rx_); });
    ask("nvlink_tx_bytes_per_second", [&] { return rate(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, nvlink_tx_); });
}

// A process cannot come, go or grow without changing the memory in use, and the lists cost three times
// as much as that figure. They are still read a few times after each change, since they may lag it.
bool GpuReader::process_list_is_due(Instant time) {
    constexpr int settling_reads = 3;
    constexpr Duration longest_hold = 4500ms;
    const Reading used = readings_["memory_used_bytes"];
    const bool unchanged = std::exchange(listed_.memory_used_bytes, used) == used && used.known();
    listed_.times_unchanged = unchanged ? std::min(listed_.times_unchanged + 1, settling_reads) : 0;
    return listed_.times_unchanged < settling_reads || listed_.list.unknown != Reason::none ||
           time - listed_.at > longest_hold;
}

void GpuReader::read_processes_into(gpu::ReadResult& result, Duration window) {
    ProcessList list;
    if (mig_.enabled()) {
        result.slices = mig_.read(api_, list);
    } else {
        if (process_list_is_due(result.time)) {
            listed_.list = read_processes(api_, device_, readings_["memory_total_bytes"]);
            listed_.at = result.time;
        }
        list = listed_.list;
        listed_.list.dropped = 0;
        process_utilization_.notice(result.time, readings_["utilization_percent"], list.processes,
                                    has_only_one_process(list, readings_["memory_used_bytes"]));
        if (window > 0s) {
            dropped_ += process_utilization_.read(api_, device_, window, list.processes);
        }
        process_utilization_.apply(list.processes);
    }
    dropped_ += list.dropped;
    result.processes = std::move(list.processes);
    result.processes_unknown = list.unknown;
}

std::vector<Point> GpuReader::read_backfill(Instant time) const {
    constexpr unsigned capacity = 256; // The driver keeps about 70.
    std::vector<nvmlSample_t> samples(capacity);
    unsigned count = capacity;
    nvmlValueType_t type{};
    if (api_.samples(device_, NVML_GPU_UTILIZATION_SAMPLES, 0, &type, &count, samples.data()) != NVML_SUCCESS) {
        return {};
    }
    samples.resize(std::min(count, capacity));
    std::ranges::sort(samples, {}, &nvmlSample_t::timeStamp);
    const Anchor anchor = anchor_now();
    std::vector<Point> points;
    for (const nvmlSample_t& sample : samples) {
        const Duration age = anchor.unix_time - Duration(static_cast<Duration::rep>(sample.timeStamp % LLONG_MAX));
        // Unused entries of the driver's ring have no time, and a stepped clock makes nonsense of others.
        if (age < 1min && age > anchor.instant - time) {
            points.push_back({anchor.instant - age,
                              GpuMetric("utilization_percent").checked(typed_value(type, sample.sampleValue))});
        }
    }
    return points;
}

} // namespace gpuscope::nvml
