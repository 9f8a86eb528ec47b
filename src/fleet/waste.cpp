#include "fleet/waste.hpp"

#include <map>

#include "base/text.hpp"
#include "fleet/waste_idle.hpp"
#include "model/clock_reasons.hpp"

namespace gpuscope::waste {
namespace {

constexpr std::size_t most_periods = 120;

void add(Mean& mean, Reading reading, double seconds) {
    mean = reading.known() ? Mean{mean.integral + (reading.value() * seconds), mean.seconds + seconds} : mean;
}

template <class T> void add(PerState<T>& sums, const PerState<T>& more) {
    std::ranges::transform(sums.items, more.items, sums.items.begin(), std::plus());
}

void add(Account& account, const Account& more) {
    add(account.seconds, more.seconds);
    add(account.now, more.now);
    account.held_seconds += more.held_seconds;
    account.wasted_seconds += more.wasted_seconds;
    add_known(account.wasted_joules, more.wasted_joules);
    for (Mean Account::* const mean : {&Account::utilization_percent, &Account::sm_active_percent}) {
        (account.*mean).integral += (more.*mean).integral;
        (account.*mean).seconds += (more.*mean).seconds;
    }
}

class SummaryBuilder {
public:
    explicit SummaryBuilder(const Fleet& fleet)
        : fleet_(fleet), points_(fleet.axis.size()), per_period_((points_ + most_periods - 1) / most_periods) {
        summary_.timeline.resize(points_ == 0 ? 0 : (points_ + per_period_ - 1) / per_period_);
        // The last is for GPUs whose holder is unknown.
        for (std::size_t i = 0; i <= fleet.holders.size(); ++i) {
            const Holder holder = i < fleet.holders.size() ? fleet.holders[i] : Holder();
            subtotals_.push_back({&subtotal_of(users_, {.user = holder.user}),
                                  &subtotal_of(namespaces_, {.pod_namespace = holder.pod_namespace}),
                                  holder.job.empty() ? nullptr : &subtotal_of(jobs_, holder)});
        }
        for (const Event& event : fleet.events) {
            if (event.kind == EventKind::xid) {
                last_xids_[static_cast<std::size_t>(event.gpu_index)] = event_text(event);
            }
        }
    }

    void add_gpu(std::size_t index, const StateHistory& history) {
        const FleetGpu& gpu = fleet_.gpus[index];
        if (summary_.hosts.empty() || summary_.hosts.back().host != gpu.device.host) {
            summary_.hosts.push_back({.host = gpu.device.host});
        }
        summary_.hosts.back().gpus.push_back(index);
        summary_.gpus.push_back({.now = history[points_], .since = history.since()});
        const IdleTime idle(fleet_, gpu, history);
        for (std::size_t point = 0; point <= points_; ++point) {
            if (history[point]) {
                add_point(index, history, idle, point);
            }
        }
        if (const auto now = history[points_];
            now && *now != State::working && *now != State::free && *now != State::unknown) {
            add_trouble(index, history);
        }
    }

    Summary finish() {
        for (std::size_t period = 0; period < summary_.timeline.size(); ++period) {
            Period& each = summary_.timeline[period];
            each.end = fleet_.axis.end(std::min((period + 1) * per_period_, points_) - 1);
            for (double& gpus : each.gpus.items) {
                gpus /= to_seconds(each.end - fleet_.axis.start(period * per_period_));
            }
        }
        summary_.users = ranked(users_);
        summary_.jobs = ranked(jobs_);
        summary_.namespaces = ranked(namespaces_);
        if (summary_.namespaces.size() == 1 && summary_.namespaces.front().holder == Holder()) {
            summary_.namespaces.clear();
        }
        for (auto& [key, trouble] : troubles_) {
            summary_.troubles.push_back(std::move(trouble));
        }
        std::ranges::stable_sort(summary_.troubles, std::greater(), [](const Trouble& trouble) {
            return std::tuple(trouble.state != State::silent, trouble.wasted_seconds, trouble.gpus.size());
        });
        return std::move(summary_);
    }

private:
    static Subtotal& subtotal_of(std::map<Holder, Subtotal>& subtotals, const Holder& holder) {
        return subtotals.try_emplace(holder, Subtotal{holder}).first->second;
    }

