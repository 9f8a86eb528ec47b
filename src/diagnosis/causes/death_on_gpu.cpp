// A job's death of a GPU's error, or of its full memory.

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "diagnosis/causes/death.hpp"
#include "diagnosis/gpu_errors.hpp"

namespace gpuscope::causes {
namespace {

/// Of a card. One allocation of this size is to blame itself. A smaller one is only the last straw.
constexpr double huge_allocation = 0.25;
/// Of a card. Every job leaves a little cache in pieces, and a desktop takes a little too.
constexpr double notable_holding = 0.05;

std::optional<Death> of_little_headroom(const Case& at) {
    const std::vector<Counts>& moments = at.run->last_minute->moments;
    std::optional<Death> death;
    double least = fatal_headroom;
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        const Counts counts = place < moments.size() ? moments[place] : Counts();
        if (const double free = counts.least_free_bytes / card.total_bytes.value_or(1); free < least) {
            least = free;
            const bool pool = card.is_only_pool(counts.peak_used_bytes);
            death = Death{"full-gpu",
                          free < threshold::little_headroom && !pool ? likely : possible,
                          Remedy::less_memory,
                          {},
                          {place}};
            death->facts.number("headroom_bytes", counts.least_free_bytes)
                .number("headroom_percent", 100 * free)
                .flag("pool", pool);
        }
    }
    return death;
}

/// The card that the process was on in its last seconds, or else the job's fullest. None if the job has none.
std::optional<std::size_t> card_of_failure(const Case& at) {
    const std::optional<deaths::Casualty>& first = at.run->casualties->first;
    const std::vector<Counts>& minute = at.run->last_minute->minute;
    const auto is_first = [&](const MemorySplit::Holder& holder) {
        return first && holder.pid == first->thread.pid &&
               (!holder.identity || holder.identity->key.host == first->thread.host);
    };
    Cards cards = at.setting.counted();
    std::erase_if(cards, [&](std::size_t card) { return card >= minute.size() || !minute[card].fullest; });
    const auto found = std::ranges::max_element(cards, {}, [&](std::size_t card) {
        return std::pair(std::ranges::any_of(minute[card].fullest->holders, is_first), minute[card].peak_used_bytes);
    });
    return found == cards.end() ? std::nullopt : std::optional(*found);
}

/// Gives what other programs held. The readings stand in for what the message does not say.
double add_readings(const Case& at, std::size_t place, deaths::FailedAllocation& failed, Facts& facts) {
    const evidence::LastMinute& last = *at.run->last_minute;
    const bool is_recent = place < last.moments.size() && last.moments[place].fullest;
    const MemorySplit& split = *(is_recent ? last.moments : last.minute)[place].fullest;
    const int pid = at.run->casualties->first.value_or(deaths::Casualty()).thread.pid;
    double of_strangers = 0;
    double of_others = 0;
    std::vector<fact::Thread> strangers;
    for (const MemorySplit::Holder& holder : split.holders) {
        of_others += holder.pid != pid && holder.owner != Owner::unknown ? holder.bytes.value_or(0) : 0;
        if (holder.owner == Owner::stranger) {
            of_strangers += holder.bytes.value_or(0);
            strangers.push_back({holder.pid, holder.identity});
        }
    }
    // JAX and TensorFlow allocate inside their pool, of which the driver knows nothing.
    const Frameworks frameworks = at.setting.frameworks_on({place});
    const bool has_pool = frameworks.has(Framework::jax) || frameworks.has(Framework::tensorflow);
    if (!failed.free_bytes.known() && !has_pool) {
        failed.free_bytes = split.free_bytes;
        facts.flag("free_is_polled");
    }
    failed.total_bytes = failed.total_bytes.known() ? failed.total_bytes : split.total_bytes;
    facts.set("strangers", std::move(strangers)).number("others_bytes", of_others > 0 ? Reading(of_others) : Reading());
    return of_strangers;
}

Death of_failed_allocation(const Case& at, deaths::FailedAllocation failed) {
    Death death{"failed-allocation", confirmed, Remedy::less_memory};
    Facts& facts = death.facts;
    double of_strangers = 0;
    const bool tells_all = failed.process_bytes.known() && failed.total_bytes.known() && failed.free_bytes.known();
    if (const std::optional<std::size_t> card = card_of_failure(at)) {
        death.cards = {*card};
        of_strangers = add_readings(at, *card, failed, facts);
    }
    const double total = failed.total_bytes.value_or(most_bytes);
    if (tells_all) {
        const double rest = total - failed.free_bytes.value() - failed.process_bytes.value();
        facts.number("others_bytes", rest >= notable_unattributed_bytes ? Reading(rest) : Reading());
    }
    const double asked = failed.asked_bytes.value_or(0);
    const double own = failed.tensor_bytes.value_or(0) + failed.cache_bytes.value_or(0);
    const double free = failed.free_bytes.value_or(total);
    const double allowed = std::max(failed.limit_bytes.value_or(most_bytes) - own, 0.0);
    const double excess = asked - std::min(free, allowed);
    const bool exceeds_gpu = asked > total;
    // Without a size, memory that is held by others is to blame if it is much.
    const auto would_do = [&](double bytes) {
        return !exceeds_gpu && bytes >= std::max(excess, (asked > 0 ? notable_holding : huge_allocation) * total);
    };
    const bool is_capped = !exceeds_gpu && asked > allowed && asked <= free;
    const bool is_crowded = !is_capped && would_do(of_strangers);
    const bool is_fragmented = !is_capped && !is_crowded && would_do(failed.cache_bytes.value_or(0));
    death.remedy = is_crowded ? Remedy::own_gpu : Remedy::less_memory;
    facts.number("asked_bytes", failed.asked_bytes)
        .number("free_bytes", failed.free_bytes)
        .number("total_bytes", failed.total_bytes)
        .number("tensor_bytes", failed.tensor_bytes)
        .number("cache_bytes", failed.cache_bytes)
        .number("limit_bytes", failed.limit_bytes)
        .number("excess_bytes", excess > 0 ? Reading(excess) : Reading())
        .flag("exceeds_gpu", exceeds_gpu)
        .flag("is_capped", is_capped)
        .flag("is_crowded", is_crowded)
        .flag("is_fragmented", is_fragmented)
        .flag("is_huge", !is_capped && !is_crowded && !is_fragmented && asked >= huge_allocation * total);
    return death;
}

} // namespace

