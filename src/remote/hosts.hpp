#pragma once

#include <memory>
#include <vector>

#include "model/remote_host.hpp"
#include "platform/poll_set.hpp"
#include "remote/options.hpp"

namespace gpuscope::remote {

/// Keeps one SSH connection to each host, and connects again when it ends. Like a Sampler, it is one part of its user's
/// event loop, and no call blocks. A host that is not up still gets a sample in each interval, which says why.
class Hosts {
public:
    explicit Hosts(Options options);
    ~Hosts();

    void watch(PollSet& poll);
    /// Does what is due, and gives the places of the hosts that have a new sample.
    std::vector<std::size_t> advance(const PollSet& poll);
    /// Connects to the hosts that are down, without waiting for their turn.
    void retry_now();

    /// In the order of the list.
    [[nodiscard]] const std::vector<RemoteHost>& all() const { return hosts_; }

private:
    class Link;

    Options options_;
    std::vector<RemoteHost> hosts_;
    std::vector<std::unique_ptr<Link>> links_;
    Instant rests_until_;
    bool is_resting_ = false; ///< The last wait did not include the connections.
};

/// Whether it has told all that a snapshot shows, or why it cannot.
bool has_answered(const RemoteHost& host);

/// One sample of each host. It takes as long as the slowest, and no longer than the time-out.
std::vector<RemoteHost> read_once(Options options);

} // namespace gpuscope::remote
