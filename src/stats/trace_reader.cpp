#include "stats/trace_reader.hpp"

#include <algorithm>
#include <cmath>

namespace gpuscope {
namespace {

constexpr std::size_t most_listed_processes = 64;
constexpr std::size_t most_surveyed_processes = 4096;
constexpr std::size_t most_step_sets = 50'000;
/// Pairs of a process and a GPU, in all steps and parts together. Beyond them, processes are summed as one.
constexpr std::size_t most_lanes = 8192;
/// Of each kind in a lane: in the whole, and in all steps and parts together.
constexpr std::size_t most_names = 500;
constexpr std::size_t most_names_in_parts = 5000;
constexpr std::size_t least_names = 12;
/// Every process has a moment of untraced time as it exits.
constexpr double negligible_seconds = 0.005;
/// A window that would have to stand for more times its own length says nothing of that time.
constexpr double most_scale = 500;
/// A process loads its libraries' modules and starts its pools of threads within this time.
constexpr double process_startup_seconds = 8;
/// A loss can be noticed this long after it happened.
constexpr Duration loss_report_delay = 2s;

bool is_untraced(const TraceSum& sum) {
    return sum.kind == TraceKind::budget && sum.name == "untraced";
}

bool is_sane(const TraceTotals& totals) {
    constexpr double beyond_any = 1e18;
    return std::ranges::all_of(std::array{totals.count, totals.seconds, totals.amount, totals.filled_seconds},
                               [](double value) { return std::abs(value) < beyond_any; });
}

void sort_by_work(auto& items) {
    std::ranges::stable_sort(items, std::greater(), [](const auto& each) { return each.figures.useful_seconds(); });
}

/// The sums of the whole, a step or a part.
class Scope {
public:
    explicit Scope(std::size_t names) : names_(names) {}

    /// `room` is for new lanes.
    void add(const TraceLane& lane, TraceKind kind, const TracedItem& item, bool lacks_calls, std::size_t& room) {
        auto place = lanes_.find(lane);
        if (place == lanes_.end()) {
            const TraceLane rest{.gpu_uuid = lane.gpu_uuid, .multiprocessors = lane.multiprocessors};
            place = lanes_.try_emplace(room > 0 ? lane : rest).first;
            room -= room > 0 ? 1 : 0;
        }
        place->second.add(kind, item, names_);
        if (lacks_calls) {
            place->second.set_calls_unknown();
        }
    }

    std::shared_ptr<const TraceSummary> take() {
        if (lanes_.empty()) {
            return nullptr;
        }
        TraceSummary summary;
        std::vector<TracedProcess>& processes = summary.processes;
        std::map<TraceLane::Process, std::size_t> places;
        for (auto& [lane, figures] : std::exchange(lanes_, {})) {
            const auto [place, is_new] = places.try_emplace(lane.process(), processes.size());
            if (is_new) {
                processes.push_back({.pid = lane.pid, .name = lane.process_name, .host = lane.host, .rank = lane.rank});
            }
            TracedProcess& process = processes[place->second];
            figures.drop_negatives();
            process.figures.add(figures);
            if (!lane.gpu_uuid.empty()) {
                add_to(process.gpus, {lane.gpu_uuid, lane.multiprocessors, std::move(figures)});
            }
        }
        for (TracedProcess& process : processes) {
            summary.figures.add(process.figures);
            for (TracedGpu& gpu : process.gpus) {
                gpu.figures.add(TraceKind::blocked, process.figures);
                add_to(summary.gpus, gpu);
            }
        }
        sort_by_work(summary.gpus);
        sort_by_work(processes);
        return std::make_shared<const TraceSummary>(std::move(summary));
    }

private:
    static void add_to(std::vector<TracedGpu>& gpus, TracedGpu gpu) {
        if (const auto same = std::ranges::find(gpus, gpu.uuid, &TracedGpu::uuid); same != gpus.end()) {
            same->multiprocessors = std::max(same->multiprocessors, gpu.multiprocessors);
            same->figures.add(gpu.figures);
        } else {
            gpus.push_back(std::move(gpu));
        }
    }

    std::size_t names_;
    std::map<TraceLane, TraceFigures> lanes_;
};

class Adder {
public:
    Adder(const TraceQuestion& question, const TraceSurvey& survey)
        : question_(question), survey_(survey), steps_(question.steps.size(), Scope(names_in_each(question))),
          parts_(std::max<std::size_t>(question.cuts.size(), 1) - 1, Scope(names_in_each(question))) {
        for (std::size_t i = 0; i < question.steps.size(); ++i) {
            places_.try_emplace(question.steps[i], i);
        }
    }

