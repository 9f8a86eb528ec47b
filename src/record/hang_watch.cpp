#include "record/hang_watch.hpp"

#include <algorithm>

#include "platform/clock.hpp"
#include "platform/wire.hpp"
#include "record/files.hpp"

namespace gpuscope::record {
namespace {

/// No job counts as stalled sooner after it last worked.
constexpr Duration first_check_delay = 10s;
constexpr Duration shortest_check_period = 2s;
/// A check that finds nothing is paid for by a pause of so many times its cost, up to the longest period.
constexpr int check_price = 200;
constexpr Duration longest_check_period = 1min;
/// A young job is checked this often in its life so far, whatever that costs.
constexpr int checks_per_age = 10;

/// A kernel that waits in a collective reads 100% too, but it moves no memory.
bool is_surely_at_work(const Sample& sample) {
    constexpr double least_memory_percent = 2;
    constexpr double most_spin_percent = 96;
    constexpr double least_cpu_percent = 25;
    const auto works = [](const GpuSample& gpu) {
        const double busy = gpu.readings["utilization_percent"].value_or(0);
        return std::ranges::any_of(gpu.processes, &Process::in_job) &&
               std::ranges::all_of(gpu.processes, &Process::in_job) &&
               (gpu.readings["memory_utilization_percent"].value_or(0) >= least_memory_percent ||
                (busy > 0 && busy <= most_spin_percent));
    };
    return std::ranges::any_of(sample.gpus, works) &&
           sample.job.readings["cpu_percent"].value_or(0) >= least_cpu_percent;
}

} // namespace

HangWatch::HangWatch(const Plan& plan, Say say)
    : say_(std::move(say)), start_(plan.start.instant), due_(start_ + first_check_delay) {
    if (const Assignment own = own_assignment(); own.is_one_of_several()) {
        question_.folder = output_folder(plan);
        question_.rank = own.rank;
    }
}

void HangWatch::take(const Sample& sample, const std::string& path) {
    if (!question_.is_known && is_surely_at_work(sample)) {
        due_ = std::max(due_, sample.time + first_check_delay);
    }
    if (helper_ || sample.time < due_) {
        return;
    }
    collect_helpers();
    due_ = sample.time + longest_check_period; // if this one fails
    question_.path = path;
    if (auto helper = Helper::start(hang_check_role); helper && helper->channel().send(encode(question_))) {
        helper_ = std::move(*helper);
    }
}

void HangWatch::watch(PollSet& poll) const {
    poll.watch(helper_ ? helper_->channel().fd() : -1);
}

void HangWatch::advance(const PollSet& poll) {
    if (!helper_ || !poll.ready(helper_->channel().fd())) {
        return;
    }
    const auto answer = decode<HangAnswer>(helper_->channel().receive().value_or(""));
    helper_.reset();
    if (!answer) {
        return;
    }
    const Duration longest = std::clamp((now() - start_) / checks_per_age, first_check_delay, longest_check_period);
    const bool is_close = !answer->moves && !question_.is_known && answer->next_in < first_check_delay;
    const Duration price = is_close ? answer->cpu_time : std::min(answer->cpu_time * check_price, longest);
    due_ = now() + std::max({answer->next_in, shortest_check_period, price});
    if (answer->is_stalled && !std::exchange(question_.is_known, true)) {
        has_told_ = !answer->text.empty();
        if (has_told_) {
            say_({News::Kind::warning, answer->text});
        }
    }
    // A job that is being ended moves too, but only for a moment.
    if (std::exchange(has_moved_, answer->moves) && answer->moves && std::exchange(question_.is_known, false) &&
        std::exchange(has_told_, false)) {
        say_({News::Kind::warning, "The job is making progress again."});
    }
}

} // namespace gpuscope::record
