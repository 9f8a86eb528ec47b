#include "diagnosis/ledger/stragglers.hpp"

#include <algorithm>
#include <cmath>

#include "diagnosis/lines/hotspots.hpp"
#include "diagnosis/polling/estimator.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope {
namespace {

using evidence::Signal;
using lines::Charge;
using lines::Stage;

/// Chance gives the last of a thousand equal ranks a lead of about 3.3 standard errors.
constexpr double sure_errors = 4.5;
/// Of the time. Ranks that do the same work still differ a little in each iteration.
constexpr double least_changing_wait = 0.15;
/// Of its lead. A rank that waits for less than this never catches up with its GPU, so nothing hides its own work.
constexpr double hardly_any_wait = 0.15;

/// The seconds of one rank, without pauses.
struct Tally {
    double behind = 0;
    double lost_behind = 0; ///< of those, with an idle GPU
    double waiting = 0;
    double waiting_for_others = 0;
    double in_collectives = 0; ///< of `waiting`, where the stack shows the call
};

std::vector<Tally> tallies_of(const lines::Blame& blame, const Ledger& ledger) {
    std::vector<Tally> tallies(blame.lanes.size());
    for (const Charge& charge : blame.charges) {
        if (blame.counts(charge, ledger)) {
            Tally& tally = tallies[charge.lane];
            const double waiting = charge.stage == Stage::waits ? charge.seconds * (1 - charge.standing.paused) : 0;
            tally.behind += charge.standing.behind * charge.seconds;
            tally.lost_behind += charge.standing.behind * charge.lost_seconds;
            tally.waiting += waiting;
            tally.waiting_for_others += std::max(charge.standing.ahead - charge.standing.paused, 0.0) * charge.seconds;
            tally.in_collectives += charge.role == lines::Role::peer ? waiting : 0;
        }
    }
    return tallies;
}

double mean_of(const std::vector<Tally>& tallies, double Tally::* part) {
    double sum = 0;
    for (const Tally& tally : tallies) {
        sum += tally.*part;
    }
    return sum / static_cast<double>(tallies.size());
}

/// A rank in `.item()` may also wait for its own kernels. Then the counters show that its card is at work. None if they
/// do, and otherwise how sure it is that the ranks waited for each other for that share of the time.
std::optional<Basis> basis_of_wait(const lines::Blame& blame, const std::vector<Tally>& tallies,
                                   const evidence::Evidence& polled, double share) {
    if (2 * mean_of(tallies, &Tally::in_collectives) > mean_of(tallies, &Tally::waiting_for_others)) {
        return Basis::sampled;
    }
    const auto waiter = std::ranges::max_element(tallies, {}, &Tally::waiting_for_others) - tallies.begin();
    const std::optional<std::size_t> card = blame.lanes[static_cast<std::size_t>(waiter)].card;
    const evidence::Load& load = card ? polled.gpu(*card) : polled.lead;
    if (1 - lines::share_at_work(load) >= share / 2) {
        return Basis::sampled;
    }
    return load[Signal::sm].known() ? std::nullopt : std::optional(Basis::inferred);
}

/// The share of a rank's time behind the others that its kernels did not hide, and how sure that is.
std::pair<double, Basis> exposure_of(const lines::Blame& blame, const Tally& tally, double lead, bool has_counters) {
    if (tally.waiting < hardly_any_wait * lead) {
        return {1, Basis::sampled};
    }
    // The others' collectives keep a shared card at 100%, and only its counters tell them from work.
    if (blame.lanes_share_cards && !has_counters && tally.waiting < lead && 2 * tally.lost_behind < tally.behind) {
        return {1, Basis::inferred};
    }
    return {tally.behind > 0 ? tally.lost_behind / tally.behind : 0, Basis::sampled};
}

/// The line at which the straggler, or any rank if that changes, was behind for most time.
void name_the_line(const lines::Blame& blame, const Ledger& ledger, Imbalance& found) {
    const bool changes = found.kind == Imbalance::Kind::changing;
    const auto others = static_cast<double>(blame.lanes.size() - 1);
    std::vector<lines::Cost> costs;
    for (const Charge& charge : blame.charges) {
        const double weight = changes || charge.lane == found.straggler ? 1 : -1 / others;
        if (blame.counts(charge, ledger) && charge.standing.behind > 0) {
            costs.push_back({lines::site_of(*blame.table, charge.stack, charge.worker_stack), charge.thread,
                             charge.lane, charge.category.value_or(Category::host_code), Basis::sampled, charge.state,
                             weight * charge.standing.behind * charge.seconds, &charge});
        }
    }
    std::erase_if(costs, [](const lines::Cost& cost) { return lines::place_of(cost.site) == nullptr; });
    if (!costs.empty()) {
        const auto line_of = [](const lines::Cost& cost) { return lines::line_key(*lines::place_of(cost.site)); };
        const lines::LineKey line = lines::heaviest(costs, line_of).first;
        std::erase_if(costs, [&](const lines::Cost& cost) { return cost.seconds <= 0 || line_of(cost) != line; });
    }
    found.line = costs.empty() ? std::nullopt : std::optional(lines::hotspot_of(*blame.table, std::move(costs)));
}

} // namespace

