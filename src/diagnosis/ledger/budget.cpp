#include "diagnosis/ledger/budget.hpp"

#include <algorithm>

#include "diagnosis/thresholds.hpp"

namespace gpuscope::evidence {
namespace {

using enum Signal;

/// Utilisation counts copies too. They take what the link needs for the traffic, of the time that kernels leave.
double copying_share(const Load& load) {
    const double by_power =
        (load.level(power) - threshold::resting_power) / (threshold::working_power - threshold::resting_power);
    const double kernels = load[sm].known() ? load.while_busy(sm).value_or(0) * load.level(busy)
                                            : std::max(by_power, load.level(memory_busy));
    return std::clamp(load.level(link) / threshold::link_efficiency, 0.0,
                      std::max(load.level(busy) - std::max(kernels, 0.0), 0.0));
}

/// The cores that the processes on the GPU used while it was idle. By default a thread spins for as long as the GPU
/// works, so that much of their time tells nothing, unless samples show that they keep out of the driver.
double own_work(const Load& load) {
    const bool may_spin = load[in_driver].value_or(1) >= threshold::outside_driver;
    return std::max(load.level(driver_cpu) - (may_spin ? load.level(busy) + load.level(strangers) : 0), 0.0);
}

double storage_wait(const Load& load) {
    return std::max(load.level(blocked),
                    load.level(disk) >= threshold::some_disk_traffic ? load.level(io_pressure) : 0);
}

/// The share of the processes' own work that was the staging of copies from or to pageable memory.
double staging_share(const Load& load) {
    if (load.level(pcie_in) + load.level(pcie_out) < threshold::least_staged_traffic ||
        load.level(link) > threshold::most_staged_link || load[in_driver].value_or(1) < threshold::partly_spinning) {
        return 0;
    }
    // A thread that is in the driver throughout does nothing else, however slow this host is at it.
    if (load.level(in_driver) >= threshold::spinning) {
        return 1;
    }
    const double cores =
        (load.level(pcie_in) / threshold::staging_in) + (load.level(pcie_out) / threshold::staging_out);
    return std::min(cores / std::max(own_work(load), threshold::active), 1.0);
}

bool is_launching(const Load& load) {
    const double cores = load.level(driver_cpu);
    if (cores < threshold::hot || cores > threshold::most_launching_cores ||
        load.level(hottest_helper) >= threshold::hot || load.level(busy) < threshold::least_launch_busy ||
        load[pcie_in].value_or(threshold::launch_traffic) < threshold::launch_traffic ||
        load[in_driver].value_or(1) < threshold::outside_driver) {
        return false;
    }
    if (const Reading fill = load.while_busy(sm); fill.known()) {
        return fill.value() < threshold::launch_fill;
    }
    return load.level(busy) >= threshold::visible_launch_busy && load[power].value_or(1) < threshold::launch_power;
}

/// What the job did in the share of the time in which the GPU had nothing to do.
void explain_gap(Load& load, double gap) {
    const double cpu = own_work(load) + load.level(helper_cpu);
    const double storage = storage_wait(load);
    const double scale = std::min(1.0, gap / std::max(cpu + storage, 1e-9));
    TimeBudget shares;
    shares[Use::cpu_wait] = cpu * scale;
    shares[Use::storage_wait] = storage * scale;
    // A thread that waits for a core uses none.
    const bool queues = is_pinched(load) || (load.level(host_cpu) >= threshold::crowded_host && cpu >= threshold::warm);
    Use rest = load[driver_cpu].known() && load[blocked].known() ? Use::nothing : Use::unknown;
    if (queues) {
        rest = Use::cpu_wait;
    } else if (load.level(disk) >= threshold::heavy_disk_traffic) {
        rest = Use::storage_wait;
    }
    shares[rest] += gap - ((cpu + storage) * scale);
    const double staging = staging_share(load) * std::min(own_work(load), shares[Use::cpu_wait]);
    shares[Use::cpu_wait] -= staging;
    shares[Use::copying] = staging;
    load.budget.add(shares, load.seconds);
    load.staging_seconds = staging * load.seconds;
    load.launching_seconds = is_launching(load) ? load.budget[Use::cpu_wait] : 0;
    load.pinched_seconds = is_pinched(load) ? load.budget[Use::cpu_wait] : 0;
}

void set_aside(Load& load, Use use) {
    const double seconds = std::exchange(load, {}).seconds;
    load.budget[use] = seconds;
}

} // namespace

Confidence staging_confidence(const Load& load) {
    if (!load[sm].known()) { // Traffic was seen for 20 ms now and then.
        return Confidence::possible;
    }
    if (load[in_driver].known()) {
        return load.level(in_driver) >= threshold::spinning ? Confidence::confirmed : Confidence::possible;
    }
    return load.staging_seconds >= threshold::sure_staging * load.budget.judged() ? Confidence::likely
                                                                                  : Confidence::possible;
}

bool is_pinched(const Load& load) {
    return load.level(throttled) >= threshold::quota_bites ||
           (load[allowance].known() && load.level(job_cpu) >= threshold::scarce_cores * load.level(allowance));
}

void apportion(Load& load, bool may_be_vacant) {
    if (!load[busy].known()) {
        load.budget[Use::unknown] = load.seconds;
        return;
    }
    const double working = load.level(busy);
    if (working < threshold::stranger_load && may_be_vacant && load.level(occupied) < threshold::prevailing) {
        set_aside(load, Use::vacant);
        return;
    }
    if (working < threshold::active && load.level(prompt) >= threshold::prevailing &&
        load.level(job_cpu) < threshold::quiet_cpu && storage_wait(load) < threshold::seen_blocked) {
        set_aside(load, Use::prompt);
        return;
    }
    // Kernels that wait for their pages count as active.
    const double paged = load.level(paging) * working;
    const double copying = std::max(copying_share(load), paged);
    // Whether the job would have used the strangers' time cannot be seen.
    const double taken = working >= threshold::wants_gpu ? load.level(strangers) : 0;
    load.budget[Use::working] = (working - copying) * load.seconds;
    load.budget[Use::copying] = copying * load.seconds;
    load.budget[Use::unknown] = taken * load.seconds;
    load.paging_seconds = paged * load.seconds;
    explain_gap(load, std::max(1 - working - taken, 0.0));
}

} // namespace gpuscope::evidence
