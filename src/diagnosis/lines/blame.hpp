#pragma once

// Shares out a GPU's time among the stacks of the threads that feed it. overlap.cpp explains the method.

#include "diagnosis/lines/feeders.hpp"
#include "diagnosis/lines/lockstep.hpp"
#include "diagnosis/lines/profile.hpp"
#include "diagnosis/phases.hpp"
#include "stats/scopes.hpp"

namespace gpuscope::lines {

/// When a stack was seen in a run's work.
struct Sightings {
    Instant first = never;
    Instant last;
    Instant last_beside_gpu; ///< in a second in which the GPU did something too
};

/// The time of all samples of a feeder that were alike.
struct Charge {
    StackId stack = 0;
    StackId worker_stack = 0; ///< 0 if it did not wait for a worker
    std::uint32_t thread = 0; ///< the worker, if there is one
    std::size_t lane = 0;
    Role role = Role::host;
    ThreadState state = ThreadState::unknown;
    std::optional<Category> category; ///< of its lost time, where the stack shows that
    bool is_set_aside = false;        ///< It is of start-up or shut-down.
    double seconds = 0;
    double lost_seconds = 0;
    bool is_early = false; ///< Its stack was seen only at the beginning of the run's work.
    Sightings seen;
    Stage stage = Stage::prepares; ///< of the feeder
    Standing standing;             ///< among the ranks, in the whole run; zero unless Blame::lanes_meet
    double gap_seconds = 0;        ///< of a timed one: the part of `lost_seconds` in which the GPU did nothing at all
};

/// What the stacks say of a run, a phase or a step.
struct Blame {
    std::shared_ptr<const StackTable> table; ///< null if there are no stacks
    std::vector<Feeder> lanes;               ///< the last feeder of each
    bool lanes_meet = false;                 ///< They are ranks that wait for each other.
    bool lanes_share_cards = false;
    double blur = 1; ///< as in Lockstep
    std::vector<Charge> charges;
    std::vector<CallSum> calls;
    std::map<std::string, double> import_seconds;
    bool is_of_step = false;
    bool is_timed = false; ///< The charges come from a profile, as timed.hpp describes.

    /// A step that lies in a run's start-up is judged by itself, so its ledger sets nothing aside.
    [[nodiscard]] bool counts(const Charge& charge, const Ledger& ledger) const {
        return !charge.is_set_aside || (is_of_step && ledger[Use::startup] + ledger[Use::shutdown] <= 0);
    }
};

struct BlameQuestion {
    const RunParts& parts;
    const GpuProcesses& on_gpus;
    Instant from;
    Instant to;
    /// Scope 0 is the whole, and needs no span.
    std::span<const ScopeSpan> spans;
    /// For each further scope, its step's name. A phase has none.
    std::vector<std::string> steps;
    Ledger traced;          ///< of the whole, if it was traced
    double busy_factor = 1; ///< by which a trace corrects the busy time that polling saw
};

/// The share of the time in which a card really works. A collective that only waits counts as busy, but fills few SMs.
double share_at_work(const evidence::Load& load);

/// One answer for each scope.
Result<std::vector<Blame>> read_blame(Recording& recording, const BlameQuestion& question);

/// Corrects what polling has guessed about the host, where the stacks show it.
void book_blame(const Blame& blame, Ledger& ledger);

} // namespace gpuscope::lines