    void add(const TraceSum& sum) {
        const double share = share_between(sum, question_.from, question_.to);
        if (share <= 0 || !is_sane(sum.totals)) {
            return;
        }
        const TraceSurvey::Scale in_all = survey_.scale(sum);
        add(whole_, sum, share, in_all);
        bool in_the_rest = false;
        for (const std::string& name : sum.steps) {
            if (const auto place = places_.find(name); place != places_.end()) {
                add(steps_[place->second], sum, share, survey_.scale(sum, name));
            } else if (question_.last_step_is_the_rest && !std::exchange(in_the_rest, true)) {
                add(steps_.back(), sum, share, in_all);
            }
        }
        const std::vector<Instant>& cuts = question_.cuts;
        const auto after = static_cast<std::size_t>(std::ranges::upper_bound(cuts, sum.from) - cuts.begin());
        for (std::size_t i = std::max<std::size_t>(after, 1) - 1; i < parts_.size() && cuts[i] <= sum.to; ++i) {
            if (const double own = share_between(sum, cuts[i], cuts[i + 1]); own > 0) {
                add(parts_[i], sum, own, in_all);
            }
        }
    }

    TraceAnswer take() {
        TraceAnswer answer{.whole = whole_.take()};
        std::ranges::transform(steps_, std::back_inserter(answer.steps), &Scope::take);
        std::ranges::transform(parts_, std::back_inserter(answer.parts), &Scope::take);
        return answer;
    }

private:
    static std::size_t names_in_each(const TraceQuestion& question) {
        return std::clamp(most_names_in_parts / (question.steps.size() + question.cuts.size() + 1), least_names,
                          most_names);
    }

    void add(Scope& scope, const TraceSum& sum, double share, const TraceSurvey::Scale& scale) {
        TracedItem item{.name = is_untraced(sum) && scale.has_windows ? std::string(scaled_use) : sum.name,
                        .basis = share < 1 ? Precision::estimate : scale.basis};
        item.totals.add(sum.kind, sum.totals, share * scale.weight);
        item.later_count = sum.kind == TraceKind::setup && survey_.is_later(sum) ? item.totals.count : 0;
        std::size_t unlimited = SIZE_MAX; // The survey limits the whole's.
        std::size_t none = 0;
        scope.add(sum.lane, sum.kind, item, survey_.lacks_calls(sum.lane),
                  !survey_.lists(sum.lane) ? none
                  : &scope == &whole_      ? unlimited
                                           : room_);
    }

