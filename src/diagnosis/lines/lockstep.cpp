#include "diagnosis/lines/lockstep.hpp"

#include <algorithm>
#include <numeric>

namespace gpuscope::lines {
namespace {

/// A rank with no sample for so long has ended, or cannot be read.
constexpr Duration longest_silence = 2s;
/// Ranks that stand still for so long wait for a checkpoint, an evaluation or the like.
constexpr double long_spell_seconds = 3;
/// With this many, long spells are the job's rhythm, and no pauses.
constexpr int most_pauses = 8;
/// A short spell with this share of all the waiting is a single event too, such as the end of a rank.
constexpr double single_event = 0.4;
/// Samples that lie within this share of their period were taken together.
constexpr double together = 0.25;

} // namespace

Stage stage_of(const Look& look) {
    using enum Role;
    const Role role = look.role;
    return role == wait || role == download || role == peer || is_in_backward(look) ? Stage::waits
           : role == host || role == interpreter                                    ? Stage::prepares
                                                                                    : Stage::launches;
}

void Lockstep::add(std::size_t lane, Instant time, const Look& look) {
    Lane& own = lanes_[lane];
    if (own.is_in_round) {
        close_round();
    }
    const bool waits = stage_of(look) == Stage::waits;
    samples_ += 1;
    waiting_samples_ += waits ? 1 : 0;
    if (own.look != &look) {
        changes_ += own.look != nullptr && waits != (stage_of(*own.look) == Stage::waits) ? 1 : 0;
        own.has_moved = own.has_moved || own.look == nullptr || own.look->path != look.path;
        own.place = &places_[{lane, &look}];
        own.look = &look;
    }
    own.seen_at = round_to_ = time;
    own.is_in_round = true;
    round_from_ = std::min(round_from_, time);
}

void Lockstep::close_round() {
    const Duration period = round_to_ - std::exchange(closed_at_, round_to_);
    const double seconds = period < longest_silence ? std::max(to_seconds(period), 0.0) : 0;
    seconds_ += seconds;
    spell_seconds_ += seconds;
    sampling_seconds_ += std::clamp(to_seconds(round_to_ - std::exchange(round_from_, never)), 0.0, seconds);
    std::vector<Lane*> living;
    std::array<double, 3> at_stage{};
    for (Lane& lane : lanes_) {
        lane.is_in_round = false;
        if (lane.look != nullptr && round_to_ - lane.seen_at < longest_silence) {
            living.push_back(&lane);
            at_stage.at(static_cast<std::size_t>(stage_of(*lane.look))) += 1;
        }
    }
    for (const Lane* const lane : living) {
        const auto* const own = at_stage.begin() + static_cast<std::ptrdiff_t>(stage_of(*lane->look));
        const bool is_ahead = std::reduce(at_stage.cbegin(), own) > 0;
        Place& place = *lane->place;
        if (place.in_spell.seconds == 0 && seconds > 0) {
            in_spell_.push_back(&place);
        }
        place.seconds += seconds;
        place.ahead += is_ahead ? seconds : 0;
        place.last += is_ahead ? 0 : seconds / *own;
        place.in_spell.seconds += seconds;
        place.in_spell.behind +=
            seconds * std::reduce(own + 1, at_stage.cend()) / std::max(static_cast<double>(living.size()) - 1, 1.0);
    }
    const auto is_with_first = [&](const Lane* lane) { return lane->look->path == living.front()->look->path; };
    if (2 * std::ranges::count_if(living, &Lane::has_moved) > std::ssize(living) ||
        std::ranges::all_of(living, is_with_first)) {
        close_spell();
    }
}

void Lockstep::book_as_long(const Spell& spell) {
    ++long_spells_;
    for (const auto& [place, sums] : spell.places) {
        place->behind -= sums.behind;
        place->in_long_spells = {place->in_long_spells.seconds + sums.seconds,
                                 place->in_long_spells.behind + sums.behind};
    }
}

void Lockstep::close_spell() {
    Spell spell;
    for (Place* const place : std::exchange(in_spell_, {})) {
        const Sums sums = spell.places.emplace_back(place, std::exchange(place->in_spell, {})).second;
        place->behind += sums.behind;
        spell.behind += sums.behind;
    }
    if (std::exchange(spell_seconds_, 0) >= long_spell_seconds) {
        book_as_long(spell);
    } else {
        behind_ += spell.behind;
        if (spell.behind > worst_.behind) {
            worst_ = std::move(spell);
        }
    }
    for (Lane& lane : lanes_) {
        lane.has_moved = false;
    }
}

void Lockstep::finish() {
    if (round_from_ != never) {
        close_round();
    }
    close_spell();
    if (worst_.behind > single_event * behind_) {
        book_as_long(worst_);
    }
}

Standing Lockstep::standing(std::size_t lane, const Look& look) const {
    const auto found = places_.find({lane, &look});
    if (found == places_.end() || found->second.seconds <= 0) {
        return {};
    }
    const Place& place = found->second;
    const bool are_pauses = long_spells_ < most_pauses;
    return {(place.behind + (are_pauses ? 0 : place.in_long_spells.behind)) / place.seconds,
            place.ahead / place.seconds, place.last / place.seconds,
            are_pauses ? place.in_long_spells.seconds / place.seconds : 0};
}

double Lockstep::blur() const {
    if (seconds_ <= 0) {
        return 1;
    }
    const double spread = sampling_seconds_ / seconds_;
    const double waiting = waiting_samples_ / samples_;
    // Samples of a loop that is too fast for them change as often as chance has it, which is twice this.
    const bool follows_loop = changes_ / samples_ < waiting * (1 - waiting);
    return spread < together || follows_loop ? spread * changes_ / samples_ : 1;
}

} // namespace gpuscope::lines
