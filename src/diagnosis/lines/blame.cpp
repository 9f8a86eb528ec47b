#include "diagnosis/lines/blame.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/lines/follower.hpp"
#include "diagnosis/lines/overlap.hpp"
#include "diagnosis/lines/timed.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::lines {
namespace {

/// A second has too few samples to show a loop. So the seconds in which the GPU was about equally busy are pooled.
constexpr double busy_levels = 10;
/// The beginning of the work is one of this many parts.
constexpr int parts_of_the_work = 4;

std::optional<Category> category_of(const Look& look, bool is_another_process) {
    using enum ThreadState;
    if (look.role == Role::peer) {
        return Category::other_gpu;
    }
    if (look.state == storage) {
        return Category::storage;
    }
    if (look.role == Role::host && (look.state == sleeping || look.state == network)) {
        return Category::sleep;
    }
    if (look.state == running && (is_another_process || look.role == Role::host)) {
        return is_another_process ? Category::workers : Category::host_code;
    }
    return std::nullopt;
}

Blame empty_blame(std::shared_ptr<const StackTable> table, const std::map<std::uint32_t, Feeder>& feeders) {
    Blame blame{std::move(table)};
    std::set<std::optional<std::size_t>> cards;
    for (const auto& [thread, feeder] : feeders) {
        blame.lanes.resize(std::max(blame.lanes.size(), feeder.lane + 1));
        blame.lanes[feeder.lane] = feeder;
        blame.lanes_meet = blame.lanes_meet || feeder.has_peers;
        cards.insert(feeder.card);
    }
    // A few seconds may have no sample in such a library.
    const auto uses_one = [](const auto& source) {
        return std::ranges::any_of(split("torch.distributed mpi4py accelerate deepspeed horovod", ' '),
                                   [&](std::string_view name) { return contains(source.second, name); });
    };
    blame.lanes_meet =
        blame.lanes.size() > 1 && (blame.lanes_meet || (blame.table->threads[blame.lanes.back().thread].rank &&
                                                        std::ranges::any_of(blame.table->sources, uses_one)));
    blame.lanes_share_cards = cards.size() < blame.lanes.size();
    return blame;
}

Instant middle_of(const BlameQuestion& question) {
    const Stretches work = question.parts.work;
    const Instant from = work.empty() ? question.from : std::max(work.front().from, question.from);
    return from + ((question.to - from) / 2);
}

/// The CPU time of the busiest of PyTorch's threads for the backward pass. None if threads were not read.
std::optional<double> backward_seconds(Stretches work) {
    const evidence::Evidence sum = sum_of(work);
    double seconds = 0;
    for (const evidence::ThreadUse& thread : sum.threads) {
        seconds = thread.name.starts_with("pt_autograd") ? std::max(seconds, thread.cpu_seconds) : seconds;
    }
    return sum.threads.empty() ? std::nullopt : std::optional(seconds);
}

class Blamer {
public:
    Blamer(std::shared_ptr<const StackTable> table, const BlameQuestion& question,
           const std::map<std::uint32_t, Feeder>& feeders)
        : table_(*table), question_(question), feeders_(feeders), answers_(question.steps.size() + 1) {
        for (const auto& [thread, feeder] : feeders) {
            sweeps_.try_emplace(thread, question.spans);
        }
        std::ranges::fill(answers_, empty_blame(std::move(table), feeders));
        lanes_ = answers_.front().lanes.size();
        if (answers_.front().lanes_meet) {
            lockstep_.emplace(lanes_);
            backward_seconds_ = backward_seconds(question.parts.work);
        }
    }

    void add(const Follower::Seen& seen, std::span<const Follower::Seen> workers);
    void add(const CallSum& sum);
    std::vector<Blame> finish();

private:
    struct Key {
        const Look* look = nullptr;
        const Look* worker = nullptr;
        std::uint32_t thread = 0;
        bool is_another_process = false;

        auto operator<=>(const Key&) const = default;
        [[nodiscard]] const Look& acting() const { return worker != nullptr ? *worker : *look; }
    };
    struct Pool {
        double busy_seconds = 0;
        double work_seconds = 0; ///< the same, without the collectives in which ranks on this card only wait
        double copy_seconds = 0;
        std::map<Key, std::map<std::size_t, double>> seconds; ///< by scope
    };

    /// Null if nothing is known of the GPU at that time, or the job waited for a person.
    Pool* pool_for(const Feeder& feeder, const Follower::Seen& seen, double seconds);
    void share_out(const Pool& pool, std::size_t lane, bool is_set_aside);
    void find_exchanges();