    const TraceQuestion& question_;
    const TraceSurvey& survey_;
    std::map<std::string_view, std::size_t> places_;
    Scope whole_{most_names};
    std::vector<Scope> steps_;
    std::vector<Scope> parts_;
    std::size_t room_ = most_lanes;
};

} // namespace

double share_between(const TraceSum& sum, Instant from, Instant to) {
    if (sum.to <= sum.from) {
        return sum.from >= from && sum.from < to ? 1 : 0;
    }
    const Instant start = std::max(sum.from, from);
    const Instant end = std::min(sum.to, to);
    return end > start ? to_seconds(end - start) / to_seconds(sum.to - sum.from) : 0;
}

bool TraceSurvey::Windows::suffice() const {
    return seconds > 0 && seconds * most_scale >= between_seconds;
}

Result<TraceSurvey> TraceSurvey::of(Recording& recording, Instant from, Instant to) {
    TraceSurvey survey;
    return recording
        .read_trace([&](const TraceSum& sum) {
            if (sum.from < to && is_sane(sum.totals)) {
                survey.add(sum, share_between(sum, from, to));
            }
        })
        .map([&] {
            survey.close();
            return std::move(survey);
        });
}

void TraceSurvey::add(const TraceSum& sum, double share) {
    const Key who = sum.lane.process();
    const double seconds = share * sum.totals.seconds;
    Process& process = processes_[who];
    process.start = std::min(process.start, sum.from);
    process.seconds += sum.name == "gaps" || sum.kind == TraceKind::memory ? 0 : seconds;
    process.has_budget = process.has_budget || sum.kind == TraceKind::budget;
    process.has_calls = process.has_calls || sum.kind == TraceKind::blocked ||
                        (sum.kind == TraceKind::setup && sum.name == "allocation");
    process.first_loss = std::min(process.first_loss, sum.kind == TraceKind::dropped && share > 0 ? sum.from : never);
    if (processes_.size() > most_surveyed_processes) {
        keep_busiest(most_surveyed_processes / 2);
    }
    if (share <= 0) {
        return;
    }
    if (sum.kind == TraceKind::budget && (sum.sampled || is_untraced(sum))) {
        std::pair key(who, sum.steps);
        if (by_open_steps_.size() >= most_step_sets && !by_open_steps_.contains(key)) {
            key.second.clear();
        }
        Windows& windows = by_open_steps_[key];
        (is_untraced(sum) ? windows.between_seconds : windows.seconds) += seconds;
    } else if (sum.kind == TraceKind::setup && sum.sampled) {
        auto& [first, recurs] = setups_.try_emplace({who, sum.name}, sum.from, false).first->second;
        recurs = recurs || sum.from != first;
    }
}

void TraceSurvey::keep_busiest(std::size_t count) {
    std::vector<decltype(processes_)::iterator> order;
    for (auto each = processes_.begin(); each != processes_.end(); ++each) {
        order.push_back(each);
    }
    std::ranges::stable_sort(order, std::greater(), [](const auto& each) { return each->second.seconds; });
    for (std::size_t i = count; i < order.size(); ++i) {
        processes_.erase(order[i]);
    }
}

void TraceSurvey::close() {
    keep_busiest(most_listed_processes);
    for (const auto& entry : by_open_steps_) {
        const auto& key = entry.first;
        const auto& own = entry.second;
        const auto add_to = [&](Windows& windows) {
            windows.seconds += own.seconds;
            windows.between_seconds += own.between_seconds;
            windows.scaled_seconds += own.seconds * own.factor();
        };
        add_to(by_step_[{key.first, std::nullopt}]);
        for (const std::string& step : key.second) {
            add_to(by_step_[{key.first, step}]);
        }
    }
}

// A window stands for the untraced time of the same steps, so that steps add up to their run. The time of steps that no
// window fell in is then shared out over all.
TraceSurvey::Scale TraceSurvey::scale(const TraceSum& sum, const std::optional<std::string>& step) const {
    const Key who = sum.lane.process();
    const auto scope = by_step_.find({who, step});
    if (scope == by_step_.end() || (scope->second.between_seconds < negligible_seconds && scope->second.seconds <= 0) ||
        sum.kind == TraceKind::range || sum.kind == TraceKind::dropped) {
        const bool may_have_missed =
            (sum.sampled && sum.kind == TraceKind::memory) || may_lack_records(sum, step.has_value());
        return {.basis = may_have_missed ? Precision::lower_bound : Precision::exact};
    }
    const Windows& all = scope->second;
    const auto happens_once = [&] {
        const auto seen = setups_.find({who, sum.name});
        return seen == setups_.end() || !seen->second.second;
    };
    if (!all.suffice() || all.scaled_seconds <= 0 || sum.kind == TraceKind::memory ||
        (sum.kind == TraceKind::setup && happens_once())) {
        return {.basis = is_untraced(sum) ? Precision::exact : Precision::lower_bound};
    }
    if (!sum.sampled || is_untraced(sum)) {
        return {1, Precision::estimate, true};
    }
    auto own = by_open_steps_.find({who, sum.steps});
    own = own == by_open_steps_.end() ? by_open_steps_.find({who, {}}) : own;
    const double factor = own == by_open_steps_.end() ? 1 : own->second.factor();
    return {factor * (all.seconds + all.between_seconds) / all.scaled_seconds, Precision::estimate, true};
}

bool TraceSurvey::may_lack_records(const TraceSum& sum, bool in_step) const {
    const auto process = processes_.find(sum.lane.process());
    if (process == processes_.end() || process->second.first_loss == never || sum.kind == TraceKind::dropped ||
        sum.kind == TraceKind::range || (sum.kind == TraceKind::budget && sum.name == "gaps")) {
        return false;
    }
    return !in_step || sum.to + loss_report_delay >= process->second.first_loss;
}

bool TraceSurvey::lacks_calls(const TraceLane& lane) const {
    const auto process = processes_.find(lane.process());
    return process != processes_.end() && process->second.has_budget && !process->second.has_calls;
}

bool TraceSurvey::is_later(const TraceSum& sum) const {
    const auto process = processes_.find(sum.lane.process());
    return process != processes_.end() && to_seconds(sum.from - process->second.start) >= process_startup_seconds;
}

Result<TraceAnswer> summarise_trace(Recording& recording, const TraceQuestion& question) {
    return TraceSurvey::of(recording, question.from, question.to).and_then([&](const TraceSurvey& survey) {
        Adder adder(question, survey);
        return (survey.empty() ? Result<void>() : recording.read_trace([&](const TraceSum& sum) { adder.add(sum); }))
            .map([&] { return adder.take(); });
    });
}

} // namespace gpuscope
