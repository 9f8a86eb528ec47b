#include "diagnosis/polling/digest.hpp"

#include <algorithm>
#include <cmath>

#include "diagnosis/polling/estimator.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::evidence {
namespace {

constexpr double even_stretches = 400;
/// Beyond these, a change of behaviour starts no new stretch.
constexpr std::size_t most_stretches = 800;

/// The GPU that the job waits for. One that spins in a collective is as busy as any, but fills little of its chip.
const Load* busiest(const Evidence& second, const std::vector<Card>& cards) {
    const auto work = [](const Load& load) {
        const Reading fill = load.while_busy(Signal::sm);
        return (load.level(Signal::busy) +
                (load.level(Signal::busy) >= threshold::in_use ? load.level(Signal::strangers) : 0)) *
                   (fill.known() ? fill.value() * fill.value() + threshold::active : 1) +
               (load.level(Signal::power) * threshold::active);
    };
    const Load* found = nullptr;
    for (std::size_t i = 0; i < second.gpus.size(); ++i) {
        const Load& load = second.gpus[i];
        const auto rank = [&](const Load& each) { return std::pair(each[Signal::busy].known(), work(each)); };
        if (cards[i].counts && (found == nullptr || rank(load) > rank(*found))) {
            found = &load;
        }
    }
    return found;
}

Load mean_of_those_in_use(const Evidence& second, const std::vector<Card>& cards) {
    const auto in_use = [&](const Load& load) {
        return load[Signal::busy].known() && cards[static_cast<std::size_t>(&load - second.gpus.data())].counts;
    };
    const auto count = std::ranges::count_if(second.gpus, in_use);
    if (count == 0) {
        return std::ranges::max(second.gpus, {}, [](const Load& load) { return load.ledger[Use::vacant]; });
    }
    Load mean;
    for (const Load& load : second.gpus) {
        if (in_use(load)) {
            mean.add(load, 1 / static_cast<double>(count));
        }
    }
    return mean;
}

bool alike(const Evidence& one, const Evidence& other) {
    const auto alike_loads = [](const Load& first, const Load& second) {
        return Behaviour(first).distance(Behaviour(second)) < Behaviour::different;
    };
    return alike_loads(one.lead, other.lead) && std::ranges::equal(one.gpus, other.gpus, alike_loads);
}

} // namespace

void Gatherer::add_counts(const Moment& moment, double weight) {
    open_.make_room(moment.gpus.size());
    open_.from = std::min(open_.from, moment.from);
    open_.to = moment.to;
    for (std::size_t i = 0; i < moment.counts.size(); ++i) {
        open_.counts[i].add(moment.counts[i], weight);
    }
}

void Gatherer::add(const Moment& moment, double weight) {
    add_counts(moment, weight);
    const double seconds = moment.seconds() * weight;
    for (std::size_t i = 0; i < moment.gpus.size(); ++i) {
        open_.gpus[i].add(moment.gpus[i], seconds);
    }
    open_.lead.add(moment.without_gpu, seconds);
}

void Gatherer::add_threads(const Moment& moment, double weight) {
    for (const ThreadUse& use : moment.threads) {
        open_.add(use, weight);
    }
}

bool Gatherer::is_full() const {
    return open_.lead.seconds >= threshold::least_seconds;
}

const Evidence& Gatherer::finish(const Observer& observer) {
    for (Load& load : open_.gpus) {
        estimate(load, observer.subject());
    }
    if (!observer.has_job() && !open_.gpus.empty()) {
        open_.lead = mean_of_those_in_use(open_, observer.cards());
    } else if (const Load* const lead = busiest(open_, observer.cards())) {
        open_.lead = *lead;
    } else {
        estimate(open_.lead, observer.subject());
    }
    return open_;
}

void Gatherer::clear() {
    open_.from = never;
    open_.gpus.clear();
    open_.counts.clear();
    open_.lead = {};
    open_.threads.clear();
}

Digest::Digest(Duration length) : grain_seconds_(to_seconds(length) / even_stretches) {}

void Digest::add(const Moment& moment, double weight, const Observer& observer) {
    if (moment.turns) { // So that the work is told from start-up and shut-down to the reading.
        close(observer);
    }
    gatherer_.add(moment, weight);
    gatherer_.add_threads(moment);
    if (gatherer_.is_full()) {
        close(observer);
    }
}

void Digest::close(const Observer& observer) {
    if (gatherer_.is_empty()) {
        return;
    }
    const Evidence& second = gatherer_.finish(observer);
    if (!stretches_.empty() && to_seconds(second.to - stretches_.back().from) <= grain_seconds_ &&
        (stretches_.size() >= most_stretches || alike(stretches_.back(), second))) {
        stretches_.back().add(second);
    } else {
        stretches_.push_back(second);
    }
    gatherer_.clear();
}

void Digest::age(Instant now, Duration horizon) {
    constexpr int parts_of_its_age = 12;
    std::vector<Evidence> kept;
    for (Evidence& stretch : stretches_) {
        const Duration age = now - stretch.to;
        if (!kept.empty() && stretch.to - kept.back().from <= age / parts_of_its_age) {
            kept.back().add(stretch);
        } else if (age <= horizon) {
            kept.push_back(std::move(stretch));
        }
    }
    stretches_ = std::move(kept);
}

Behaviour::Behaviour(const Load& load) : seconds_(load.ledger.total()) {
    const Ledger& ledger = load.ledger;
    for (std::size_t i = 0; i < uses.size(); ++i) {
        parts_[i] = ledger[uses[i].use];
    }
    const auto tell_apart = [&](Use from, std::size_t to, double seconds) {
        parts_[static_cast<std::size_t>(from)] -= seconds;
        parts_[uses.size() + to] = seconds;
    };
    tell_apart(Use::working, 0, ledger[Category::small_kernels]);
    tell_apart(Use::working, 1, std::min(ledger[Category::kernels], load.level(Signal::memory_busy) * seconds_));
    tell_apart(Use::cpu_wait, 2, ledger[Category::launches]);
}

void Behaviour::add(const Behaviour& other) {
    seconds_ += other.seconds_;
    std::ranges::transform(parts_, other.parts_, parts_.begin(), std::plus());
}

double Behaviour::distance(const Behaviour& other) const {
    double sum = 0;
    for (std::size_t i = 0; i < parts_.size() && seconds_ > 0 && other.seconds_ > 0; ++i) {
        sum += std::abs((parts_[i] / seconds_) - (other.parts_[i] / other.seconds_));
    }
    return sum / 2;
}

} // namespace gpuscope::evidence
