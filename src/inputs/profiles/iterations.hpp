#pragma once

#include <algorithm>
#include <vector>

#include "inputs/profiles/collection.hpp"

namespace gpuscope::profiles {

/// The profiler marks an iteration on the CPU, which may be far ahead of the GPU. Here an iteration is over only once
/// the GPU has done the work that it launched.
class Iterations {
public:
    void begin(Nanos start, Nanos end) { all_.push_back({{start, end}}); }
    /// Counts from 1. It is 0 before the first.
    [[nodiscard]] std::size_t present() const { return all_.size(); }

    /// `launched_in` is 0 for work whose launch is not in the profile.
    void add_work(std::size_t launched_in, Nanos end) {
        if (launched_in > 0) {
            Marked& own = all_[launched_in - 1];
            own = {{own.span.start, std::max(own.span.end, end)}, true};
            has_work_ = true;
        } else if (!has_work_) {
            backlog_end_ = std::max(backlog_end_, end);
        }
    }

    [[nodiscard]] std::vector<Extent> spans() const {
        std::vector<Extent> found;
        Nanos over = has_work_ ? backlog_end_ : -latest_time;
        for (const Marked& each : all_) {
            // A profiler that stops just after its `step()` has begun one more, with nothing in it.
            const bool is_empty = has_work_ && !each.has_work && &each == &all_.back();
            if (!is_empty && each.span.end > over) {
                found.push_back({std::max(each.span.start, over), each.span.end});
                over = each.span.end;
            }
        }
        return found;
    }

private:
    struct Marked {
        Extent span;
        bool has_work = false;
    };

    std::vector<Marked> all_;
    bool has_work_ = false;
    Nanos backlog_end_ = -latest_time; ///< of what was launched before the profile began
};

} // namespace gpuscope::profiles
