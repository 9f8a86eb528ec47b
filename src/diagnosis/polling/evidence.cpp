#include "diagnosis/polling/evidence.hpp"

#include <algorithm>
#include <span>
#include <tuple>

#include "diagnosis/thresholds.hpp"

namespace gpuscope::evidence {
namespace {

constexpr std::size_t most_threads = 32;

void keep_greater(std::shared_ptr<const MemorySplit>& kept, const std::shared_ptr<const MemorySplit>& other,
                  Reading MemorySplit::* bytes) {
    // A framework's figures come a moment after the driver's. Of equal splits, the one with most tensors is the truest.
    const auto weight = [&](const MemorySplit& split) {
        const MemorySplit::Holder largest = split.holders.empty() ? MemorySplit::Holder() : split.holders.front();
        const double tensors = largest.tensor_bytes.value_or(0);
        return std::tuple((split.*bytes).value_or(0), tensors + largest.cache_bytes.value_or(0), tensors);
    };
    if (other && other != kept && (!kept || weight(*other) > weight(*kept))) {
        kept = other;
    }
}

void add_frame(Evidence& evidence, const Evidence& other) {
    evidence.from = std::min(evidence.from, other.from);
    evidence.to = std::max(evidence.to, other.to);
    evidence.make_room(other.gpus.size());
    for (std::size_t i = 0; i < other.counts.size(); ++i) {
        evidence.counts[i].add(other.counts[i]);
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
    ledger.add(other.ledger, weight);
    seconds += weight * other.seconds;
    readings += weight * other.readings;
}

void Load::set_aside(const Load& other, Category category) {
    ledger.add(category, other.ledger.judged(), Basis::sampled);
    for (const CategoryInfo& each : std::span(categories).subspan(static_cast<std::size_t>(Category::startup))) {
        ledger.add(each.category, other.ledger[each.category], other.ledger.basis(each.category));
    }
}

Reading Load::while_busy(Signal signal) const {
    const double busy = level(Signal::gpm_busy);
    return busy >= threshold::active && (*this)[signal].known() ? Reading(std::min(level(signal) / busy, 1.0))
                                                                : Reason::not_recorded;
}

double Load::activity() const {
    const double total = ledger.total();
    return total > 0 ? ledger.active() / total : 0;
}

void Counts::add(const Counts& other, double weight) {
    for (std::size_t i = 0; i < level_count; ++i) {
        levels[i].least_bytes = std::min(levels[i].least_bytes, other.levels[i].least_bytes);
        levels[i].rises += weight * other.levels[i].rises;
        levels[i].falls += weight * other.levels[i].falls;
        levels[i].rose_at = std::max(levels[i].rose_at, other.levels[i].rose_at);
    }
    least_host_free_bytes = std::min(least_host_free_bytes, other.least_host_free_bytes);
    peak_used_bytes = std::max(peak_used_bytes, other.peak_used_bytes);
    least_free_bytes = std::min(least_free_bytes, other.least_free_bytes);
    for (double Counts::* const sum : {&Counts::unattributed_seconds, &Counts::stranger_seconds, &Counts::stuck_seconds,
                                       &Counts::ecc_errors, &Counts::arrivals, &Counts::process_seconds}) {
        this->*sum += weight * other.*sum;
    }
    keep_greater(fullest, other.fullest, &MemorySplit::used_bytes);
    keep_greater(widest_gap, other.widest_gap, &MemorySplit::unattributed_bytes);
    last = other.last && (!last || other.last->time > last->time) ? other.last : last;
}

const Load& Evidence::gpu(std::size_t card) const {
    static const Load unseen;
    return card < gpus.size() ? gpus[card] : unseen;
}

const Counts& Evidence::counts_of(std::size_t card) const {
    static const Counts unseen;
    return card < counts.size() ? counts[card] : unseen;
}

void Evidence::make_room(std::size_t cards) {
    if (gpus.size() < cards) {
        gpus.resize(cards);
        counts.resize(cards);
    }
}

void Evidence::add(const Evidence& other) {
    add_frame(*this, other);
    for (std::size_t i = 0; i < other.gpus.size(); ++i) {
        gpus[i].add(other.gpus[i]);
    }
    lead.add(other.lead);
    for (const ThreadUse& use : other.threads) {
        add(use);
    }
}

void Evidence::set_aside(const Evidence& other, Category category) {
    add_frame(*this, other);
    for (std::size_t i = 0; i < other.gpus.size(); ++i) {
        gpus[i].set_aside(other.gpus[i], category);
    }
    lead.set_aside(other.lead, category);
}

void Evidence::add(const ThreadUse& use, double weight) {
    auto place = std::ranges::find_if(
        threads, [&](const ThreadUse& each) { return each.tid == use.tid && each.identity->key == use.identity->key; });
    if (place == threads.end()) {
        if (threads.size() == most_threads) { // The newcomer gets its chance to become one of the busiest.
            threads.erase(std::ranges::min_element(threads, {}, &ThreadUse::cpu_seconds));
        }
        place = threads.insert(threads.end(), {.tid = use.tid});
    }
    place->identity = use.identity;
    place->name = use.name;
    place->on_gpu = place->on_gpu || use.on_gpu;
    for (double ThreadUse::* const sum :
         {&ThreadUse::cpu_seconds, &ThreadUse::beside_seconds, &ThreadUse::beside_cpu_seconds,
          &ThreadUse::sampled_seconds, &ThreadUse::in_driver_seconds}) {
        (*place).*sum += weight * use.*sum;
    }
}

} // namespace gpuscope::evidence
