#include "server/event_streams.hpp"

#include <algorithm>
#include <map>

namespace gpuscope::server {
namespace {

/// Just under two seconds, so that at the usual interval it is every second tick.
constexpr Duration diagnosis_period = 1900ms;
/// If the thread has fallen further behind, it skips the older samples' events to catch up.
constexpr std::size_t most_late_events = 4;

} // namespace

EventStreams::EventStreams(RecordingInfo info)
    : info_(std::move(info)), diagnosis_(info_.interval), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void EventStreams::add(Tick tick) {
    const std::scoped_lock lock(mutex_);
    ticks_.push_back(std::move(tick));
    changed_.notify_one();
}

void EventStreams::subscribe(Subscriber subscriber) {
    const std::scoped_lock lock(mutex_);
    admit(subscribers_, std::move(subscriber), "");
    changed_.notify_one();
}

Diagnosis EventStreams::diagnose(Instant to, Duration window) {
    const std::scoped_lock lock(diagnosis_mutex_);
    return diagnosis_.diagnose(to, window);
}

void EventStreams::run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const auto has_work = [&] { return !ticks_.empty() || !std::ranges::all_of(subscribers_, &Subscriber::greeted); };
    while (changed_.wait(lock, stop, has_work) && !stop.stop_requested()) {
        drop_disconnected(subscribers_);
        std::vector<Subscriber> greeted;
        std::vector<Subscriber> added;
        for (Subscriber& subscriber : subscribers_) {
            (std::exchange(subscriber.greeted, true) ? greeted : added).push_back(subscriber);
        }
        const std::vector<Tick> ticks = std::exchange(ticks_, {});
        lock.unlock();
        for (std::size_t i = 0; i < ticks.size(); ++i) {
            {
                const std::scoped_lock adding(diagnosis_mutex_);
                diagnosis_.add(*ticks[i].whole);
                diagnosis_.set_stalls(ticks[i].stalls);
            }
            shown_ = ticks[i].shown;
            info_.end = shown_->time;
            if (!greeted.empty() && ticks.size() - i <= most_late_events) {
                const bool diagnoses = i + 1 == ticks.size() && shown_->time - diagnosed_at_ >= diagnosis_period;
                diagnosed_at_ = diagnoses ? shown_->time : diagnosed_at_;
                send(greeted, diagnoses);
            }
        }
        if (shown_ && !added.empty()) {
            send(added, true);
        }
        lock.lock();
    }
}

void EventStreams::send(const std::vector<Subscriber>& subscribers, bool with_diagnosis) const {
    const std::string event = event_text("sample", api::sample_json(*shown_, info_));
    std::map<std::pair<Duration, std::set<int>>, std::string> made;
    for (const Subscriber& subscriber : subscribers) {
        std::string& diagnosis = made[{subscriber.window, subscriber.unwatched}];
        if (with_diagnosis && diagnosis.empty()) {
            const Diagnosis found = diagnosis_.diagnose(shown_->time, subscriber.window, subscriber.unwatched);
            diagnosis = event_text("diagnosis", api::window_json(found, info_, subscriber.window));
        }
        subscriber.reply->push(event + diagnosis);
    }
}

} // namespace gpuscope::server
