#pragma once

#include <vector>

#include "diagnosis/phases.hpp"
#include "diagnosis/polling/digest.hpp"

namespace gpuscope {

/// What was read within one step. Where the run's start-up and shut-down lie is known only at the end, so the step's
/// seconds are kept apart wherever they could, and summed in between.
class StepEvidence {
public:
    /// How many seconds of one GPU all of a report's steps may keep apart. The later ones are summed.
    static constexpr std::size_t most_kept = 40'000;

    /// The times are the report's. `room` is what is left of `most_kept`, and must outlive this.
    StepEvidence(Instant from, Instant to, std::size_t& room);

    /// `weight` is the share of the moment that lies in the step; with `has_end`, so does its reading of memory.
    void add(const evidence::Moment& moment, double weight, bool has_end, const evidence::Observer& observer);
    void add_threads(const evidence::Moment& moment, double weight) { gatherer_.add_threads(moment, weight); }

    /// All of it. A step that lies mostly in the run's work, or has most of that work, has the rest set aside.
    evidence::Evidence finish(const RunParts& run, const evidence::Observer& observer);

private:
    void close(const evidence::Observer& observer);
    [[nodiscard]] bool is_inner(Instant from, Instant to) const { return from >= inner_from_ && to <= inner_to_; }

    Instant inner_from_;
    Instant inner_to_;
    std::size_t* room_;
    int inner_turns_ = 0;
    bool has_turned_ = false; ///< since the last part
    evidence::Gatherer gatherer_;
    std::vector<evidence::Evidence> parts_;
};

} // namespace gpuscope
