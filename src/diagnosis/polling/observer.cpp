#include "diagnosis/polling/observer.hpp"

#include <algorithm>
#include <numeric>

#include "diagnosis/thresholds.hpp"

namespace gpuscope::evidence {
namespace {

/// Threads are sampled now and then. An older share says nothing of the present.
constexpr Duration sample_life = 35s;

/// Whether its readings would show the job on it.
bool would_show_job(const GpuSample& gpu) {
    const bool lists_processes = gpu.processes_unknown == Reason::none && !(gpu.mig && gpu.slices.empty());
    return gpu.status == GpuStatus::asleep ||
           (gpu.status == GpuStatus::ok && (lists_processes || gpu.readings["utilization_percent"] == 0.0));
}

Reading allowed_cores(const JobReadings& job) {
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
ThreadUse use_of(ThreadUse use, double cores, double seconds, double busy, Reading in_driver = {}) {
    use.cpu_seconds = cores * seconds;
    if (use.on_gpu && busy >= threshold::full && cores >= threshold::quiet_cpu) {
        use.beside_seconds = seconds;
        use.beside_cpu_seconds = std::min(cores, 1.0) * seconds;
        use.sampled_seconds = in_driver.known() ? seconds : 0;
        use.in_driver_seconds = in_driver.value_or(0) * seconds;
    }
    return use;
}

ProcessKey without_start(ProcessKey key) {
    return {.pid = key.pid, .host = key.host};
}

std::map<int, std::size_t> groups_by_rank(const Sample& sample) {
    std::map<int, std::size_t> groups;
    for (std::size_t group = 0; group < sample.job.groups.size(); ++group) {
        for (const std::size_t gpu : sample.job.groups[group].gpus) {
            for (const int rank : sample.gpus[gpu].device.ranks) {
                groups.emplace(rank, group);
            }
        }
    }
    return groups;
}

/// In cores.
struct ThreadSums {
    double hottest_helper = 0;
    double sampled = 0;
    double in_driver = 0;
    double helpers = 0;

    void add(const ThreadSums& other) {
        *this = {std::max(hottest_helper, other.hottest_helper), sampled + other.sampled, in_driver + other.in_driver,
                 helpers + other.helpers};
    }
};

} // namespace

Observer::Observer(const RecordingInfo& info, bool from_the_start, Serving serving)
    : subject_(info.subject), has_job_(info.has_job()), from_the_start_(from_the_start), serving_(std::move(serving)),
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
    moment_.threads_from = std::min(thread_times_.advance(time), moment_.to - 1us);
    const double seconds = to_seconds(moment_.to - moment_.threads_from);
    const double busy = std::exchange(busy_seconds_, 0) / std::max(std::exchange(seconds_, 0), 1e-9);
    const auto is_listed = [&](const JobProcess& process) {
        return std::ranges::binary_search(on_gpus_, without_start(process.identity->key));
    };
    // Where the driver's PIDs mean nothing here, a context tells. Failing that, any that has loaded it may be the one.
    const bool known_by_context =
        std::ranges::any_of(sample.job.processes, [](const JobProcess& each) { return each.identity->has_context; });
    const bool known_by_pid = std::ranges::any_of(sample.job.processes, is_listed);
    std::uint64_t first_on_gpu = UINT64_MAX;
    for (const JobProcess& process : sample.job.processes) {
        first_on_gpu = std::min(first_on_gpu, is_listed(process) ? process.identity->key.start_ticks : UINT64_MAX);
    }
    const bool present =
        std::ranges::any_of(moment_.gpus, [](const Signals& gpu) { return gpu[Signal::occupied] == 1.0; });
    const std::map<int, std::size_t> groups = groups_by_rank(sample);
    std::vector<ThreadSums> sums(threads_.size());
    for (const JobProcess& process : sample.job.processes) {
        const Frameworks loaded = process.identity->frameworks;
        frameworks_ |= loaded;
        frameworks_ |= told_by_name(process.identity->name);
        const bool may_be_on_gpu =
            known_by_context ? process.identity->has_context : loaded.has_runtime() || !frameworks_.has_runtime();
        const bool on_gpu = known_by_pid ? is_listed(process) : present && may_be_on_gpu;
        const double cores = process.readings["cpu_percent"].value_or(0) * percent;
        // A launcher is older than the process on the GPU, and a worker is younger.
        const bool is_helper = !on_gpu && process.identity->key.start_ticks >= first_on_gpu;
        ThreadSums own{.hottest_helper = on_gpu ? 0 : cores, .helpers = is_helper ? 1.0 : 0};
        if (process.threads.empty() && cores >= threshold::quiet_cpu) {
            moment_.threads.push_back(
                use_of({process.identity, 0, process.identity->name, on_gpu}, cores, seconds, busy));
        }
        for (const BusyThread& thread : process.threads) {
            frameworks_ |= told_by_name(thread.name);
            const double used = thread.readings["cpu_percent"].value_or(0) * percent;
            const Reading share = thread.readings["driver_percent"].scaled(percent);
            moment_.threads.push_back(
                use_of({process.identity, thread.tid, thread.name, on_gpu}, used, seconds, busy, share));
            own.sampled += on_gpu && share.known() ? used : 0;
            own.in_driver += on_gpu ? used * share.value_or(0) : 0;
        }
        sums.back().add(own);
        if (const auto group = groups.find(process.identity->rank.value_or(-1)); group != groups.end()) {
            sums[group->second].add(own);
        }
    }
    for (std::size_t i = 0; i < sums.size(); ++i) {
        threads_[i].hottest_helper = sums[i].hottest_helper;
        threads_[i].helpers = sums[i].helpers;
        if (sums[i].sampled > 0) {
            threads_[i].in_driver = sums[i].in_driver / sums[i].sampled;
            threads_[i].sampled_at = time;
        }
    }
}

void Observer::read_host_side(const Sample& sample, const TaskGroup& group, Threads& threads, bool is_whole) {
    std::map<ProcessKey, double> drivers; // the cores of the processes that are on any of its GPUs
    double gpus = 0;
    for (const std::size_t i : group.gpus) {
        gpus += cards_[places_[i]].counts ? 1 : 0;
        for (const Process& process : sample.gpus[i].processes) {
            if (process.owner == Owner::job) {
                drivers.emplace(without_start(process.key()), process.readings["cpu_percent"].value_or(0) * percent);
            }
        }
    }
    if (sample.time - threads.sampled_at > sample_life) {
        threads.in_driver = {};
    }
    const JobReadings& job = group.job;
    const Reading cores = job["cpu_percent"].scaled(percent);
    const double on_gpus = std::accumulate(drivers.begin(), drivers.end(), 0.0,
                                           [](double all, const auto& each) { return all + each.second; });
    threads.on_gpu_cpu_seconds += on_gpus * moment_.seconds();
    threads.seconds += moment_.seconds();
    if (sample.job.read_at != totals_read_at_) {
        const double mean = std::exchange(threads.on_gpu_cpu_seconds, 0) / std::exchange(threads.seconds, 0);
        threads.off_gpu_cores = cores.known() ? Reading(std::max(cores.value() - mean, 0.0)) : cores;
    }
    const Reading rest = threads.off_gpu_cores.scaled(1 / std::max(gpus, 1.0));
    const Reading cpu_pressure =
        job["cpu_pressure_percent"].known() ? job["cpu_pressure_percent"] : group.host["cpu_pressure_percent"];
    Reading disk = job["disk_read_bytes_per_second"];
    add_known(disk, job["disk_write_bytes_per_second"]);
    const Reading pressure =
        job["io_pressure_percent"].known() ? job["io_pressure_percent"] : group.host["io_pressure_percent"];
    const auto set = [&](Signals& signals) {
        if (signals[Signal::driver_cpu].known()) {
            signals[Signal::helper_cpu] = rest;
        } else {
            signals[Signal::driver_cpu] = rest;
            signals[Signal::helper_cpu] = rest.scaled(0);
        }
        signals[Signal::in_driver] = threads.in_driver;
        signals[Signal::hottest_helper] = threads.hottest_helper;
        signals[Signal::blocked] = job["blocked_threads"];
        signals[Signal::disk] = disk;
        signals[Signal::io_pressure] = pressure.scaled(percent);
        signals[Signal::job_cpu] = rest.known() ? Reading(threads.off_gpu_cores.value() + on_gpus) : cores;
        signals[Signal::threads] = job["thread_count"];
        signals[Signal::helpers] = threads.helpers;
        signals[Signal::queued] = job["cpu_wait_percent"].scaled(percent);
        signals[Signal::allowance] = allowed_cores(job);
        signals[Signal::throttled] = job["throttled_percent"].scaled(percent);
        signals[Signal::cpu_pressure] = cpu_pressure.scaled(percent);
        signals[Signal::requests] = serving_.idle_share(moment_.from, moment_.to, quiet_seconds_);
        signals[Signal::prompt] = at_prompt_ ? 1 : 0;
    };
    if (!is_whole) {
        std::ranges::for_each(group.gpus, [&](std::size_t i) { set(moment_.gpus[places_[i]]); });
        return;
    }
    for (std::size_t card = 0; card < cards_.size(); ++card) {
        if (sample.job.groups.empty() || !cards_[card].counts) { // Those that count have their groups.
            set(moment_.gpus[card]);
        }
    }
    set(moment_.without_gpu);
}

// A notebook's kernel counts as being at its prompt all the time, so there only a long pause is taken for one.
bool Observer::waits_for_a_person(const JobReadings& job, double busy) {
    const bool is_quiet = busy < threshold::active && job["cpu_percent"].value_or(0) * percent < threshold::quiet_cpu;
    quiet_seconds_ = is_quiet ? quiet_seconds_ + moment_.seconds() : 0;
    left_prompt_ = left_prompt_ || job["prompt_percent"] == 0.0;
    return is_quiet && job["prompt_percent"].value_or(0) > 0 &&
           (left_prompt_ || quiet_seconds_ >= threshold::least_seconds);
}

void Observer::read_job(const Sample& sample) {
    on_gpus_.clear();
    double busiest = 0;
    for (std::size_t i = 0; i < sample.gpus.size(); ++i) {
        Signals& signals = moment_.gpus[places_[i]];
        busiest = std::max(busiest, cards_[places_[i]].counts ? signals[Signal::busy].value_or(0) : 0);
        for (const Process& process : sample.gpus[i].processes) {
            if (process.owner == Owner::job) {
                add_known(signals[Signal::driver_cpu], process.readings["cpu_percent"].scaled(percent));
                on_gpus_.push_back(without_start(process.key()));
            }
        }
    }
    std::ranges::sort(on_gpus_);
    busy_seconds_ += busiest * moment_.seconds();
    seconds_ += moment_.seconds();
    at_prompt_ = waits_for_a_person(sample.job.readings, busiest);
    threads_.resize(sample.job.groups.size() + 1);
    if (thread_times_.is_new(sample.job.processes_read_at)) {
        read_job_threads(sample);
    }
    for (std::size_t i = 0; i < sample.job.groups.size(); ++i) {
        read_host_side(sample, sample.job.groups[i], threads_[i], false);
    }
    whole_.job = sample.job.readings;
    whole_.host = sample.host;
    whole_.gpus.resize(sample.gpus.size());
    std::iota(whole_.gpus.begin(), whole_.gpus.end(), 0);
    read_host_side(sample, whole_, threads_.back(), true);
    totals_read_at_ = sample.job.read_at;
    // The job is known to use no GPU only while every GPU that it may have can be read.
    const bool any_given = std::ranges::any_of(sample.gpus, &GpuSample::given_to_job);
    if (!sample.gpus.empty() && std::ranges::all_of(sample.gpus, [&](const GpuSample& gpu) {
            return (any_given && !gpu.given_to_job) || would_show_job(gpu);
        })) {
        for (const Signal none : {Signal::busy, Signal::strangers, Signal::occupied}) {
            moment_.without_gpu[none] = 0.0;
        }
    }
}

/// Without a job, the program on a GPU is its processes and their children.
void Observer::read_processes(const GpuSample& gpu, std::size_t card) {
    Signals& signals = moment_.gpus[card];
    for (const Process& process : gpu.processes) {
        const Reading cores = process.readings["cpu_percent"].scaled(percent);
        if (!process.identity || !cores.known() || !watchers_[card].is_ours(process)) {
            continue;
        }
        add_known(signals[Signal::driver_cpu], cores);
        add_known(signals[Signal::helper_cpu], process.readings["children_cpu_percent"].scaled(percent));
        add_known(signals[Signal::blocked], process.readings["blocked_processes"]);
        if (cores.value() >= threshold::quiet_cpu && acting_.insert(process.identity->key).second) {
            moment_.threads.push_back(use_of({process.identity, 0, process.identity->name, true}, cores.value(),
                                             moment_.seconds(), signals[Signal::busy].value_or(0)));
        }
    }
    signals[Signal::hottest_helper] = signals[Signal::helper_cpu];
    signals[Signal::job_cpu] = signals[Signal::driver_cpu];
    add_known(signals[Signal::job_cpu], signals[Signal::helper_cpu]);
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
    moment_.threads_from = moment_.from = times_.advance(sample.time);
    moment_.to = sample.time;
    moment_.threads.clear();
    acting_.clear();
    moment_.without_gpu = {};

    moment_.gpus.assign(cards_.size(), {});
    moment_.counts.assign(cards_.size(), {});
    bool works = false;
    for (std::size_t i = 0; i < sample.gpus.size(); ++i) {
        const std::size_t card = places_[i];
        watchers_[card].read(sample.gpus[i], sample, moment_.seconds(), cards_[card], moment_.gpus[card],
                             moment_.counts[card]);
        works = works || (cards_[card].counts && moment_.gpus[card][Signal::busy].value_or(0) >= threshold::in_use);
        if (has_job_) {
            frameworks_ |= cards_[card].frameworks;
        } else {
            read_processes(sample.gpus[i], card);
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
