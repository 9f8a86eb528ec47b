#include "diagnosis/polling/estimator.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "diagnosis/thresholds.hpp"
#include "health/link.hpp"

namespace gpuscope::evidence {
namespace {

using enum Signal;
using enum Basis;

/// Of a unit's peak. Tuned kernels reach 0.8 to 0.95, and a mix of kernels about half of that.
constexpr double limiting_unit = 0.6;
/// A few warps on each SM keep it "active". Tensor kernels have few warps too, so the units must also be nearly idle.
constexpr double small_occupancy = 0.06;
constexpr double idle_unit = 0.2;
/// Without SM counters: "memory busy" reads 1.1 to 1.3 times the bandwidth that is used.
constexpr double limiting_memory_busy = 0.85;
/// Of the power limit: a full chip draws this much or more, and an almost empty one less than the second.
constexpr double working_power = 0.6;
constexpr double low_power = 0.35;

/// A thread that has fewer of its samples in the CUDA driver neither spins nor launches.
constexpr double outside_driver = 0.05;
/// A server that ran a model on one request at a time had 0.03 to 0.08.
constexpr double serving_in_driver = 0.03;
/// Launching takes a thread or two. More is a pool at work.
constexpr double most_launching_cores = 3;
/// Kernels that are short enough for launches to matter spend most of their time ramping up and down.
constexpr double launch_fill = 0.55;
/// The GPU fetches one or two kB for each launch, and 3 MiB/s at rest: this is about 7,000 launches a second.
constexpr double launch_traffic = 12 * mebibyte;

/// What one core moves through the driver's staging buffer. Downloads are slower, as their pages are mostly new.
constexpr double staging_in = 6 * gibibyte;
constexpr double staging_out = 3 * gibibyte;
/// Of the link. No single core stages faster, so such copies are from pinned memory.
constexpr double most_staged_link = 0.4;

/// Of the cores that the job may use.
constexpr double scarce_cores = 0.85;
/// Spot checks miss short waits. With this much traffic, a pause that nothing else explains is put down to storage.
constexpr double heavy_disk_traffic = 20 * mebibyte;

/// Utilisation counts copies too. They take what the link needs for the traffic, of the time that kernels leave.
double copying_share(const Load& load) {
    const double by_power = (load.level(power) - resting_power) / (working_power - resting_power);
    const double kernels = load[sm].known() ? load.while_busy(sm).value_or(0) * load.level(busy)
                                            : std::max(by_power, load.level(memory_busy));
    return std::clamp(load.level(link) / health::link_efficiency, 0.0,
                      std::max(load.level(busy) - std::max(kernels, 0.0), 0.0));
}

/// The share of `cores` that staged copies from or to pageable memory.
double staging_share(const Load& load, double cores) {
    const double staging = (load.level(pcie_in) / staging_in) + (load.level(pcie_out) / staging_out);
    if (staging < threshold::quiet_cpu || load.level(link) > most_staged_link ||
        load[in_driver].value_or(1) < threshold::often_in_driver) {
        return 0;
    }
    // A thread that is always in the driver does nothing else, however slow this host is at it.
    return load.level(in_driver) >= threshold::only_in_driver ? 1 : staging / std::max(cores, staging);
}

bool is_launching(const Load& load) {
    const double awake = std::max(1 - load.level(requests), threshold::active);
    const double cores = load.level(driver_cpu) / awake;
    // One small request is nearly all framework code, around tiny kernels. So if a server has the traffic of launches,
    // less of the other signs will do.
    const bool serves = load[requests].known() && load[pcie_in].known();
    const double least_busy = serves ? threshold::active : threshold::in_use;
    return cores >= threshold::hot && cores <= most_launching_cores && load.level(hottest_helper) < threshold::hot &&
           load.level(busy) >= awake * least_busy && load[pcie_in].value_or(launch_traffic) >= awake * launch_traffic &&
           load[in_driver].value_or(1) >= (serves ? serving_in_driver : outside_driver) &&
           (load[sm].known() ? load.while_busy(sm).value_or(1) < launch_fill : draws_little(load));
}

void add_copies(const Load& load, double share, bool pageable, Basis basis, Ledger& shares) {
    const double in = load.level(pcie_in) / (pageable ? staging_in : 1);
    const double out = load.level(pcie_out) / (pageable ? staging_out : 1);
    const double inward = in + out > 0 ? in / (in + out) : 1;
    shares.add(pageable ? Category::pageable_upload : Category::upload, share * inward, basis);
    shares.add(pageable ? Category::pageable_download : Category::download, share * (1 - inward), basis);
}

void add_kernels(const Load& load, double share, Ledger& shares) {
    if (const Reading fill = load.while_busy(sm); fill.known()) {
        const double unit =
            std::max(load.while_busy(busiest_unit(load)).value_or(0), load.while_busy(dram).value_or(0));
        // An SM that is active holds a warp, so an occupancy of nothing is no reading.
        const double warps = load.while_busy(occupancy).value_or(0);
        const bool is_small = (fill.value() < small_fill && unit < limiting_unit) ||
                              (warps > 0 && warps < small_occupancy && unit < idle_unit);
        shares.add(is_small ? Category::small_kernels : Category::kernels, share,
                   2 * fill.value() < small_fill ? measured : sampled);
        return;
    }
    const bool shows_work = !draws_little(load) && (load[loaded_power].known() || load[memory_busy].known());
    const bool is_small = draws_little(load) && load.level(overstated) == 0;
    shares.add(is_small ? Category::small_kernels : Category::kernels, share, shows_work ? sampled : inferred);
}

/// Time in which the job neither computes nor waits for storage.
std::pair<Category, Basis> kind_of_pause(const Load& load, double pause) {
    if (!load[driver_cpu].known() || !load[blocked].known()) {
        return {2 * load.level(resting) >= 1 ? Category::inactive : Category::unexplained, inferred};
    }
    if (load.level(disk) >= heavy_disk_traffic) {
        return {Category::storage, inferred};
    }
    if (load.level(requests) > 0) {
        return {Category::requests, sampled};
    }
    if (load.level(prompt) > 0) {
        return {Category::prompt, sampled};
    }
    // Where a recording lacks the threads' own waits for a core, the pressure on the cores stands in.
    if (!load[queued].known() && load.level(cpu_pressure) >= pause && load.level(job_cpu) >= threshold::quiet_cpu) {
        return {Category::cores_taken, inferred};
    }
    // CPU time was taken for spinning while the GPU worked. If the job's waits block, it was work in the gaps.
    const bool may_have_worked = !load[in_driver].known() && 2 * load.level(driver_cpu) >= pause;
    return {Category::sleep, may_have_worked ? inferred : sampled};
}

} // namespace

bool has_counters(const Load& load) {
    return load.while_busy(sm).known() && 2 * load.seconds_known(sm) >= load.seconds;
}

bool draws_little(const Load& load) {
    return load[loaded_power].value_or(1) < low_power &&
           load.level(memory_busy) <= quiet_memory_busy * load.level(busy);
}

bool is_short_of_cores(const Load& load) {
    return load.level(throttled) >= often_throttled ||
           (load[allowance].known() && load.level(job_cpu) >= scarce_cores * load.level(allowance));
}

Signal busiest_unit(const Load& load) {
    return std::ranges::max({fp32, tensor, fp64, fp16}, {}, [&](Signal unit) { return load.level(unit); });
}

Ledger explain_idle(const Load& load, double busy_share, double gap) {
    Ledger shares;
    if (!load[driver_cpu].known()) { // Nothing is known of the host, as in a log.
        const auto [category, basis] = kind_of_pause(load, gap);
        shares.add(category, gap, basis);
        return shares;
    }
    // By default a thread spins for as long as the GPU works, so that much of its time explains nothing.
    const bool may_spin = load[in_driver].value_or(1) >= outside_driver;
    const double own = std::max(load.level(driver_cpu) - (may_spin ? busy_share + load.level(strangers) : 0), 0.0);
    const double helpers = load.level(helper_cpu);
    // The pressure is of a whole cgroup or machine, so it counts only if the job uses the disk.
    const double storage = std::max(load.level(blocked), load.level(disk) > 0 ? load.level(io_pressure) : 0);
    const double all = own + helpers + storage + load.level(queued);
    const double scale = all > gap ? gap / all : 1;
    const double staging = staging_share(load, own) * std::min(own, (own + helpers) * scale);
    const double pause = gap - (all * scale);

    const bool is_sure =
        load[in_driver].known() ? load.level(in_driver) >= threshold::only_in_driver : 2 * staging >= 1;
    // Without SM counters, the traffic is seen for only 20 ms now and then.
    add_copies(load, staging, true, is_sure && load[sm].known() ? sampled : inferred, shares);
    shares.add(Category::storage, storage * scale, sampled);
    const double cpu = ((own + helpers) * scale) - staging;
    if (is_short_of_cores(load) && !is_launching(load)) { // A thread that waits for a core uses none.
        shares.add(Category::own_cores, cpu + (load.level(queued) * scale) + pause, sampled);
        return shares;
    }
    // Workers hold the GPU up only if they are flat out. Otherwise they are waiting for the main process themselves.
    const bool workers_lag = helpers > own && 2 * load.level(hottest_helper) >= 1;
    if (is_launching(load)) {
        shares.add(Category::launches, cpu, load[sm].known() ? sampled : inferred);
    } else {
        shares.add(workers_lag ? Category::workers : Category::host_code, cpu, sampled);
    }
    shares.add(Category::cores_taken, load.level(queued) * scale, sampled);
    const auto [category, basis] = kind_of_pause(load, pause);
    shares.add(category, pause, basis);
    return shares;
}

void estimate(Load& load, Subject subject) {
    if (!load[busy].known()) {
        load.ledger.add(Category::unreadable, load.seconds, measured);
        return;
    }
    const double working = load.level(busy);
    const double video = std::max(std::max(load.level(encoder), load.level(decoder)) - working, 0.0);
    const bool has_job = subject != Subject::machine && subject != Subject::log;
    // A log has no list of processes, so any load at all shows a program.
    if (!has_job && 2 * load.level(occupied) < 1 &&
        working + video < (subject == Subject::log ? threshold::active : threshold::shared)) {
        const double seconds = std::exchange(load, {}).seconds;
        load.ledger.add(Category::vacant, seconds, subject == Subject::log ? sampled : measured);
        return;
    }
    // The GPU gives each program its turn, so a job that asks for little of its time loses little to the others.
    constexpr double most_rivals = 2;
    const double taken = std::min({load.level(strangers), most_rivals * working, 1 - working - video});
    Ledger shares = explain_idle(load, working, std::max(1 - working - video - taken, 0.0));
    const double paged = load.level(paging) * working; // Kernels that wait for their pages count as active.
    const double copying = std::max(copying_share(load) - paged, 0.0);
    const Category staged =
        shares[Category::pageable_upload] > 0 ? Category::pageable_upload : Category::pageable_download;
    if (shares[staged] > 0) {
        add_copies(load, copying, true, shares.basis(staged), shares);
    } else if (copying > 0) {
        add_copies(load, copying, false, load[sm].known() ? sampled : inferred, shares);
    }
    shares.add(Category::paging, paged, sampled);
    add_kernels(load, working - paged - copying, shares);
    shares.add(Category::video, video, sampled);
    shares.add(Category::other_program, taken, sampled);
    if (shares[Use::prompt] > 1 - threshold::quiet_cpu) { // Readings at a prompt say nothing about the job's work.
        const double seconds = std::exchange(load, {}).seconds;
        load.ledger.add(shares.largest(Use::prompt), seconds, sampled);
        return;
    }
    load.ledger.add(shares, load.seconds);
}

void classify_kernels(const Load& load, Ledger& ledger) {
    const Reading fill = has_counters(load) ? load.while_busy(sm) : Reading();
    const double memory = load.while_busy(dram).value_or(0);
    const double unit = load.while_busy(busiest_unit(load)).value_or(0);
    if (fill.known() && std::max(unit, memory) >= limiting_unit) {
        ledger.move(Category::kernels, memory > unit ? Category::memory_traffic : Category::arithmetic, measured);
    } else if (!fill.known() && load.level(busy) > 0 &&
               load.level(memory_busy) >= limiting_memory_busy * (load.level(busy) + load.level(strangers))) {
        ledger.move(Category::kernels, Category::memory_traffic, inferred);
    }
}

void infer_collectives(const Load& load, bool has_peers, Ledger& ledger) {
    // To polling, a collective looks like a small kernel, or like copies in both directions.
    const auto [less, more] = std::minmax({load.level(pcie_in), load.level(pcie_out)});
    const bool over_pcie = has_peers && less >= collective_traffic && less >= both_ways * more;
    if (over_pcie) {
        ledger.move(Category::upload, Category::collective, inferred);
        ledger.move(Category::download, Category::collective, inferred);
    }
    if (over_pcie || load.level(nvlink) >= collective_traffic) {
        const double spinning = ledger[Category::small_kernels] * (1 - load.while_busy(sm).value_or(small_fill));
        ledger.rebook({Category::small_kernels}, Category::collective, spinning, inferred);
    } else if (has_peers) { // They stay small kernels, but that is less sure.
        ledger.move(Category::small_kernels, Category::small_kernels, inferred);
    }
}

} // namespace gpuscope::evidence
