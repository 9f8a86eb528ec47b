#pragma once

// Compares the ranks of a job moment by moment: which ones were behind, and which waited for those.

#include <array>
#include <map>

#include "diagnosis/lines/looks.hpp"

namespace gpuscope::lines {

/// How far a rank has got in its iteration. One that is behind another at some moment may be holding it up.
enum class Stage : std::uint8_t { prepares, launches, waits };

Stage stage_of(const Look& look);

/// Shares of the time that a rank spent in one place.
struct Standing {
    double behind = 0; ///< It is weighted by the share of the other ranks that were ahead.
    double ahead = 0;  ///< of at least one other rank
    double last = 0;   ///< No rank was behind it. Ranks that were last together have each a part of that time.
    double paused = 0; ///< The ranks stood still for one of them, as for a checkpoint. It is not in `behind`.
};

class Lockstep {
public:
    explicit Lockstep(std::size_t lanes) : lanes_(lanes) {}

    /// In the order of time.
    void add(std::size_t lane, Instant time, const Look& look);
    void finish();

    [[nodiscard]] Standing standing(std::size_t lane, const Look& look) const;
    /// The share of the time in which ranks may only seem out of step, because they were not sampled together.
    [[nodiscard]] double blur() const;

private:
    struct Sums {
        double seconds = 0;
        double behind = 0;
    };
    struct Place {
        double seconds = 0;
        double ahead = 0;
        double last = 0;
        Sums in_spell; ///< in the one that is still open
        Sums in_long_spells;
        double behind = 0; ///< in short ones
    };
    struct Spell {
        std::vector<std::pair<Place*, Sums>> places;
        double behind = 0;
    };
    struct Lane {
        const Look* look = nullptr;
        Place* place = nullptr;
        Instant seen_at;
        bool is_in_round = false;
        bool has_moved = false; ///< in this spell
    };

    /// A round has at most one sample of each rank.
    void close_round();
    /// A spell lasts until most ranks have moved, or all are in the same place.
    void close_spell();
    void book_as_long(const Spell& spell);

    std::vector<Lane> lanes_;
    std::map<std::pair<std::size_t, const Look*>, Place> places_;
    std::vector<Place*> in_spell_;
    Instant round_from_ = never;
    Instant round_to_;
    Instant closed_at_;
    double spell_seconds_ = 0;
    int long_spells_ = 0;
    Spell worst_;       ///< of the short ones
    double behind_ = 0; ///< in all of those
    double seconds_ = 0;
    double sampling_seconds_ = 0; ///< between the first and the last sample of each round
    double samples_ = 0;
    double waiting_samples_ = 0;
    double changes_ = 0; ///< of a rank, into or out of a wait
};

} // namespace gpuscope::lines