std::optional<Imbalance> find_straggler(const lines::Blame& blame, const evidence::Evidence& polled,
                                        const Ledger& ledger) {
    const double seconds = ledger.judged() - ledger[Category::hang];
    if (!blame.lanes_meet || seconds < threshold::lasting_seconds) {
        return std::nullopt;
    }
    const std::vector<Tally> tallies = tallies_of(blame, ledger);
    const auto count = static_cast<double>(tallies.size());
    const auto last = std::ranges::max_element(tallies, {}, &Tally::behind);
    const auto place = static_cast<std::size_t>(last - tallies.begin());
    const double usual = mean_of(tallies, &Tally::behind);
    const double waited = mean_of(tallies, &Tally::waiting_for_others);
    const double lead = std::min((last->behind - usual) * count / (count - 1), waited * count / (count - 1));
    const double error = std::sqrt(usual * (1 - std::min(usual / seconds, 1.0)) * blame.lanes[place].sample_seconds);
    const double sure_wait = waited - (blame.blur * seconds);
    const bool is_fixed = lead >= sure_errors * error && 2 * (last->behind - usual) >= sure_wait;
    const Tally mean{usual, mean_of(tallies, &Tally::lost_behind), mean_of(tallies, &Tally::waiting)};
    const auto [exposure, exposure_basis] =
        exposure_of(blame, is_fixed ? *last : mean, is_fixed ? lead : waited, polled.lead[Signal::sm].known());
    const double share = exposure * (is_fixed ? lead : sure_wait) / seconds;
    const std::optional<Basis> basis = basis_of_wait(blame, tallies, polled, share);
    if (!basis || share < (is_fixed ? threshold::notable_cost : least_changing_wait)) {
        return std::nullopt;
    }
    Imbalance found{.kind = is_fixed ? Imbalance::Kind::starved : Imbalance::Kind::changing,
                    .gauge = Imbalance::Gauge::stacks,
                    .basis = std::min(*basis, exposure_basis),
                    .spins = true,
                    .straggler = place,
                    .exposure = exposure};
    for (std::size_t lane = 0; lane < tallies.size(); ++lane) {
        const SampledThread& thread = blame.table->threads[blame.lanes[lane].thread];
        const double own = is_fixed ? std::min(last->behind - tallies[lane].behind, tallies[lane].waiting_for_others)
                                    : tallies[lane].waiting_for_others * sure_wait / waited;
        found.members.push_back({.card = blame.lanes[lane].card.value_or(Imbalance::no_card),
                                 .work = tallies[lane].behind / seconds,
                                 .waiting = std::min(exposure * own / ledger.judged(), 1.0),
                                 .traced = {{.pid = thread.pid, .rank = thread.rank}}});
    }
    name_the_line(blame, ledger, found);
    return found;
}

double paused_seconds(const lines::Blame& blame, const Ledger& ledger) {
    std::vector<double> seconds(blame.lanes.size() + 1);
    for (const Charge& charge : blame.charges) {
        seconds[charge.lane] += blame.counts(charge, ledger) ? charge.standing.paused * charge.seconds : 0;
    }
    return std::ranges::max(seconds);
}

void book_ranks(const lines::Blame& blame, const std::optional<Imbalance>& straggler, const evidence::Load& load,
                bool is_traced, Ledger& ledger) {
    using enum Category;
    if (!blame.lanes_meet || ledger[own_cores] > ledger[Use::cpu_wait] / 2) {
        return;
    }
    const Basis basis = straggler ? straggler->basis : Basis::sampled;
    Ledger shown;
    for (const Charge& charge : blame.charges) {
        if (!blame.counts(charge, ledger)) {
            continue;
        }
        if (charge.category == collective) {
            shown.add(collective, charge.lost_seconds / static_cast<double>(blame.lanes.size()), basis);
        } else if (charge.stage != Stage::waits) {
            // Python code that all ranks run together may only be the cost of launches.
            const double alone = std::min(charge.standing.behind + charge.standing.paused, 1.0);
            const double exposed = straggler ? straggler->exposure * charge.standing.behind * charge.seconds : 0;
            const double lost = std::max(charge.lost_seconds * (charge.category ? 1 : alone), exposed);
            shown.add(charge.category.value_or(lines::is_on_cpu(charge.state) ? host_code : sleep),
                      charge.standing.last * lost, basis);
        }
    }
    // What polling has right stays. The rest comes from its other guesses, and last from what it took for work.
    const double working = ledger[Use::working];
    constexpr std::array seen{storage, sleep, workers, host_code, collective};
    Ledger booked;
    const auto book = [&](Category from, Category to, Basis how) {
        booked.add(to, shown.take(to, ledger.take(from, shown[to])), how);
    };
    for (const Category to : seen) {
        book(to, to, std::max(ledger.basis(to), basis));
    }
    for (const Category from : {unexplained, sleep, host_code, workers, launches, collective, small_kernels, kernels}) {
        for (const Category to : seen) {
            if (info_of(from).use != Use::working || !(is_traced || to == collective)) {
                book(from, to, basis);
            }
        }
    }
    ledger.add(booked);
    // With no straggler and next to no work, a collective's time is that of its data.
    if (!straggler && lines::share_at_work(load) < threshold::notable_wait) {
        ledger.move(collective, collective, std::max(ledger.basis(collective), Basis::sampled));
    }
    // Where some of the small kernels only waited, the readings say nothing about the size of the others.
    if (working - ledger[Use::working] >= threshold::notable_cost * ledger.judged()) {
        ledger.move(small_kernels, kernels, Basis::inferred);
    }
}

} // namespace gpuscope