    const StackTable& table_;
    const BlameQuestion& question_;
    const std::map<std::uint32_t, Feeder>& feeders_;
    std::size_t lanes_ = 0;
    std::optional<Lockstep> lockstep_;
    std::optional<double> backward_seconds_;
    std::map<std::uint32_t, Sweep> sweeps_;
    std::set<const Look*> seen_late_;
    std::map<const Look*, Sightings> seen_;
    std::map<std::tuple<std::size_t, bool, long>, Pool> pools_; ///< by lane, being set aside, and level
    std::vector<std::map<std::tuple<TraceKind, std::string, std::uint32_t, StackId, bool>, CallSum>> calls_;
    std::vector<Blame> answers_;
};

Blamer::Pool* Blamer::pool_for(const Feeder& feeder, const Follower::Seen& seen, double seconds) {
    const RunParts& parts = question_.parts;
    const Instant time = seen.sample.time;
    const bool is_early = !parts.startup.empty() && time <= parts.startup.back().to;
    const bool is_late = !parts.shutdown.empty() && time > parts.shutdown.front().from;
    const Stretches part = is_early ? parts.startup : is_late ? parts.shutdown : parts.work;
    const auto stretch = std::ranges::lower_bound(part, time, {}, &evidence::Evidence::to);
    if (stretch == part.end()) {
        return nullptr;
    }
    const evidence::Load& load = lanes_ > 1 && feeder.card ? stretch->gpu(*feeder.card) : stretch->lead;
    const Ledger& polled = load.ledger;
    const bool is_unreadable = 2 * polled[Category::unreadable] > polled.total(); // as under MIG
    const Ledger& ledger = is_unreadable ? question_.traced : polled;
    const double known = ledger.judged() - ledger[Category::unreadable] - ledger[Category::gap];
    if (2 * known <= ledger.total() - ledger[Use::startup] - ledger[Use::shutdown]) {
        return nullptr;
    }
    // The imports of a job's first process are start-up, even where too little work follows to show where that ends.
    const bool imports = !seen.look->import.empty() && feeder.is_first_in_lane;
    if (imports && !is_late) {
        answers_.front().import_seconds[seen.look->import] += seconds / static_cast<double>(lanes_);
    }
    const Duration beginning = std::min((part.back().to - part.front().from) / parts_of_the_work,
                                        from_seconds(threshold::longest_startup_seconds));
    if (!is_early && (parts.startup.empty() || time > part.front().from + beginning)) {
        seen_late_.insert(seen.look);
    }
    if (!is_early && !is_late) {
        Sightings& own = seen_[seen.look];
        own = {std::min(own.first, time), time, ledger.active() > 0 ? time : own.last_beside_gpu};
    }
    const double copies = (ledger[Use::copying] - ledger[Category::collective]) / known;
    const double others = (ledger[Category::collective] + ledger[Category::other_program]) / known;
    const double working = (is_unreadable ? 1 : question_.busy_factor) * ledger[Use::working] / known;
    const double busy = std::min(working + others, 1 - copies);
    Pool& pool = pools_[{feeder.lane, is_early || is_late || imports, std::lround(busy * busy_levels)}];
    pool.busy_seconds += busy * seconds;
    pool.work_seconds +=
        (lockstep_ && answers_.front().lanes_share_cards ? std::min(busy, share_at_work(load)) : busy) * seconds;
    pool.copy_seconds += copies * seconds;
    if (lockstep_ && !is_early && !is_late && !imports) {
        lockstep_->add(feeder.lane, time, *seen.look);
    }
    return &pool;
}

void Blamer::add(const Follower::Seen& seen, std::span<const Follower::Seen> workers) {
    const StackSample& sample = seen.sample;
    const Instant from = std::max(sample.time - sample.span, question_.from);
    const double seconds = to_seconds(sample.time - from);
    // The sample is of its moment, so a step gets all of it or nothing.
    std::vector<std::size_t> scopes{0};
    for (const Share& share : sweeps_.at(sample.thread).shares(sample.time - 1us, sample.time)) {
        scopes.push_back(share.scope);
    }
    Pool* const pool = seconds > 0 ? pool_for(feeders_.at(sample.thread), seen, seconds) : nullptr;
    if (pool == nullptr) {
        return;
    }
    for (const std::size_t scope : scopes) {
        if (workers.empty()) {
            pool->seconds[{seen.look, nullptr, sample.thread}][scope] += seconds;
        }
        for (const Follower::Seen& worker : workers) {
            // Workers come and go, so those of one feeder are summed under the first that was seen in each place.
            const bool is_another = table_.threads[worker.sample.thread].pid != table_.threads[sample.thread].pid;
            auto entry = pool->seconds.lower_bound({seen.look, worker.look});
            if (entry == pool->seconds.end() || entry->first.look != seen.look || entry->first.worker != worker.look) {
                entry = pool->seconds.try_emplace({seen.look, worker.look, worker.sample.thread, is_another}).first;
            }
            entry->second[scope] += seconds / static_cast<double>(workers.size());
        }
    }
}

void Blamer::add(const CallSum& sum) {
    const auto add_to = [&](std::size_t scope, Instant from, Instant to) {
        const Duration overlap = std::min(sum.to, to) - std::max(sum.from, from);
        if (overlap < 0s) {
            return;
        }
        const double share = sum.to > sum.from ? to_seconds(overlap) / to_seconds(sum.to - sum.from) : 1;
        const bool is_early = sum.kind == TraceKind::budget && lies_before(sum, middle_of(question_));
        CallSum& total = calls_[scope][{sum.kind, sum.name, sum.thread, sum.stack, is_early}];
        total = {.kind = sum.kind,
                 .name = sum.name,
                 .from = total.count > 0 ? std::min(total.from, sum.from) : sum.from,
                 .to = std::max(total.to, sum.to),
                 .thread = sum.thread,
                 .stack = sum.stack,
                 .count = total.count + (share * sum.count),
                 .seconds = total.seconds + (share * sum.seconds)};
    };
    calls_.resize(answers_.size());
    const Stretches work = question_.parts.work;
    if (!work.empty()) {
        add_to(0, std::max(work.front().from, question_.from), work.back().to);
    }
    // A phase has no samples to go by, if the stacks were timed.
    for (const ScopeSpan& span : sum.kind == TraceKind::budget ? question_.spans : std::span<const ScopeSpan>()) {
        if (!question_.steps[span.scope - 1].empty()) {
            break;
        }
        add_to(span.scope, span.start, span.end);
    }
    for (const std::string& name : sum.steps) {
        if (const auto step = std::ranges::find(question_.steps, name); step != question_.steps.end()) {
            add_to(1 + static_cast<std::size_t>(step - question_.steps.begin()), question_.from, question_.to);
        }
    }
}

void Blamer::share_out(const Pool& pool, std::size_t lane, bool is_set_aside) {
    struct Place {
        const Key* key;
        const std::map<std::size_t, double>* seconds;
        std::vector<const Frame*> frames;
    };
    std::vector<Place> places = transformed(pool.seconds, [&](const auto& entry) {
        return Place{&entry.first, &entry.second, table_.frames_of(entry.first.look->stack)};
    });
    const auto tie_break = [](const Key& key) {
        return std::tuple(key.look->stack, key.look->state, key.look->role, key.acting().stack, key.acting().state,
                          key.acting().role, key.thread);
    };
    std::ranges::sort(places, {}, [&](const Place& each) { return tie_break(*each.key); });
    std::ranges::stable_sort(places, comes_before, &Place::frames);
    std::vector<Stay> loop = transformed(places, [](const Place& each) {
        return Stay{each.key->is_another_process ? Role::host : each.key->acting().role, each.seconds->at(0)};
    });
    std::vector<Stay> beside_work = loop;
    find_lost_time(loop, pool.busy_seconds, pool.copy_seconds);
    find_lost_time(beside_work, pool.work_seconds, pool.copy_seconds);
    for (std::size_t i = 0; i < places.size(); ++i) {
        const Key& key = *places[i].key;
        const Stage stage = stage_of(*key.look);
        const Standing standing = lockstep_ ? lockstep_->standing(lane, *key.look) : Standing();
        // A wait for another rank is that rank's doing.
        const double lost = (stage == Stage::waits || touches_gpu(loop[i].role) ? loop : beside_work)[i].lost_seconds *
                            (stage == Stage::waits ? 1 - standing.ahead : 1);
        for (const auto& [scope, seconds] : *places[i].seconds) {
            answers_[scope].charges.push_back(
                {key.look->stack, key.worker != nullptr ? key.worker->stack : 0, key.thread, lane, loop[i].role,
                 key.acting().state, category_of(key.acting(), key.is_another_process), is_set_aside, seconds,
                 seconds * lost / loop[i].seconds, scope == 0 && !seen_late_.contains(key.look), seen_[key.look], stage,
                 standing});
        }
    }
}

// Where all ranks are in a collective, they move data. So they do in a backward pass that has nothing to compute.
void Blamer::find_exchanges() {
    const auto is_backward = [](const Charge& each) { return each.stage == Stage::waits && each.role == Role::launch; };
    double in_backward = 0;
    for (const Charge& charge : answers_.front().charges) {
        in_backward += is_backward(charge) ? charge.lost_seconds / static_cast<double>(lanes_) : 0;
    }
    const bool backward_exchanges = backward_seconds_ && 2 * *backward_seconds_ < in_backward;
    for (Blame& blame : answers_) {
        std::vector<double> by_lane(lanes_);
        for (Charge& charge : blame.charges) {
            if (charge.role == Role::peer || (backward_exchanges && is_backward(charge))) {
                charge.category = Category::collective;
                by_lane[charge.lane] += charge.is_set_aside ? 0 : charge.lost_seconds;
            }
        }
        // A rank whose GPU was idle there for longer than another's has waited for that one's kernels.
        const double least = std::ranges::min(by_lane);
        for (Charge& charge : blame.charges) {
            if (charge.category == Category::collective && by_lane[charge.lane] > 0) {
                charge.lost_seconds *= least / by_lane[charge.lane];
            }
        }
    }
}

std::vector<Blame> Blamer::finish() {
    if (lockstep_) {
        lockstep_->finish();
    }
    for (const auto& [key, pool] : pools_) {
        share_out(pool, std::get<0>(key), std::get<1>(key));
    }
    if (lockstep_) {
        find_exchanges();
        std::ranges::for_each(answers_, [blur = lockstep_->blur()](Blame& blame) { blame.blur = blur; });
    }
    for (std::size_t scope = 0; scope < calls_.size(); ++scope) {
        answers_[scope].calls = transformed(calls_[scope], [](const auto& entry) { return entry.second; });
    }
    for (std::size_t step = 0; step < question_.steps.size(); ++step) {
        answers_[step + 1].is_of_step = !question_.steps[step].empty();
    }
    return std::move(answers_);
}

} // namespace

