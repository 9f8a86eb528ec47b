#include "diagnosis/window_diagnosis.hpp"

#include <algorithm>

#include "diagnosis/conclude.hpp"
#include "diagnosis/polling/digest.hpp"
#include "model/timeline.hpp"

namespace gpuscope {
namespace {

constexpr Duration ageing_period = 20s;

void add_seen_stall(const SeenStall& seen, const Setting& setting, Instant to, RunEvidence& run) {
    Stall stall{.from = seen.from, .to = to, .began_earlier = seen.began_earlier, .hang = seen.hang};
    std::ranges::copy_if(setting.counted(), std::back_inserter(stall.team),
                         [&](std::size_t card) { return seen.gpus.contains(setting.cards[card].device.index); });
    if (stall.team.empty() || stall.from >= to) {
        return;
    }
    find_spinning_gpus(run.history, stall);
    stall.is_sure = seen.is_sure;
    std::erase_if(run.stalls, [&](const Stall& other) {
        return !other.hang && std::ranges::find_first_of(other.team, stall.team) != other.team.end();
    });
    run.stalls.push_back(std::move(stall));
    run.whole.stalls = run.stalls_in(std::array{std::pair(run.whole.polled.from, run.whole.polled.to)});
}

} // namespace

struct WindowDiagnosis::Parts {
    explicit Parts(const RecordingInfo& facts) : info(facts), observer(facts, false) {}

    RecordingInfo info; ///< of the live monitor
    const Recording* recording = nullptr;
    evidence::Observer observer;
    evidence::Digest digest{0s};
    std::vector<Event> events;
    std::vector<SeenStall> stalls;
    Instant aged_at;
};

WindowDiagnosis::WindowDiagnosis(Duration interval)
    : parts_(std::make_unique<Parts>(RecordingInfo{.interval = interval})) {}

WindowDiagnosis::WindowDiagnosis(const Recording& recording) : parts_(std::make_unique<Parts>(recording.info())) {
    parts_->recording = &recording;
}

WindowDiagnosis::WindowDiagnosis(WindowDiagnosis&&) noexcept = default;
WindowDiagnosis& WindowDiagnosis::operator=(WindowDiagnosis&&) noexcept = default;
WindowDiagnosis::~WindowDiagnosis() = default;

void WindowDiagnosis::add(const Sample& sample) {
    Parts& parts = *parts_;
    if (const evidence::Moment* const moment = parts.observer.observe(sample)) {
        parts.digest.add(*moment, 1, parts.observer);
    }
    if (parts.events != sample.events) {
        parts.events = sample.events;
    }
    if (sample.time - parts.aged_at >= ageing_period) {
        parts.digest.age(parts.aged_at = sample.time, Timeline::horizon);
    }
}

void WindowDiagnosis::set_stalls(std::vector<SeenStall> stalls) {
    parts_->stalls = std::move(stalls);
}

Diagnosis WindowDiagnosis::diagnose(Instant to, Duration window, const std::set<int>& left_out) const {
    const Parts& parts = *parts_;
    RecordingInfo live = parts.info;
    live.end = to;
    Setting setting(parts.recording != nullptr ? parts.recording->info() : live, parts.observer);
    setting.live = parts.recording == nullptr;
    setting.steps = setting.live ? nullptr : &parts.recording->steps();
    setting.starts_with_job = setting.info.subject == Subject::command && to - window <= setting.info.start.instant;
    std::ranges::copy_if(parts.events, std::back_inserter(setting.events),
                         [&](const Event& event) { return event.time > to - window && event.time <= to; });
    for (evidence::Card& card : setting.cards) {
        if (left_out.contains(card.device.index) && !setting.info.has_job()) {
            card.counts = card.in_job = false;
        }
    }
    const Stretches all = parts.digest.stretches();
    const auto first = std::ranges::upper_bound(all, to - window, {}, &evidence::Evidence::to);
    const auto last = std::max(first, std::ranges::upper_bound(all, to, {}, &evidence::Evidence::to));
    const double seconds = first == last ? 0 : to_seconds(std::prev(last)->to - first->from);
    RunEvidence run(setting, {first, last}, {all.begin(), last}, seconds);
    for (const SeenStall& seen : parts.stalls) {
        add_seen_stall(seen, setting, to, run);
    }
    return conclude(setting, run);
}

} // namespace gpuscope