std::optional<Death> of_gpu_fault(const Case& at, const ProcessEnd& end) {
    const evidence::LastMinute& last = *at.run->last_minute;
    const int signal = deaths::signal_of(end);
    // No error of a GPU brings these about.
    if (signal == SIGINT || signal == SIGHUP || signal == SIGPIPE ||
        (deaths::has_own_error(end) && !deaths::speaks_of_gpu(end) && !deaths::has_timed_out(end))) {
        return std::nullopt;
    }
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        for (const Event& event : errors_on(at.setting, card)) {
            // A job can hang for long before it gives up: NCCL waits ten minutes under PyTorch.
            const Aftermath then = aftermath(at.setting, card, event);
            if ((then == Aftermath::work_stopped && event.time < last.end()) ||
                (then != Aftermath::went_on && last.has(event.time))) {
                const bool soon = to_seconds(last.end() - event.time) <= threshold::last_moments_seconds;
                Death death{.form = "gpu-error", .confidence = soon ? likely : possible, .cards = {place}};
                death.facts.set("events", std::vector<fact::TimedEvent>{{at.setting.time_of(event.time), event}});
                return death;
            }
        }
    }
    for (const Card& card : at.setting.cards) {
        for (const Card::Fault& fault : card.faults) {
            if (is_one_of(fault.notice.id, "recovery fabric not-ready") && may_be_the_jobs(at.setting, card) &&
                fault.to >= card.read_to && (last.has(fault.from) || card.worked_at == Instant())) {
                Death death{"gpu-error"};
                death.facts.set("faults", std::vector{fault.notice});
                return death;
            }
        }
    }
    return std::nullopt;
}

std::optional<Death> of_full_gpu(const Case& at, const ProcessEnd& end) {
    if (const auto failed = deaths::failed_allocation(end)) {
        return of_failed_allocation(at, *failed);
    }
    // A failed allocation is an error that the program sees. It exits, aborts, or crashes on the null pointer.
    const int signal = deaths::signal_of(end);
    const bool may_be = (signal == 0 || signal == SIGABRT || signal == SIGSEGV) && deaths::has_failed(end) &&
                        (deaths::error_line(end).empty() || contains(lower_case(end.error_message), "out of memory"));
    return may_be ? of_little_headroom(at) : std::nullopt;
}

void add_holders(const Case& at, const Cards& cards, Facts& facts) {
    const std::vector<Counts>& minute = at.run->last_minute->minute;
    const auto peak = [&](std::size_t card) {
        return card < minute.size() && minute[card].fullest ? minute[card].peak_used_bytes : -1;
    };
    if (const auto card = std::ranges::max_element(cards, {}, peak); card != cards.end() && peak(*card) >= 0) {
        facts.set("fullest_gpu", at.setting.devices({*card}))
            .set("holders", minute[*card].fullest)
            .flag("slice", at.setting.cards[*card].memory_is_of_slice);
    }
}

} // namespace gpuscope::causes