double share_at_work(const evidence::Load& load) {
    // Large kernels leave some SMs without work as they begin and end.
    constexpr double fill_of_large_kernels = 0.8;
    return std::min(load.level(evidence::Signal::busy), load[evidence::Signal::sm].value_or(1) / fill_of_large_kernels);
}

Result<std::vector<Blame>> read_blame(Recording& recording, const BlameQuestion& question) {
    const auto table = recording.stack_table();
    const bool is_timed = recording.info().subject == Subject::profile;
    // A native program may have waits, and no stacks.
    if (!table || !*table || ((*table)->frames.empty() && !is_timed)) {
        return table.map([&](const auto&) { return std::vector<Blame>(question.steps.size() + 1); });
    }
    Looks looks(**table);
    FeederFinder finder(**table);
    RETURN_IF_FAILED(recording.read_stacks(question.from, question.to,
                                           {[&](const StackSample& sample) { finder.add(sample, looks.of(sample)); }}));
    const std::map<std::uint32_t, Feeder> feeders =
        is_timed ? timed_feeders(**table, question.on_gpus) : finder.finish(question.on_gpus);
    Blamer blamer(*table, question, feeders);
    Follower follower(**table, feeders, [&](const Follower::Seen& seen, auto workers) { blamer.add(seen, workers); });
    RETURN_IF_FAILED(recording.read_stacks(question.from, question.to,
                                           {[&](const StackSample& sample) { follower.add(sample, looks.of(sample)); },
                                            [&](const CallSum& sum) { blamer.add(sum); }}));
    follower.flush(never);
    std::vector<Blame> answers = blamer.finish();
    if (is_timed) {
        std::ranges::for_each(answers, [&](Blame& blame) { charge_timed_calls(blame, middle_of(question)); });
    }
    return answers;
}

