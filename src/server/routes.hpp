#pragma once

#include "server/guard.hpp"
#include "server/source.hpp"
#include "server/workers.hpp"

namespace gpuscope::server {

/// Who gets /metrics, and whether there is anything else.
struct MetricsAccess {
    std::string token; ///< empty if it needs none
    bool only = false;
};

/// Answers requests as docs/reference/api.md says. All but the page and refusals is left to workers.
class Routes {
public:
    /// The source must outlive it.
    Routes(Guard guard, MetricsAccess metrics, Source& source)
        : guard_(std::move(guard)), metrics_(std::move(metrics)), source_(source) {}

    void handle(const Request& request, const std::shared_ptr<Reply>& reply);

private:
    static constexpr std::size_t most_waiting = 32;

    void scrape(const Request& request, Target target, const std::shared_ptr<Reply>& reply);

    Guard guard_;
    MetricsAccess metrics_;
    Source& source_;
    Workers quick_{2, most_waiting};
    Workers descriptions_{1, most_waiting};
    Workers plots_{2, most_waiting};
    Workers reports_{2, most_waiting};
    Workers scrapes_{1, Limits().connections}; ///< A flood of them must not turn Prometheus's own away.
    Workers downloads_{2, 0}; ///< A download lasts as long as its client likes, so none waits for another.
};

} // namespace gpuscope::server
