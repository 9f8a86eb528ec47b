#include "diagnosis/hangs/finder.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "diagnosis/hangs/patience.hpp"
#include "diagnosis/hangs/scene.hpp"
#include "diagnosis/polling/spin.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::hangs {
namespace {

using evidence::Signal;

/// For each GPU. Logs, heartbeats and a monitor that reads /proc move less.
constexpr double least_traffic = 256 * 1024;
/// Of a core. The readings of a job and of its processes are of slightly different times, so less may be their gap.
constexpr double least_unlisted_cpu = 0.5;
constexpr std::size_t most_busy_spans = 64;
/// No pause is a stall sooner, unless it began before the recording.
constexpr Duration shortest_stall = 8s;

unsigned signs_of_gpu(const evidence::Signals& gpu) {
    const auto level = [&](Signal signal) { return gpu[signal].value_or(0); };
    const bool is_busy =
        std::max({level(Signal::busy), level(Signal::encoder), level(Signal::decoder)}) >= threshold::active;
    // Under MIG the driver does not say, so it may be working.
    const bool may_work = !gpu[Signal::busy].known() && level(Signal::occupied) > 0;
    return (level(Signal::occupied) > 0 ? occupies : 0U) | (evidence::spins(gpu)  ? gpu_spins
                                                            : is_busy || may_work ? gpu_works
                                                                                  : 0U);
}

/// The job never came out of it. Processes that are being ended still print, raise errors and exit.
bool is_final(const Pause& pause, const Setting& setting) {
    constexpr Duration longest_ending = 2min; // NCCL waits a minute before it aborts.
    const Duration winding_up = setting.info.exit_code.value_or(0) != 0 ? 5s : 3s;
    return pause.lasts ||
           (setting.ends_with_job && pause.work_after <= winding_up && setting.info.end - pause.to <= longest_ending);
}

/// These spin while a collective waits.
bool only_communicates(std::string_view thread) {
    const std::string name = lower_case(thread);
    return contains(name, "gloo") || contains(name, "nccl") || contains(name, "rccl") || name.starts_with("cuda");
}

} // namespace

Finder::Finder(Instant from, Instant to) : from_(from), to_(to), signs_(from, to) {}

void Finder::add_processes(const Sample& sample, const evidence::Moment& moment) {
    double unlisted = sample.job.readings["cpu_percent"].value_or(0) * evidence::percent;
    unsigned signs = 0;
    for (const JobProcess& process : sample.job.processes) {
        const ProcessKey key{.pid = process.identity->key.pid, .host = process.identity->key.host};
        const double cores = process.readings["cpu_percent"].value_or(0) * evidence::percent;
        unlisted -= cores;
        census_.listed_at[key] = moment.to;
        if (cores >= threshold::quiet_cpu) {
            auto& spans = census_.busy[key];
            if (spans.empty() || spans.back().second < moment.threads_from) {
                spans.emplace_back(moment.threads_from, moment.to);
            }
            spans.back().second = moment.to;
            if (spans.size() > most_busy_spans) { // The oldest pauses matter least.
                spans[1].first = spans[0].first;
                spans.erase(spans.begin());
            }
        }
        for (const BusyThread& thread : process.threads) {
            const bool works = thread.readings["cpu_percent"].value_or(0) * evidence::percent >= threshold::quiet_cpu;
            signs |= works && thread.tid != key.pid && !only_communicates(thread.name) ? library_busy : 0U;
        }
    }
    signs_.add(signs | (unlisted >= least_unlisted_cpu ? child_busy : 0U), moment.threads_from, moment.to);
}

void Finder::add(const Sample& sample, const evidence::Moment& moment, std::span<const evidence::Card> cards) {
    const JobReadings& job = sample.job.readings;
    if (!job["cpu_percent"].known()) {
        return;
    }
    knows_host_ = true;
    unsigned signs = 0;
    double gpus = 0;
    for (std::size_t card = 0; card < moment.gpus.size(); ++card) {
        signs |= cards[card].counts ? signs_of_gpu(moment.gpus[card]) : 0U;
        gpus += cards[card].counts ? 1 : 0;
    }
    const double traffic =
        std::max(job["read_bytes_per_second"].value_or(0) + job["write_bytes_per_second"].value_or(0),
                 job["disk_read_bytes_per_second"].value_or(0)); // That has mapped files too.
    // Each rank has threads that wake now and then.
    const double quiet = threshold::quiet_cpu * std::max(1.0, gpus / 4);
    signs |= traffic >= least_traffic * std::max(gpus, 1.0) ? advances : 0U;
    signs |= job["cpu_percent"].value() * evidence::percent >= quiet ? cpu_busy : 0U;
    signs |= moment.without_gpu[Signal::requests].value_or(0) > 0 ? serves : 0U;
    signs |= moment.without_gpu[Signal::prompt].value_or(0) > 0 ? 0U : observed;
    signs_.add(signs, moment.from, moment.to);
    if (std::exchange(processes_read_at_, sample.job.processes_read_at) != sample.job.processes_read_at) {
        add_processes(sample, moment);
    }
}