    static void charge(Subtotal& subtotal, const Account& account, std::size_t gpu) {
        add(subtotal.account, account);
        if (subtotal.gpus.empty() || subtotal.gpus.back() != gpu) {
            subtotal.gpus.push_back(gpu);
        }
    }

    static std::vector<Subtotal> ranked(std::map<Holder, Subtotal>& subtotals) {
        std::vector<Subtotal> list;
        for (auto& [holder, subtotal] : subtotals) {
            if (!subtotal.gpus.empty()) {
                list.push_back(std::move(subtotal));
            }
        }
        std::ranges::stable_sort(list, std::greater(), [](const Subtotal& subtotal) {
            return std::pair(subtotal.account.wasted_seconds, subtotal.account.held_seconds);
        });
        return list;
    }

    /// `idle` is the holder's idle time in the step, which may also have work in it.
    static Account account_of(const StateHistory& history, std::size_t point, const FleetGpu& gpu,
                              const Holding& holding, double idle) {
        Account account;
        const State state = *history[point];
        const double seconds = holding.share * history.seconds(point);
        const bool is_split = state == State::working || state == State::idle;
        account.seconds[State::idle] += idle;
        account.seconds[is_split ? State::working : state] += seconds - idle;
        account.wasted_seconds = is_split ? idle : history.wasted(point) * seconds;
        if (const Reading watts = gpu.metrics["power_watts"][point]; watts.known()) {
            const double resting = is_split && (state == State::working || idle < seconds)
                                       ? gpu.of_tiles(OfTiles::least_watts)[point].value_or(watts.value())
                                       : watts.value();
            account.wasted_joules = resting * (state == State::stalled ? seconds : idle);
        }
        account.held_seconds = seconds;
        const Reading own = holding.utilization_percent;
        add(account.utilization_percent, own.known() ? own : gpu.metrics["utilization_percent"][point], seconds);
        // The step's mean is scaled to this holder's part in the work.
        const Reading scale = percent_of(own, gpu.metrics["utilization_percent"][point]).scaled(percent);
        const Reading sm = gpu.metrics["sm_active_percent"][point];
        add(account.sm_active_percent, sm.known() ? std::min(sm.value() * scale.value_or(1), 100.0) : sm, seconds);
        return account;
    }

    void add_point(std::size_t index, const StateHistory& history, const IdleTime& idle, std::size_t point) {
        const FleetGpu& gpu = fleet_.gpus[index];
        const State state = *history[point];
        const double seconds = history.seconds(point);
        const std::vector<Holding> held = history.holdings(point);
        Account all;
        double rest = seconds;
        counted_.clear();
        for (const Holding& holding : held) {
            const Account own = account_of(history, point, gpu, holding, idle.seconds(point, holding));
            add(all, own);
            rest = std::max(rest - (holding.share * seconds), 0.0);
            for (Subtotal* subtotal : subtotals_[holding.holder]) {
                if (subtotal == nullptr) {
                    continue;
                }
                charge(*subtotal, own, index);
                if (point == points_ && std::ranges::count(counted_, subtotal) == 0) {
                    ++counted_.emplace_back(subtotal)->account.now[state];
                }
            }
        }
        all.seconds[held.empty() ? state : State::free] += rest;
        all.wasted_seconds += held.empty() ? history.wasted(point) * seconds : 0;
        if (point > 0 && point < points_ && history[point - 1] && history[point + 1]) {
            all.seconds[State::silent] += to_seconds(history.seen_from(point) - history.start(point));
        }
        all.now[state] = point == points_ ? 1 : 0;
        if (state == State::lost) { // Nobody holds it, but it is part of the total waste.
            charge(subtotal_of(namespaces_, {}), all, index);
        }
        for (Account* account : {&summary_.total, &summary_.hosts.back().account, &summary_.gpus.back().account}) {
            add(*account, all);
        }
        if (point < points_) {
            add(summary_.timeline[point / per_period_].gpus, all.seconds);
        }
    }

