#include "gpu/nvml/process_utilization.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/sample.hpp"
#include "platform/clock.hpp"

namespace gpuscope::nvml {
namespace {

using Records = std::vector<nvmlProcessUtilizationSample_t>;

/// Above this, a GPU for which the driver has no record by process is not just idle.
constexpr double busy_percent = 10;
/// Over each of the captures with one process, the two figures' means are within 3 points.
constexpr double agreement_percent = 10;
/// The GPU's figure still tells of a process for a moment after it has gone.
constexpr Duration trailing_load = 900ms;
/// Each 200 ms goes to one process. Over 2 s, three equal ones have read 55, 33 and 11.
constexpr Duration shared_window = 5s;
constexpr Duration shortest_shared_window = 900ms;

nvmlReturn_t fetch(const Api& api, nvmlDevice_t device, Duration window, Records& records) {
    constexpr unsigned first_capacity = 128;
    constexpr unsigned most_records = 65536;
    // NVML stamps its samples with the wall clock, in microseconds.
    const auto since = static_cast<unsigned long long>((anchor_now().unix_time - window).count());
    nvmlReturn_t status = NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned capacity = first_capacity; status == NVML_ERROR_INSUFFICIENT_SIZE && capacity <= most_records;
         capacity *= 8) {
        records.assign(capacity, {});
        unsigned count = capacity;
        status = api.process_utilization(device, records.data(), &count, since);
        // nvml.h promises no error for a buffer that is too small, so one that is full may have been.
        const bool full = status == NVML_SUCCESS && records.back().pid != 0 && capacity < most_records;
        status = full ? NVML_ERROR_INSUFFICIENT_SIZE : status;
        records.resize(status == NVML_SUCCESS ? std::min(count, capacity) : 0);
    }
    std::erase_if(records, [](const auto& record) { return record.pid == 0; });
    return status;
}

/// Most drivers give one record a process, averaged over the window. Where a process has several,
/// each stands for one slice of time, and a process that is absent from a slice did nothing in it.
double slices_in(const Records& records) {
    std::set<unsigned> pids;
    std::set<unsigned long long> times;
    for (const auto& record : records) {
        pids.insert(record.pid);
        times.insert(record.timeStamp);
    }
    return pids.size() == records.size() ? 1 : static_cast<double>(times.size());
}

} // namespace

void ProcessUtilization::notice(Instant time, Reading gpu_utilization, const std::vector<Process>& processes,
                                bool alone) {
    time_ = time;
    const auto has_gone = [&](const auto& share) {
        return std::ranges::count(processes, share.first, &Process::pid) == 0;
    };
    if (std::erase_if(shares_, has_gone) > 0 || (alone && readings_not_alone_ == lasting_readings)) {
        left_at_ = time_;
    }
    readings_not_alone_ = alone || processes.empty() ? 0 : std::min(readings_not_alone_ + 1, lasting_readings);
    gpu_utilization_ = gpu_utilization;
    idle_since_ = gpu_utilization == 0.0 ? std::min(idle_since_, time_) : never;
    alone_ = alone;
    follows_gpu_ = agrees_ && alone && gpu_utilization.known() && (!left_at_ || time_ - *left_at_ >= trailing_load);
    load_ = {load_.sum + gpu_utilization.value_or(0), load_.count + 1, load_.idle && gpu_utilization == 0.0};
}

bool ProcessUtilization::stays_idle(const std::vector<Process>& processes) const {
    return load_.idle && std::ranges::all_of(processes, [&](const Process& process) {
               const auto share = shares_.find(process.pid);
               return share != shares_.end() && share->second == 0.0;
           });
}

std::uint32_t ProcessUtilization::read(const Api& api, nvmlDevice_t device, Duration window,
                                       const std::vector<Process>& processes) {
    const bool settled = follows_gpu_ || stays_idle(processes);
    const ProcessLoad load = std::exchange(load_, {});
    if (refusal_ != Reason::none || processes.empty() || settled) {
        return 0;
    }
    note_arrivals(processes);
    if (processes.size() > 1) {
        // Over a window from before it came, a newcomer's share would read too low.
        const Duration together = joined_at_ ? time_ - *joined_at_ : shared_window;
        if (together < shortest_shared_window) {
            return 0;
        }
        window = std::min(together, std::max(window, shared_window));
    }
    Records records;
    const nvmlReturn_t status = fetch(api, device, window, records);
    const Reason reason = status == NVML_ERROR_NOT_FOUND ? Reason::none : reason_of(status);
    refusal_ = is_lasting(reason) && !has_worked_ ? reason : Reason::none;
    has_worked_ = has_worked_ || reason == Reason::none;

    Reading absent = reason == Reason::none ? Reading(0.0) : reason;
    if (absent.known() && records.empty() && gpu_utilization_.value_or(100) > busy_percent) {
        absent = Reason::failed;
    }
    shares_.clear();
    for (const Process& process : processes) {
        // The driver credits an MPS client's work to the MPS server.
        shares_[process.pid] = process.mps_client ? Reason::unsupported : absent;
    }
    std::uint32_t dropped = 0;
    const double slices = slices_in(records);
    for (const auto& record : records) {
        Reading& share = shares_[static_cast<int>(record.pid)];
        if (record.smUtil > 100) {
            share = Reason::implausible;
            ++dropped;
        } else if (share.reason() != Reason::implausible) {
            share = share.value_or(0) + (record.smUtil / slices);
        }
    }
    if (const double share = alone_ ? shares_[processes.front().pid].value_or(0) : 0; share > 0 && !load.idle) {
        agrees_ = agrees_ || std::abs(share - (load.sum / load.count)) <= agreement_percent;
    }
    return dropped;
}

void ProcessUtilization::note_arrivals(const std::vector<Process>& processes) {
    const auto is_new = [&](const Process& process) { return !shares_.contains(process.pid); };
    if (has_listed_ && std::ranges::any_of(processes, is_new)) {
        joined_at_ = time_;
    }
}

void ProcessUtilization::apply(std::vector<Process>& processes) {
    note_arrivals(processes);
    has_listed_ = true;
    for (Process& process : processes) {
        // The driver's last figures may still cover the time before the GPU fell idle.
        const bool outdated = idle_since_ < time_ - shortest_shared_window && shares_[process.pid].known();
        if (follows_gpu_ || outdated) {
            shares_[process.pid] = gpu_utilization_;
        }
        process.readings["utilization_percent"] = refusal_ != Reason::none ? refusal_ : shares_[process.pid];
    }
}

} // namespace gpuscope::nvml
