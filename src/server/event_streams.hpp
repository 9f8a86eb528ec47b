#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "diagnosis/window_diagnosis.hpp"
#include "server/source.hpp"

namespace gpuscope::server {

/// The live clients of api/events. Their events are made on a thread of its own, so that neither sampling nor a scrape
/// ever waits for them.
class EventStreams {
public:
    struct Tick {
        std::shared_ptr<const Sample> whole; ///< with all processes, for the diagnosis
        std::shared_ptr<const Sample> shown; ///< with the selected ones
    };

    explicit EventStreams(RecordingInfo info);

    void add(Tick tick);
    void subscribe(Subscriber subscriber);

private:
    void run(const std::stop_token& stop);
    /// Sends the latest sample.
    void send(const std::vector<Subscriber>& subscribers, bool with_diagnosis) const;

    // Only the thread uses these.
    RecordingInfo info_;
    WindowDiagnosis diagnosis_;
    std::shared_ptr<const Sample> shown_;
    Instant diagnosed_at_;

    std::mutex mutex_; ///< for what follows, and held only briefly
    std::condition_variable_any changed_;
    std::vector<Tick> ticks_;
    std::vector<Subscriber> subscribers_;

    std::jthread thread_;
};

} // namespace gpuscope::server
