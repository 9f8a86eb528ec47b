#include "glance/stall_watch.hpp"

#include <algorithm>

#include "diagnosis/polling/spin.hpp"
#include "host/prompt.hpp"
#include "platform/wire.hpp"

namespace gpuscope::glance {
namespace {

/// No job is stalled sooner after it last worked. One that stood still when we started may have done so for hours.
constexpr Duration least_stillness = 10s;
constexpr Duration start_time = 2s;
/// Nor is a job looked at before it has stood still for twice as long as it has come out of, up to this.
constexpr Duration most_stillness = 5min;
/// The pause between two looks at a job doubles, up to a limit.
constexpr Duration first_pause = 10s;
constexpr Duration longest_pause = 10min;
constexpr Duration longest_stalled_pause = 1min;
/// And it is at least so many times the CPU time that the look took.
constexpr int look_price = 50;
/// The helper may hang with the job, as on a file system that does not answer.
constexpr Duration longest_look = 2min;

enum class Activity : std::uint8_t { unknown, idle, spins, works };

Activity activity_of(const GpuSample& gpu, const Process& process) {
    constexpr double most_idle_percent = 1;
    const Reading busy = gpu.readings["utilization_percent"];
    if (gpu.status != GpuStatus::ok || !busy.known()) {
        return Activity::unknown;
    }
    const double power = gpu.readings["power_watts"].value_or(0);
    if (busy.value() * evidence::percent >= evidence::stall_busy &&
        gpu.readings["memory_utilization_percent"].value_or(0) <= most_idle_percent &&
        power <= evidence::stall_power * gpu.readings["power_limit_watts"].value_or(power / evidence::stall_power)) {
        return Activity::spins;
    }
    const bool others_work = gpu.processes.size() > 1 && process.readings["utilization_percent"].value_or(1) == 0;
    const double video = gpu.readings["encoder_percent"].value_or(0) + gpu.readings["decoder_percent"].value_or(0);
    return busy.value() + video <= most_idle_percent || others_work ? Activity::idle : Activity::works;
}

} // namespace

StallWatch::~StallWatch() {
    if (helper_) {
        helper_->dismiss();
    }
}

void StallWatch::note(const Sample& sample) {
    std::map<ProcessKey, Holder> present;
    std::set<ProcessKey> moving;
    for (const GpuSample& gpu : sample.gpus) {
        for (const Process& process : gpu.processes) {
            if (!process.identity || (process.graphics && !process.compute)) {
                continue;
            }
            present.insert(holders_.extract(process.key()));
            Holder& holder = present[process.key()];
            const Activity activity = activity_of(gpu, process);
            holder.gpus.insert(gpu.device.index);
            holder.suspicion = is_session(*process.identity)                           ? Suspicion::notebook
                               : activity == Activity::spins || process.identity->rank ? Suspicion::rank
                                                                                       : Suspicion::other;
            if (activity == Activity::works || activity == Activity::unknown) {
                moving.insert(process.key());
                holder.is_known = activity == Activity::works;
            }
        }
    }
    holders_ = std::move(present);
    for (auto& [key, holder] : holders_) {
        if (moving.contains(key)) {
            holder.longest_rest = std::max(holder.longest_rest.value_or(0s),
                                           holder.longest_rest ? time_ - holder.still_since.value_or(time_) : 0s);
            holder.still_since.reset();
            holder.stall = nullptr;
            holder.pause = {};
        } else if (!holder.still_since) {
            const bool is_at_start = !holder.longest_rest && time_ - started_at_.value_or(time_) < start_time;
            holder.still_since = time_;
            holder.due =
                time_ +
                (is_at_start ? 0s : std::clamp(2 * holder.longest_rest.value_or(0s), least_stillness, most_stillness));
        }
    }
}

void StallWatch::take(const Sample& sample) {
    time_ = sample.time;
    note(sample);
    if (!started_at_ && !sample.gpus.empty() && std::ranges::none_of(sample.gpus, is_opening)) {
        started_at_ = time_;
    }
    if (helper_ && time_ - asked_at_ > longest_look) {
        take_answer({});
    }
    const auto is_due = [&](const Holder& holder) { return holder.still_since && holder.due <= time_; };
    const auto next = std::ranges::min_element(holders_, {}, [&](const auto& each) {
        const Holder& holder = each.second;
        return std::tuple(!is_due(holder), holder.pause > 0s, holder.suspicion, holder.due);
    });
    if (helper_ || next == holders_.end() || !is_due(next->second)) {
        return;
    }
    asked_about_ = next->first;
    asked_at_ = time_;
    question_.pid = asked_about_.pid;
    if (auto started = Helper::start(stall_role)) {
        std::ignore = started->channel().send(encode(question_)); // If it has died, the end of its channel says so.
        helper_ = std::move(*started);
    } else {
        take_answer({});
    }
}

void StallWatch::take_answer(const StallAnswer& answer) {
    if (helper_) {
        helper_->dismiss();
        helper_.reset();
    }
    std::shared_ptr<SeenStall> stall;
    if (answer.stalled_since) {
        stall = std::make_shared<SeenStall>(
            SeenStall{.from = *answer.stalled_since,
                      .is_sure = answer.is_sure,
                      .began_earlier = answer.began_earlier,
                      .hang = answer.hang ? std::make_shared<const Hang>(*answer.hang) : nullptr});
    }
    for (auto& [key, holder] : holders_) {
        // What has worked since the look began is not stalled, whatever the look has found.
        if ((key != asked_about_ && std::ranges::count(answer.processes, key) == 0) ||
            holder.still_since.value_or(never) > asked_at_) {
            continue;
        }
        if (stall && stall->began_earlier && holder.stall) { // An earlier look saw more of it.
            stall->from = std::min(stall->from, holder.stall->from);
        }
        const bool is_news = (stall != nullptr) != (holder.stall != nullptr);
        holder.pause =
            std::clamp(is_news ? 0s : 2 * holder.pause, first_pause, stall ? longest_stalled_pause : longest_pause);
        holder.due = time_ + std::max(std::min(holder.pause, answer.stall_in.value_or(holder.pause)),
                                      answer.cpu_time * (answer.stall_in ? 1 : look_price));
        holder.is_known = answer.is_known;
        holder.stall = stall;
    }
}

void StallWatch::watch(PollSet& poll) const {
    if (helper_) {
        poll.watch(helper_->channel().fd());
    }
}

bool StallWatch::advance(const PollSet& poll) {
    if (!helper_ || !poll.ready(helper_->channel().fd())) {
        return false;
    }
    take_answer(decode<StallAnswer>(helper_->channel().receive().value_or("")).value_or(StallAnswer()));
    return true;
}

std::vector<SeenStall> StallWatch::stalls() const {
    std::vector<const SeenStall*> jobs;
    std::vector<SeenStall> found;
    for (const auto& [key, holder] : holders_) {
        if (holder.stall) {
            const auto at = static_cast<std::size_t>(std::ranges::find(jobs, holder.stall.get()) - jobs.begin());
            if (at == jobs.size()) {
                jobs.push_back(holder.stall.get());
                found.push_back(*holder.stall);
            }
            found[at].gpus.insert(holder.gpus.begin(), holder.gpus.end());
        }
    }
    return found;
}

Reading StallWatch::stalled_seconds(const GpuSample& gpu) const {
    bool knows_all = gpu.status == GpuStatus::ok && gpu.processes_unknown == Reason::none;
    Instant since = never;
    for (const Process& process : gpu.processes) {
        if (const auto found = holders_.find(process.key()); found != holders_.end()) {
            knows_all = knows_all && found->second.is_known;
            since = found->second.stall ? std::min(since, found->second.stall->from) : since;
        } else {
            knows_all = knows_all && (!process.compute || activity_of(gpu, process) == Activity::works);
        }
    }
    return since < time_ ? Reading(to_seconds(time_ - since)) : knows_all ? Reading(0.0) : Reading();
}

} // namespace gpuscope::glance