    void add_trouble(std::size_t index, const StateHistory& history) {
        const FleetGpu& gpu = fleet_.gpus[index];
        const State state = *history[points_];
        const bool is_holders = state == State::idle || state == State::stalled;
        const auto holdings_at = [&](std::size_t point) {
            return is_holders ? history.holdings(point) : std::vector<Holding>{{fleet_.holders.size(), 1}};
        };
        for (const Holding& holding : holdings_at(points_)) {
            const Holder holder = holding.holder < fleet_.holders.size() ? fleet_.holders[holding.holder] : Holder();
            Trouble& trouble = troubles_[{state, holder, holder.job.empty() ? gpu.device.host : ""}];
            trouble.state = state;
            trouble.holder = holder;
            if (trouble.gpus.empty() || trouble.gpus.back() != index) {
                trouble.gpus.push_back(index);
            }
            // Whoever joined others on an idle GPU answers only for the time since.
            const std::size_t onset = history.onset();
            Instant since = never;
            for (std::size_t point = onset; point <= points_; ++point) {
                const Instant from = point == onset ? history.step_since() : history.seen_from(point);
                const Instant end = point < points_ ? history.start(point + 1) : fleet_.present;
                const double lost = state == State::silent
                                        ? to_seconds(end - from)
                                        : to_seconds(end - history.seen_from(point)) * history.wasted(point);
                for (const Holding& then : holdings_at(point)) {
                    if (then.holder == holding.holder) {
                        since = std::min(since, from);
                        trouble.wasted_seconds += lost * then.share;
                    }
                }
            }
            // An idle spell may have begun within a step that also had work.
            const Instant began = std::min(since, history.idle_since(holding.holder).value_or(never));
            trouble.wasted_seconds += to_seconds(since - began) * holding.share;
            trouble.since = std::min(trouble.since, began);
            if (state == State::throttled) {
                trouble.cause = clock_reasons_text(slowing_reasons(gpu, points_));
            } else if (state == State::lost && last_xids_.contains(index)) {
                trouble.cause = last_xids_[index];
            }
        }
    }

    const Fleet& fleet_;
    std::size_t points_;
    std::size_t per_period_;
    Summary summary_;
    std::map<Holder, Subtotal> users_;
    std::map<Holder, Subtotal> jobs_;
    std::map<Holder, Subtotal> namespaces_;
    std::vector<std::array<Subtotal*, 3>> subtotals_; ///< each holder's user, namespace, and job if it has one
    std::vector<Subtotal*> counted_;
    std::map<std::tuple<State, Holder, std::string>, Trouble> troubles_;
    std::map<std::size_t, std::string> last_xids_;
};

} // namespace

Summary summarise(const Fleet& fleet) {
    const std::map<std::string, ModelPeaks> models = peaks_of_models(fleet);
    SummaryBuilder builder(fleet);
    for (std::size_t i = 0; i < fleet.gpus.size(); ++i) {
        builder.add_gpu(i, StateHistory(fleet, fleet.gpus[i], models.at(fleet.gpus[i].device.name)));
    }
    return builder.finish();
}

std::string places_text(const Fleet& fleet, const std::vector<std::size_t>& gpus, std::size_t most) {
    std::vector<std::string> hosts;
    const auto device = [&](std::size_t i) -> const Device& { return fleet.gpus[gpus[i]].device; };
    for (std::size_t first = 0, end = 1; first < gpus.size(); first = end++) {
        for (; end < gpus.size() && device(end).host == device(first).host &&
               device(end).index_on_host() == device(end - 1).index_on_host() + 1;
             ++end) {
        }
        const bool goes_on = first > 0 && device(first - 1).host == device(first).host;
        (goes_on ? hosts.back() : hosts.emplace_back()) +=
            (goes_on ? formatted(",{}", device(first).index_on_host()) : device(first).label()) +
            (end - first > 1 ? formatted("-{}", device(end - 1).index_on_host()) : "");
    }
    if (const std::size_t count = hosts.size(); count > most) {
        hosts.resize(most);
        hosts.push_back("and " + counted(count - most, "more host", "more hosts"));
    }
    return join(hosts, " ");
}

} // namespace gpuscope::waste
