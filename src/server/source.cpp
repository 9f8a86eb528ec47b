#include "server/source.hpp"

#include "base/text.hpp"

namespace gpuscope::server {

std::string event_text(std::string_view name, std::string_view data) {
    return formatted("event: {}\ndata: {}\n\n", name, data);
}

void admit(std::vector<Subscriber>& subscribers, Subscriber added, const std::string& greeting) {
    drop_disconnected(subscribers);
    if (subscribers.size() >= Source::most_subscribers) {
        added.reply->send(error_response(Status::unavailable, {"Too many pages are open.", "Close some of them."}));
        return;
    }
    added.reply->send({.type = "text/event-stream",
                       .body = "retry: 1000\n\n" + greeting,
                       .headers = {{"X-Accel-Buffering", "no"}}, // Or nginx would hold the events back.
                       .streamed = true,
                       .heartbeat = ": alive\n\n"});
    subscribers.push_back(std::move(added));
}

void drop_disconnected(std::vector<Subscriber>& subscribers) {
    std::erase_if(subscribers, [](const Subscriber& subscriber) { return subscriber.reply->gone(); });
}

} // namespace gpuscope::server
