#pragma once

#include <mutex>

#include "server/source.hpp"

namespace gpuscope::server {

/// The clients of api/events for a served file. They stay connected when the file is opened again.
class FileSubscribers {
public:
    void admit(Subscriber subscriber) {
        const std::scoped_lock lock(mutex_);
        server::admit(subscribers_, std::move(subscriber), event());
    }

    /// The file was opened anew. Gives the revision under which its growth is told.
    int begin(const RecordingInfo& info) {
        const std::scoped_lock lock(mutex_);
        info_ = info;
        return ++revision_;
    }

    /// Tells the clients if it has grown or ended. News of an earlier revision is ignored.
    void tell(int revision, const RecordingInfo& info) {
        const std::scoped_lock lock(mutex_);
        if (revision == revision_ && (info.end != info_.end || info.complete != info_.complete)) {
            info_ = info;
            push();
        }
    }

    void tell_again() {
        const std::scoped_lock lock(mutex_);
        push();
    }

    [[nodiscard]] bool is_complete() {
        const std::scoped_lock lock(mutex_);
        return info_.complete;
    }

private:
    [[nodiscard]] std::string event() const { return event_text("grown", api::growth_json(info_, revision_)); }

    void push() {
        drop_disconnected(subscribers_);
        for (const Subscriber& subscriber : subscribers_) {
            subscriber.reply->push(event());
        }
    }

    std::mutex mutex_;
    RecordingInfo info_; ///< as the clients were last told
    int revision_ = 0;
    std::vector<Subscriber> subscribers_;
};

} // namespace gpuscope::server
