#pragma once

// Whether a job is a server, and when it had no request to answer.

#include <vector>

#include "model/recording.hpp"

namespace gpuscope::evidence {

class Serving {
public:
    /// Of a job that is no server.
    Serving() = default;
    /// The stacks tell. Without them, only the program's name does.
    static Result<Serving> read(Recording& recording);

    /// The share of that time in which it waited for requests; unknown if it is no server. At `to`, it had used neither
    /// CPU nor GPU for `quiet_seconds`.
    [[nodiscard]] Reading idle_share(Instant from, Instant to, double quiet_seconds) const;

private:
    struct Span {
        Instant from;
        Instant to;
    };

    void add_work(Span span);

    bool is_server_ = false;
    std::vector<Span> bursts_; ///< in order; empty without stacks
};

} // namespace gpuscope::evidence
