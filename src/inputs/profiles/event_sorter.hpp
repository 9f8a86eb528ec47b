#pragma once

#include <functional>
#include <span>
#include <vector>

#include "inputs/profiles/event.hpp"
#include "platform/draft.hpp"

namespace gpuscope::profiles {

/// Puts events in the order of their starts. Profilers write them in another order, and there may be too many to keep
/// in memory. So they wait in a temporary file, in sorted runs that are merged when they are read.
class EventSorter {
public:
    /// Places in the temporary file, counted in events.
    struct Run {
        std::size_t first = 0;
        std::size_t end = 0;
    };

    /// A run has at most `run_length` events.
    static Result<EventSorter> create(std::size_t run_length = std::size_t{1} << 20U);

    void add(const Event& event);
    /// The runs of all events that were added since the last call.
    Result<std::vector<Run>> take_runs();
    /// An event comes before those that it contains.
    Result<void> read(std::span<const Run> runs, const std::function<void(const Event&)>& visit) const;

private:
    EventSorter(Draft file, std::size_t run_length) : file_(std::move(file)), run_length_(run_length) {}
    void write_run();

    Draft file_;
    std::size_t run_length_;
    std::vector<Event> waiting_;
    std::vector<Run> runs_;
    std::size_t written_ = 0;
    int write_error_ = 0;
};

} // namespace gpuscope::profiles
