#pragma once

// Where a thread that feeds the GPU waits for other threads or processes, finds what those were doing at that moment.

#include <deque>

#include "diagnosis/lines/feeders.hpp"

namespace gpuscope::lines {

class Follower {
public:
    struct Seen {
        StackSample sample;
        const Look* look = nullptr;
    };
    /// Takes a feeder's sample, with those of the workers that it waited for. Mostly there are none.
    using Take = std::function<void(const Seen&, std::span<const Seen> workers)>;

    Follower(const StackTable& table, const std::map<std::uint32_t, Feeder>& feeders, Take take);

    void add(const StackSample& sample, const Look& look);
    /// Passes on the feeders' samples up to that time.
    void flush(Instant until);

private:
    [[nodiscard]] bool is_awaited(const Seen& waiter, const Seen& other) const;

    const StackTable& table_;
    Take take_;
    /// For each thread, the feeder that it may work for: that of its process, or else of the nearest ancestor.
    std::vector<std::optional<std::uint32_t>> feeder_of_;
    std::deque<Seen> waiting_;
    /// The samples that may still be needed, by feeder and thread.
    std::map<std::uint32_t, std::map<std::uint32_t, std::deque<Seen>>> others_;
};

} // namespace gpuscope::lines