// The table also has the processes of which only a wait or the end is known.
Result<void> Finder::find_sampled(Recording& recording, const StackTable& table) {
    std::vector<bool> is_sampled(table.threads.size());
    return recording.read_stacks(from_, to_, {[&](const StackSample& sample) {
                                     if (!is_sampled[sample.thread]) {
                                         is_sampled[sample.thread] = true;
                                         census_.sampled.insert(lines::process_of(table.threads[sample.thread]));
                                     }
                                 }});
}

Result<std::vector<Stall>> Finder::examine(const Pause& pause, const Setting& setting, Stretches history) {
    auto hang = stacks_ ? read_scene(*stacks_, pause) : std::optional<Hang>();
    RETURN_IF_FAILED(hang);
    Stall stall{.team = setting.counted(), .from = pause.from, .to = pause.to, .went_on = !is_final(pause, setting)};
    stall.hang = *hang ? std::make_shared<const Hang>(std::move(**hang)) : nullptr;
    find_spinning_gpus(history, stall);
    const Duration patience = judge_stall(pause, setting, stall);
    if (pause.lasts) {
        stillness_ = {stall.to - stall.from, patience};
    }
    return stall.to - stall.from >= patience ? std::vector{stall} : std::vector<Stall>();
}

/// One rank computes and computes, while the others stay in a collective.
Result<std::vector<Stall>> Finder::find_endless_work(const Setting& setting, Stretches history) {
    const std::vector<Pause> pauses =
        stacks_ && stacks_->threads.has_ranks() ? signs_.pauses(true) : std::vector<Pause>();
    if (!stacks_ || pauses.empty() || !is_final(pauses.back(), setting)) {
        return {};
    }
    Pause pause = pauses.back();
    Instant first_stopped = pause.to;
    for (std::uint32_t thread = 0; thread < stacks_->moved_at.size(); ++thread) {
        const bool lives =
            census_.listed_at[lines::process_of(stacks_->table->threads[thread])] >= pause.to - longest_job_period;
        first_stopped = lives && stacks_->threads.leads(thread) ? std::min(first_stopped, stacks_->moved_at[thread])
                                                                : first_stopped;
    }
    pause.from = std::max(pause.from, first_stopped);
    if (pause.lasts && pause.length() >= shortest_stall) {
        stillness_ = {pause.length(), long_patience};
    }
    if (pause.length() < long_patience) {
        return {};
    }
    return examine(pause, setting, history).map([](std::vector<Stall> stalls) {
        std::erase_if(stalls, [](const Stall& stall) {
            return !stall.hang || stall.hang->groups.size() < 2 || !stall.hang->groups[1].first.waits_for_ranks();
        });
        return stalls;
    });
}

Result<std::vector<Stall>> Finder::finish(Recording& recording, lines::GpuProcesses on_gpus, const Setting& setting,
                                          Stretches history) {
    if (!setting.info.has_job() || !knows_host_) { // as in a log, or a job that is read from Prometheus
        return find_stalls(setting, history, from_);
    }
    for (const Steps::Occurrence& step : recording.steps().occurrences) {
        signs_.add(advances | own_work, step.start, step.start);
        if (step.end < setting.info.end - 1s) { // The recorder ends those that are still open.
            signs_.add(advances | own_work, step.end, step.end);
        }
    }
    census_.on_gpus = std::move(on_gpus);
    const auto table = recording.stack_table();
    RETURN_IF_FAILED(table);
    if (*table) {
        RETURN_IF_FAILED(find_sampled(recording, **table));
        RETURN_IF_FAILED(read_movements(stacks_.emplace(recording, *table, census_), from_, to_, signs_));
    }
    const std::vector<Pause> pauses = signs_.pauses();
    if (!pauses.empty() && pauses.back().lasts) {
        stillness_.length = pauses.back().length();
    }
    const auto weight = [&](const Pause& pause) {
        const bool is_last = is_final(pause, setting);
        const bool counts =
            is_last ? pause.length() >= shortest_stall || pause.is_from_the_start : pause.length() >= very_long_pause;
        return counts ? std::pair(is_last, pause.length()) : std::pair(false, Duration());
    };
    const auto worst = std::ranges::max_element(pauses, {}, weight);
    if (worst == pauses.end() || weight(*worst).second == 0s) {
        return find_endless_work(setting, history);
    }
    return examine(*worst, setting, history);
}

} // namespace gpuscope::hangs
