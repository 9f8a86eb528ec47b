#pragma once

#include <memory>
#include <set>

#include "model/excerpt.hpp"
#include "platform/poll_set.hpp"
#include "present/json/api_json.hpp"
#include "server/http.hpp"
#include "stats/series_table.hpp"

namespace gpuscope::server {

/// A recording that one thread has to itself for as long as it holds this.
struct BorrowedRecording {
    std::shared_ptr<Recording> recording;
    Instant first; ///< Samples before this time are no longer kept.
};

/// Which processes a borrowed recording has. A diagnosis needs all, or it would take a GPU that others use for an
/// unused one.
enum class Processes : std::uint8_t { selected, all };

/// A client of api/events.
struct Subscriber {
    std::shared_ptr<Reply> reply;
    Duration window{};
    std::set<int> unwatched;
    bool greeted = false; ///< It has been sent its first event.
};

/// What is served: this machine, several hosts, a recording or a fleet. The first four functions belong to the main
/// thread's event loop. The others are for the workers, side by side, and may wait.
class Source {
public:
    static constexpr std::size_t most_subscribers = 64;

    virtual ~Source() = default;

    virtual void watch(PollSet& /*poll*/) {}
    /// A failure ends the server.
    virtual Result<void> advance(const PollSet& /*poll*/) { return {}; }
    /// Whether a page would now have something to show.
    [[nodiscard]] virtual bool ready() const { return true; }
    /// Gives up whatever a worker may be waiting for.
    virtual void stop() {}

    [[nodiscard]] virtual api::Mode mode() const { return api::Mode::recording; }
    [[nodiscard]] virtual std::string name() const = 0;
    virtual BorrowedRecording borrow(Processes processes) = 0;
    /// The plot of that range, if it can be had without reading. The caller must not hold a borrowed recording,
    /// because this may wait for one to be returned.
    virtual std::optional<series::Table> from_overview(Instant /*from*/, Instant /*to*/, std::size_t /*points*/,
                                                       const series::Choice& /*choice*/) {
        return std::nullopt;
    }
    virtual Result<std::string> properties_json() = 0;
    /// None where there is no machine to examine.
    virtual std::optional<std::string> doctor_json() { return std::nullopt; }
    /// The text of /metrics; none unless this machine is served.
    virtual std::optional<std::string> metrics_text() { return std::nullopt; }
    /// Whether it is one of the selected processes.
    [[nodiscard]] virtual bool lists(const Process& /*process*/) const { return true; }
    /// The source that answers this request in its place, or null: a part of a fleet, or the latest state of a file.
    virtual tl::expected<std::shared_ptr<Source>, Response> part(const Target& /*target*/) { return nullptr; }
    /// None where this is no fleet.
    virtual std::optional<Response> fleet(const Target& /*target*/) { return std::nullopt; }
    /// None unless several hosts are served.
    virtual std::optional<std::string> hosts_json(const Target& /*target*/) { return std::nullopt; }
    /// Answers the subscriber, and sends it events from then on.
    virtual void subscribe(Subscriber subscriber) = 0;
};

/// One server-sent event. `data` is a single line.
std::string event_text(std::string_view name, std::string_view data);

/// Opens a new subscriber's stream with `greeting`, or refuses it if too many are still connected.
void admit(std::vector<Subscriber>& subscribers, Subscriber added, const std::string& greeting);
void drop_disconnected(std::vector<Subscriber>& subscribers);

} // namespace gpuscope::server
