#include <algorithm>

#include "base/text.hpp"
#include "diagnosis/causes/cause.hpp"
#include "diagnosis/polling/estimator.hpp"

namespace gpuscope::causes {
namespace {

using evidence::ThreadUse;

Reading share_in_driver(const ThreadUse& use) {
    return use.sampled_seconds > 0 ? Reading(use.in_driver_seconds / use.sampled_seconds) : Reason::not_recorded;
}

/// /proc cannot tell a spinning thread from one that works. Without samples, only one that never rests is suspect.
double burnt_seconds(const ThreadUse& use) {
    if (const Reading share = share_in_driver(use); share.known()) {
        return share.value() >= threshold::often_in_driver ? share.value() * use.beside_cpu_seconds : 0;
    }
    return use.beside_cpu_seconds >= threshold::hot * use.beside_seconds ? use.beside_cpu_seconds : 0;
}

Cards cards_of(const Case& at, const std::vector<const ThreadUse*>& spinners) {
    Cards cards = at.setting.counted();
    std::erase_if(cards, [&](std::size_t card) {
        if (at.setting.info.has_job()) {
            const std::string& host = at.setting.cards[card].device.host;
            return !host.empty() &&
                   std::ranges::none_of(spinners, [&](const ThreadUse* use) { return use->identity->host == host; });
        }
        return std::ranges::none_of(at.setting.cards[card].users, [&](const auto& user) {
            return std::ranges::any_of(spinners, [&](const ThreadUse* use) { return use->identity->key == user->key; });
        });
    });
    return cards;
}

/// Null if its calls were not traced. Where several hosts have its PID, it is the one of its rank or its GPUs.
const TracedProcess* traced_process(const Case& at, const ProcessIdentity& who, const Cards& cards) {
    const auto is_on_cards = [&](const TracedProcess& process) {
        return std::ranges::any_of(cards, [&](std::size_t card) {
            return std::ranges::count(process.gpus, at.setting.cards[card].device.uuid, &TracedGpu::uuid) > 0;
        });
    };
    const TracedProcess* found = nullptr;
    for (const TracedProcess& process :
         at.trace() != nullptr ? at.trace()->processes : std::span<const TracedProcess>()) {
        if (process.pid == who.key.pid && (!who.rank || process.rank == who.rank) &&
            process.figures.has(TraceKind::budget) && (found == nullptr || !is_on_cards(*found))) {
            found = &process;
        }
    }
    return found != nullptr && !found->figures.calls_unknown() ? found : nullptr;
}

void find_cpu_spin(Case& at) {
    // Of the time that is judged. A thread that spins for less is not worth a word.
    constexpr double least_share = 0.25;
    std::vector<const ThreadUse*> spinners;
    double burnt = 0;
    for (const ThreadUse& use : at.polled().threads) {
        if (burnt_seconds(use) >= std::max(threshold::lasting_seconds, least_share * at.ledger().judged())) {
            spinners.push_back(&use);
            burnt += burnt_seconds(use);
        }
    }
    // A thread that launches kernels or calls CUDA's set-up is in the driver too, but the GPU waits for that one.
    if (spinners.empty() ||
        at.ledger().share(Category::launches) + at.ledger().share(Category::setup) >= threshold::notable_wait) {
        return;
    }
    const ThreadUse& first = *std::ranges::max(spinners, {}, [](const ThreadUse* use) { return burnt_seconds(*use); });
    const Cards cards = cards_of(at, spinners);
    const Reading share = share_in_driver(first);
    const TracedProcess* const process = traced_process(at, *first.identity, cards);
    const TraceTotals waits = process != nullptr ? process->figures.sum(TraceKind::blocked).totals : TraceTotals();
    const bool has_blocking_waits =
        contains(at.setting.info.injected, "blocking-sync") && at.setting.vendor_of(cards) == Vendor::nvidia;
    // The burnt time is of all the threads that spin, and a process is blocked only once at a time.
    const bool synchronises = waits.seconds > 0 && !has_blocking_waits &&
                              at.trace()->figures.sum(TraceKind::blocked).totals.seconds >=
                                  threshold::often_in_driver * std::min(burnt, at.ledger().judged());
    const bool is_sure = synchronises || share.value_or(0) >= threshold::only_in_driver;
    if (process != nullptr && !is_sure && at.account.job.is_traced()) {
        return;
    }
    const bool polls = has_blocking_waits || (process != nullptr && is_sure && !synchronises);
    const bool is_scarce = evidence::is_short_of_cores(at.polled().lead);
    Finding& finding = at.raise(polls                      ? "polls"
                                : is_sure || share.known() ? "spins"
                                                           : "may-spin",
                                is_scarce ? warning : info,
                                is_sure         ? confirmed
                                : share.known() ? likely
                                                : possible,
                                cards, polls ? std::nullopt : std::optional(Remedy::blocking_waits));
    finding.location = synchronises
                           ? lines::line_of_calls(at.period.blame, TraceKind::blocked)
                           : lines::line_of_samples(at.period.blame, {lines::Role::wait, lines::Role::download});
    finding.facts
        .set("thread", std::vector<fact::Thread>{{first.identity->key.pid, first.identity, first.tid, first.name}})
        .number("core_seconds", burnt)
        .number("cpu_percent", 100 * first.beside_cpu_seconds / first.beside_seconds)
        .number("other_threads", spinners.size() > 1 ? Reading(static_cast<double>(spinners.size() - 1)) : Reading())
        .number("pid", first.identity->key.pid)
        .number("tid", first.tid == 0 ? Reading() : Reading(first.tid))
        .number("rank", first.identity->rank ? Reading(*first.identity->rank) : Reading())
        .number("driver_percent", share.scaled(100))
        .number("blocked_seconds", process != nullptr ? Reading(waits.seconds) : Reading())
        .number("blocked_count", process != nullptr ? Reading(waits.count) : Reading())
        .flag("cores_are_scarce", is_scarce);
}

const Cause cpu_spin("cpu-spin", Cause::any_period, find_cpu_spin);

} // namespace
} // namespace gpuscope::causes
