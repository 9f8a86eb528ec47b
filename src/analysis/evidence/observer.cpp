#include "analysis/evidence/observer.hpp"

#include <algorithm>

#include "analysis/thresholds.hpp"

namespace gpuscope::evidence {
namespace {

constexpr double percent = 0.01;

Reading sum(Reading one, Reading other) {
    return one.known() || other.known() ? Reading(one.value_or(0) + other.value_or(0)) : one;
}

Reading allowance(const JobReadings& job) {
    const Reading quota = job["cpu_limit_percent"].scaled(percent);
    const Reading cpus = job["allowed_cpus"];
    return quota.known() && quota.value() < cpus.value_or(most_counted) ? quota : cpus;
}

/// For where a process's libraries could not be read.
Frameworks told_by_name(std::string_view name) {
    Frameworks told;
    if (name.starts_with("pt_autograd") || name.starts_with("pt_data_")) {
        told = Framework::pytorch;
    } else if (name == "R" || name == "Rscript" || name == "rsession") {
        told = Framework::r;
    } else if (name == "MATLAB") {
        told = Framework::matlab;
    }
    return told;
}

/// `cores` is what it used for `seconds`, and `busy` what the GPU did meanwhile.
Actor actor_of(Actor actor, double cores, double seconds, double busy, Reading in_driver = {}) {
    actor.cpu_seconds = cores * seconds;
    if (actor.on_gpu && busy >= threshold::full && cores >= threshold::warm) {
        actor.beside_seconds = seconds;
        actor.beside_cpu_seconds = std::min(cores, 1.0) * seconds;
        actor.sampled_seconds = in_driver.known() ? seconds : 0;
        actor.in_driver_seconds = in_driver.value_or(0) * seconds;
    }
    return actor;
}

} // namespace

Observer::Observer(const RecordingInfo& info, bool from_the_start)
    : has_job_(info.has_job()), from_the_start_(from_the_start),
      end_(info.has_job() && info.complete ? info.end : never), times_(info, 0s),
      thread_times_(info, longest_job_period) {}

void Observer::find_places(const Sample& sample) {
    places_.clear();
    for (const GpuSample& gpu : sample.gpus) {
        if (places_.emplace_back(numbers_.of(gpu.device, places_.size())) == cards_.size()) {
            cards_.push_back({gpu.device});
            watchers_.emplace_back(has_job_, from_the_start_, end_);
        }
    }
}

void Observer::read_job_threads(const Sample& sample) {
    const Instant time = sample.job.processes_read_at.value_or(sample.time);
    moment_.actors_from = std::min(thread_times_.advance(time), moment_.to - 1us);
    const double seconds = to_seconds(moment_.to - moment_.actors_from);
    const double busy = std::exchange(busy_seconds_, 0) / std::max(std::exchange(seconds_, 0), 1e-9);
    // Where the driver's PIDs mean nothing here, any process that has loaded it may be the one.
    const bool known_by_pid = std::ranges::any_of(sample.job.processes, [&](const JobProcess& process) {
        return std::ranges::count(gpu_pids_, process.identity->key.pid) > 0;
    });
    const bool present =
        std::ranges::any_of(moment_.gpus, [](const Signals& gpu) { return gpu[Signal::occupied] == 1.0; });
    hottest_helper_ = 0.0;
    double sampled = 0;
    double in_driver = 0;
    for (const JobProcess& process : sample.job.processes) {
        const Frameworks loaded = process.identity->frameworks;
        frameworks_ |= loaded;
        frameworks_ |= told_by_name(process.identity->name);
        const bool on_gpu = known_by_pid
                                ? std::ranges::count(gpu_pids_, process.identity->key.pid) > 0
                                : present && (loaded.has(Framework::cuda) || !frameworks_.has(Framework::cuda));
        const double cores = process.readings["cpu_percent"].value_or(0) * percent;
        hottest_helper_ = std::max(hottest_helper_.value(), on_gpu ? 0 : cores);
        if (process.threads.empty() && cores >= threshold::quiet_cpu) {
            moment_.actors.push_back(
                actor_of({process.identity, 0, process.identity->name, on_gpu}, cores, seconds, busy));
        }
        for (const BusyThread& thread : process.threads) {
            frameworks_ |= told_by_name(thread.name);
            const double used = thread.readings["cpu_percent"].value_or(0) * percent;
            const Reading share = thread.readings["driver_percent"].scaled(percent);
            moment_.actors.push_back(
                actor_of({process.identity, thread.tid, thread.name, on_gpu}, used, seconds, busy, share));
            sampled += on_gpu && share.known() ? used : 0;
            in_driver += on_gpu ? used * share.value_or(0) : 0;
        }
    }
    if (sampled > 0) {
        in_driver_ = in_driver / sampled;
        sampled_at_ = time;
    }
}

void Observer::read_job(const Sample& sample) {
    const JobReadings& job = sample.job.readings;
    gpu_pids_.clear();
    double on_gpus = 0; // the cores of the processes that are on any
    double busiest = 0;
    double gpus = 0;
    for (std::size_t i = 0; i < sample.gpus.size(); ++i) {
        Signals& signals = moment_.gpus[places_[i]];
        gpus += cards_[places_[i]].counts ? 1 : 0;
        busiest = std::max(busiest, cards_[places_[i]].counts ? signals[Signal::busy].value_or(0) : 0);
        for (const Process& process : sample.gpus[i].processes) {
            if (process.owner == Owner::job) {
                const Reading cores = process.readings["cpu_percent"].scaled(percent);
                signals[Signal::driver_cpu] = sum(signals[Signal::driver_cpu], cores);
                on_gpus += std::ranges::count(gpu_pids_, process.pid) == 0 ? cores.value_or(0) : 0;
                gpu_pids_.push_back(process.pid);
            }
        }
    }
    busy_seconds_ += busiest * moment_.seconds();
    seconds_ += moment_.seconds();
    if (thread_times_.is_new(sample.job.processes_read_at)) {
        read_job_threads(sample);
    }
    if (to_seconds(sample.time - sampled_at_) > threshold::sample_life_seconds) {
        in_driver_ = {};
    }
    const Reading cores = job["cpu_percent"].scaled(percent);
    const Reading disk = sum(job["disk_read_bytes_per_second"], job["disk_write_bytes_per_second"]);
    const Reading pressure =
        job["io_pressure_percent"].known() ? job["io_pressure_percent"] : sample.host["io_pressure_percent"];
    const auto set_host_side = [&](Signals& signals) {
        const Reading rest =
            cores.known() ? Reading(std::max(cores.value() - on_gpus, 0.0) / std::max(gpus, 1.0)) : cores;
        if (signals[Signal::driver_cpu].known()) {
            signals[Signal::helper_cpu] = rest;
        } else {
            signals[Signal::driver_cpu] = rest;
            signals[Signal::helper_cpu] = rest.scaled(0);
        }
        signals[Signal::in_driver] = in_driver_;
        signals[Signal::hottest_helper] = hottest_helper_;
        signals[Signal::blocked] = job["blocked_threads"];
        signals[Signal::disk] = disk;
        signals[Signal::io_pressure] = pressure.scaled(percent);
        signals[Signal::job_cpu] = cores;
        signals[Signal::allowance] = allowance(job);
        signals[Signal::throttled] = job["throttled_percent"].scaled(percent);
        signals[Signal::host_cpu] = sample.host["cpu_percent"].scaled(percent);
        signals[Signal::prompt] = job["prompt_percent"].scaled(percent);
    };
    std::ranges::for_each(moment_.gpus, set_host_side);
    set_host_side(moment_.without_gpu);
    if (std::ranges::any_of(cards_, &Card::has_readings)) {
        for (const Signal none : {Signal::busy, Signal::strangers, Signal::occupied}) {
            moment_.without_gpu[none] = 0.0;
        }
    }
}

/// Without a job, the program on a GPU is its processes and their children.
void Observer::read_processes(const GpuSample& gpu, std::size_t card, const Sample& sample) {
    Signals& signals = moment_.gpus[card];
    for (const Process& process : gpu.processes) {
        const Reading cores = process.readings["cpu_percent"].scaled(percent);
        if (!process.identity || !cores.known() || !watchers_[card].is_ours(process)) {
            continue;
        }
        signals[Signal::driver_cpu] = sum(signals[Signal::driver_cpu], cores);
        signals[Signal::helper_cpu] =
            sum(signals[Signal::helper_cpu], process.readings["children_cpu_percent"].scaled(percent));
        signals[Signal::blocked] = sum(signals[Signal::blocked], process.readings["blocked_processes"]);
        const auto is_it = [&](const Actor& actor) { return actor.identity->key == process.identity->key; };
        if (cores.value() >= threshold::quiet_cpu && std::ranges::none_of(moment_.actors, is_it)) {
            moment_.actors.push_back(actor_of({process.identity, 0, process.identity->name, true}, cores.value(),
                                              moment_.seconds(), signals[Signal::busy].value_or(0)));
        }
    }
    signals[Signal::hottest_helper] = signals[Signal::helper_cpu];
    signals[Signal::host_cpu] = sample.host["cpu_percent"].scaled(percent);
}

const Moment* Observer::observe(const Sample& sample) {
    find_places(sample);
    const auto is_fresh = [&](const GpuSample& gpu) {
        return gpu.status != GpuStatus::ok || times_.is_new(gpu.read_at);
    };
    if (!times_.is_new(sample.time) ||
        (std::ranges::none_of(sample.gpus, is_fresh) && !times_.is_new(sample.job.read_at))) {
        return nullptr;
    }
    moment_.actors_from = moment_.from = times_.advance(sample.time);
    moment_.to = sample.time;
    moment_.actors.clear();
    moment_.without_gpu = {};

    moment_.gpus.assign(cards_.size(), {});
    moment_.traces.assign(cards_.size(), {});
    bool works = false;
    for (std::size_t i = 0; i < sample.gpus.size(); ++i) {
        const std::size_t card = places_[i];
        watchers_[card].read(sample.gpus[i], sample, moment_.seconds(), cards_[card], moment_.gpus[card],
                             moment_.traces[card]);
        works = works || (cards_[card].counts && moment_.gpus[card][Signal::busy].value_or(0) >= threshold::wants_gpu);
        if (has_job_) {
            frameworks_ |= cards_[card].frameworks;
        } else {
            read_processes(sample.gpus[i], card, sample);
        }
    }
    if (has_job_) {
        read_job(sample);
    }
    const bool near_the_end = to_seconds(end_ - sample.time) <= threshold::longest_shutdown_seconds;
    moment_.turns = works ? !worked_at_ || to_seconds(moment_.from - *worked_at_) >= threshold::lasting_seconds
                          : near_the_end && worked_at_ == moment_.from;
    worked_at_ = works ? sample.time : worked_at_;
    return &moment_;
}

} // namespace gpuscope::evidence
