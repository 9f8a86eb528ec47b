#pragma once

#include <functional>

#include "server/routes.hpp"

namespace gpuscope::server {

struct ServeOptions {
    Address listen;
    std::string token;
    MetricsAccess metrics;
    std::vector<std::string> allowed_hosts; ///< besides this machine's own names
    /// Called once the port is ours, and signals are held for the event loop.
    std::function<Result<std::unique_ptr<Source>>()> open_source;
    /// Told where it listens, as soon as a page would have something to show.
    std::function<Result<void>(const Address&)> announce;
};

/// Serves until a signal asks it to end.
Result<void> serve(const ServeOptions& options);

} // namespace gpuscope::server
