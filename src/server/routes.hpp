#pragma once

#include "server/guard.hpp"
#include "server/source.hpp"
#include "server/workers.hpp"

namespace gpuscope::server {

/// Answers requests as docs/api.md says. All but the page and refusals is left to workers.
class Routes {
public:
    /// The source must outlive it.
    Routes(Guard guard, Source& source) : guard_(std::move(guard)), source_(source) {}

    void handle(const Request& request, const std::shared_ptr<Reply>& reply);

private:
    static constexpr std::size_t most_waiting = 32;

    Guard guard_;
    Source& source_;
    Workers quick_{2, most_waiting};
    Workers descriptions_{1, most_waiting};
    Workers plots_{2, most_waiting};
    Workers reports_{2, most_waiting};
    Workers downloads_{2, 0}; ///< A download lasts as long as its client likes, so none waits for another.
};

} // namespace gpuscope::server
