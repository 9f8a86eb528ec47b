#pragma once

// Reads a job's progress from its stacks.

#include "diagnosis/hangs/job_threads.hpp"
#include "diagnosis/hangs/signs.hpp"
#include "diagnosis/hangs/stances.hpp"
#include "model/recording.hpp"

namespace gpuscope::hangs {

/// A recording's stacks, and what they mean.
struct Stacks {
    Stacks(Recording& of, std::shared_ptr<const StackTable> its_table, const Census& polled)
        : recording(of), table(std::move(its_table)), census(polled), threads(*table, polled), stances(*table),
          moved_at(table->threads.size()) {}

    Recording& recording;
    std::shared_ptr<const StackTable> table;
    const Census& census;
    JobThreads threads;
    Stances stances;
    std::vector<Instant> moved_at; ///< by thread: when it came to the place where it was last seen
};

/// Adds the signs that the stacks give, and fills Stacks::moved_at.
Result<void> read_movements(Stacks& stacks, Instant from, Instant to, Signs& signs);

} // namespace gpuscope::hangs
