#include "diagnosis/ledger/evidence.hpp"

#include <algorithm>

#include "diagnosis/thresholds.hpp"

namespace gpuscope::evidence {
namespace {

constexpr std::size_t most_actors = 32;

void keep_greater(std::shared_ptr<const MemorySplit>& kept, const std::shared_ptr<const MemorySplit>& other,
                  Reading MemorySplit::* bytes) {
    if (other && (!kept || ((*other).*bytes).value_or(0) > ((*kept).*bytes).value_or(0))) {
        kept = other;
    }
}

void add_frame(Evidence& evidence, const Evidence& other) {
    evidence.from = std::min(evidence.from, other.from);
    evidence.to = std::max(evidence.to, other.to);
    evidence.make_room(other.gpus.size());
    for (std::size_t i = 0; i < other.traces.size(); ++i) {
        evidence.traces[i].add(other.traces[i]);
    }
}

} // namespace

void Load::add(const Signals& signals, double span_seconds) {
    for (std::size_t i = 0; i < signal_count; ++i) {
        if (signals.items[i].known()) {
            sums_[i].integral += signals.items[i].value() * span_seconds;
            sums_[i].seconds += span_seconds;
        }
    }
    seconds += span_seconds;
    readings += 1;
}

void Load::add(const Load& other, double weight) {
    for (std::size_t i = 0; i < signal_count; ++i) {
        sums_[i].integral += weight * other.sums_[i].integral;
        sums_[i].seconds += weight * other.sums_[i].seconds;
    }
    budget.add(other.budget, weight);
    for (double Load::* const sum : {&Load::seconds, &Load::readings, &Load::launching_seconds, &Load::staging_seconds,
                                     &Load::paging_seconds, &Load::pinched_seconds}) {
        this->*sum += weight * other.*sum;
    }
}

void Load::set_aside(const Load& other, Use use) {
    for (const UseInfo& each : uses) {
        budget[each.use < Use::startup ? use : each.use] += other.budget[each.use];
    }
}

Reading Load::while_busy(Signal signal) const {
    const double busy = level(Signal::gpm_busy);
    return busy >= threshold::active && (*this)[signal].known() ? Reading(std::min(level(signal) / busy, 1.0))
                                                                : Reason::not_recorded;
}

double Load::activity() const {
    const double total = budget.total();
    return total > 0 ? (budget[Use::working] + budget[Use::copying]) / total : 0;
}

void Trace::add(const Trace& other, double weight) {
    least_held_bytes = std::min(least_held_bytes, other.least_held_bytes);
    peak_used_bytes = std::max(peak_used_bytes, other.peak_used_bytes);
    least_free_bytes = std::min(least_free_bytes, other.least_free_bytes);
    for (double Trace::* const sum :
         {&Trace::rises, &Trace::unattributed_seconds, &Trace::stranger_seconds, &Trace::stuck_seconds,
          &Trace::ecc_errors, &Trace::arrivals, &Trace::process_seconds}) {
        this->*sum += weight * other.*sum;
    }
    keep_greater(fullest, other.fullest, &MemorySplit::used_bytes);
    keep_greater(widest_gap, other.widest_gap, &MemorySplit::unattributed_bytes);
}

const Load& Evidence::gpu(std::size_t card) const {
    static const Load unseen;
    return card < gpus.size() ? gpus[card] : unseen;
}

const Trace& Evidence::trace(std::size_t card) const {
    static const Trace unseen;
    return card < traces.size() ? traces[card] : unseen;
}

void Evidence::make_room(std::size_t cards) {
    if (gpus.size() < cards) {
        gpus.resize(cards);
        traces.resize(cards);
    }
}

void Evidence::add(const Evidence& other) {
    add_frame(*this, other);
    for (std::size_t i = 0; i < other.gpus.size(); ++i) {
        gpus[i].add(other.gpus[i]);
    }
    lead.add(other.lead);
    for (const Actor& actor : other.actors) {
        add(actor);
    }
}

void Evidence::set_aside(const Evidence& other, Use use) {
    add_frame(*this, other);
    for (std::size_t i = 0; i < other.gpus.size(); ++i) {
        gpus[i].set_aside(other.gpus[i], use);
    }
    lead.set_aside(other.lead, use);
}

void Evidence::add(const Actor& actor, double weight) {
    auto place = std::ranges::find_if(
        actors, [&](const Actor& each) { return each.tid == actor.tid && each.identity->key == actor.identity->key; });
    if (place == actors.end()) {
        if (actors.size() == most_actors) { // The newcomer gets its chance to become one of the busiest.
            actors.erase(std::ranges::min_element(actors, {}, &Actor::cpu_seconds));
        }
        place = actors.insert(actors.end(), {.tid = actor.tid});
    }
    place->identity = actor.identity;
    place->name = actor.name;
    place->on_gpu = place->on_gpu || actor.on_gpu;
    for (double Actor::* const sum : {&Actor::cpu_seconds, &Actor::beside_seconds, &Actor::beside_cpu_seconds,
                                      &Actor::sampled_seconds, &Actor::in_driver_seconds}) {
        (*place).*sum += weight * actor.*sum;
    }
}

} // namespace gpuscope::evidence
