#include "diagnosis/polling/step_evidence.hpp"

#include <algorithm>
#include <utility>

#include "diagnosis/thresholds.hpp"

namespace gpuscope {

using evidence::Evidence;

StepEvidence::StepEvidence(Instant from, Instant to, std::size_t& room)
    : inner_from_(from + from_seconds(threshold::longest_startup_seconds)),
      inner_to_(to - from_seconds(threshold::longest_shutdown_seconds)), room_(&room) {}

void StepEvidence::add(const evidence::Moment& moment, double weight, bool has_end,
                       const evidence::Observer& observer) {
    // A long start-up ends at one of the first times that the GPU begins to work.
    constexpr int most_inner_turns = 16;
    if (const bool inner = is_inner(moment.from, moment.to);
        moment.turns && (!inner || inner_turns_ < most_inner_turns)) {
        close(observer);
        inner_turns_ += inner ? 1 : 0;
        has_turned_ = true;
    }
    // A reading that lies less in the step than this tells of its neighbours.
    constexpr double own_reading = 0.8;
    if (weight >= own_reading) {
        gatherer_.add(moment, weight);
    } else if (has_end) {
        gatherer_.add_counts(moment, weight);
    }
    if (gatherer_.is_full()) {
        close(observer);
    }
}

void StepEvidence::close(const evidence::Observer& observer) {
    if (gatherer_.is_empty()) {
        return;
    }
    const Evidence& second = gatherer_.finish(observer);
    const bool has_no_time = second.from > second.to;
    const bool has_turned = !has_no_time && std::exchange(has_turned_, false);
    if (!parts_.empty() && (has_no_time || *room_ == 0 || (!has_turned && is_inner(parts_.back().from, second.to)))) {
        parts_.back().add(second);
    } else {
        *room_ -= std::min(*room_, std::max<std::size_t>(second.gpus.size(), 1));
        parts_.push_back(second);
    }
    gatherer_.clear();
}

Evidence StepEvidence::finish(const RunParts& run, const evidence::Observer& observer) {
    close(observer);
    if (run.work.empty()) {
        return sum_of(parts_);
    }
    const auto first_after = [&](Instant time) {
        return std::ranges::find_if(parts_, [&](const Evidence& part) {
            return part.from <= part.to && part.from + ((part.to - part.from) / 2) > time;
        });
    };
    const auto begin = run.startup.empty() ? parts_.begin() : first_after(run.work.front().from);
    const auto end = run.shutdown.empty() ? parts_.end() : first_after(run.work.back().to);
    const RunParts own{{parts_.begin(), begin}, {begin, end}, {end, parts_.end()}};
    const double work_seconds = sum_of(own.work).lead.seconds;
    Evidence all = sum_of(parts_);
    const double run_work_seconds = to_seconds(run.work.back().to - run.work.front().from);
    const bool is_of_the_work =
        work_seconds >= threshold::lasting_seconds && 2 * work_seconds >= std::min(all.lead.seconds, run_work_seconds);
    return is_of_the_work ? own.whole() : all;
}

} // namespace gpuscope
