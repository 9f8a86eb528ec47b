#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "diagnosis/window_diagnosis.hpp"
#include "server/source.hpp"

namespace gpuscope::server {

/// The live clients of api/events, and the diagnosis that they share with /metrics. Events are made on a thread of its
/// own, so neither sampling nor a scrape ever waits for them.
class EventStreams {
public:
    struct Tick {
        std::shared_ptr<const Sample> whole; ///< with all processes, for the diagnosis
        std::shared_ptr<const Sample> shown; ///< with the selected ones
        std::vector<SeenStall> stalls;
    };

    explicit EventStreams(RecordingInfo info);

    void add(Tick tick);
    void subscribe(Subscriber subscriber);
    /// For any thread. It never waits for a page's events, so it may lack the latest samples.
    [[nodiscard]] Diagnosis diagnose(Instant to, Duration window);

private:
    void run(const std::stop_token& stop);
    /// Sends the latest sample.
    void send(const std::vector<Subscriber>& subscribers, bool with_diagnosis) const;

    // Only the thread uses these.
    RecordingInfo info_;
    std::shared_ptr<const Sample> shown_;
    Instant diagnosed_at_;

    /// The thread holds it to add a sample, and other threads to read. The thread itself reads without it.
    std::mutex diagnosis_mutex_;
    WindowDiagnosis diagnosis_;

    std::mutex mutex_; ///< for what follows, and held only briefly
    std::condition_variable_any changed_;
    std::vector<Tick> ticks_;
    std::vector<Subscriber> subscribers_;

    std::jthread thread_;
};

} // namespace gpuscope::server
