#pragma once

#include <span>
#include <vector>

#include "diagnosis/polling/observer.hpp"

namespace gpuscope::evidence {

/// Gathers moments, about a second at a time, and works out that second's ledger.
class Gatherer {
public:
    /// `weight` is the share of the moment that belongs here.
    void add(const Moment& moment, double weight = 1);
    /// For a moment that is too little this span's to tell of its load.
    void add_counts(const Moment& moment, double weight);
    void add_threads(const Moment& moment, double weight = 1);

    [[nodiscard]] bool is_full() const;
    [[nodiscard]] bool is_empty() const {
        return open_.gpus.empty() && open_.lead.seconds == 0 && open_.threads.empty();
    }
    /// Works out the ledgers of what has gathered. The result lasts until `clear`, which must come before the next
    /// moment.
    const Evidence& finish(const Observer& observer);
    void clear();

private:
    Evidence open_;
};

/// A run as a bounded list of stretches of time. They are short where its behaviour changes.
class Digest {
public:
    /// `length` is about how much time will come.
    explicit Digest(Duration length);

    void add(const Moment& moment, double weight, const Observer& observer);
    /// Takes in the last part of a second too.
    void close(const Observer& observer);
    /// For a run that has no end: coarsens the older stretches, and forgets those before `horizon`.
    void age(Instant now, Duration horizon);

    [[nodiscard]] std::span<const Evidence> stretches() const { return stretches_; }

private:
    double grain_seconds_;
    Gatherer gatherer_;
    std::vector<Evidence> stretches_;
};

/// How a stretch of time was spent, for comparing it with another.
class Behaviour {
public:
    /// From this distance on, two stretches belong to different phases.
    static constexpr double different = 0.3;

    Behaviour() = default;
    explicit Behaviour(const Load& load);

    void add(const Behaviour& other);
    [[nodiscard]] double seconds() const { return seconds_; }
    /// From 0 to 1: the share of the time that would have to be spent otherwise to turn one into the other.
    [[nodiscard]] double distance(const Behaviour& other) const;

private:
    double seconds_ = 0;
    std::array<double, uses.size() + 3> parts_{}; ///< with small kernels, memory traffic and launches apart
};

} // namespace gpuscope::evidence