void book_blame(const Blame& blame, Ledger& ledger) {
    using enum Category;
    // With several ranks the ledger is of one, and a shortage of cores is something that only polling sees.
    if (blame.lanes.size() != 1 || blame.is_timed || ledger[own_cores] > ledger[Use::cpu_wait] / 2) {
        return;
    }
    constexpr std::array of_the_host{launches, host_code, workers, storage, sleep};
    Ledger shown;
    double seconds = 0;
    for (const Charge& charge : blame.charges) {
        if (blame.counts(charge, ledger)) {
            seconds += charge.seconds;
            shown.add(charge.category.value_or(unexplained), charge.lost_seconds, Basis::sampled);
        }
    }
    if (2 * seconds < ledger.judged() || shown.total() <= 0) {
        return;
    }
    double guessed = 0;
    double known = 0;
    for (const Category category : of_the_host) {
        guessed += ledger[category];
        known += shown[category];
    }
    // What the stacks show is booked as such. The rest keeps the proportions of what is left of polling's guess.
    const double scale = std::min(ledger.judged() / seconds, known > 0 ? guessed / known : 0);
    double left = 0;
    for (const Category category : of_the_host) {
        ledger.take(category, scale * shown[category]);
        left += ledger[category];
    }
    for (const Category category : of_the_host) {
        ledger.take(category, left > 0 ? ledger[category] * (1 - ((guessed - (scale * known)) / left)) : 0);
        ledger.add(category, scale * shown[category], Basis::sampled);
    }
}

} // namespace gpuscope::lines
