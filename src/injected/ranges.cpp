#include "injected/ranges.hpp"

#include <algorithm>
#include <utility>

#include <pthread.h>

namespace gpuscope::injected {
namespace {

constexpr std::size_t longest_name = 200;
constexpr std::size_t most_names = 1000;
constexpr std::size_t deepest = 64;
constexpr std::size_t most_started = 4096;
constexpr std::size_t most_waiting = std::size_t{1} << 18U;

constexpr int first_steps = 100; ///< of each name
constexpr Nanos always_a_step = 250 * millisecond;
/// Between the two, one in each period may become a step, and some periods can be saved up.
constexpr Nanos shortest_step = millisecond;
constexpr Nanos step_period = 100 * millisecond;
constexpr Nanos most_saved = 1000 * step_period;
/// A shorter one would own no GPU work but by chance.
constexpr Nanos shortest_on_track = 50 * microsecond;

/// PyTorch's emit_nvtx numbers each call: "aten::add, seq = 7, op_id = 12".
std::string_view without_numbering(std::string_view name) {
    return name.substr(0, std::min({name.find(", seq ="), name.find(", op_id ="), longest_name}));
}

} // namespace

Ranges::Range Ranges::open(std::string_view name, int depth) {
    name = name.empty() ? "(unnamed)" : without_numbering(name);
    auto found = names_.find(name);
    if (found == names_.end() && names_.size() >= most_names) {
        found = names_.find(name = surplus_name);
    }
    if (found == names_.end()) {
        found = names_.emplace(name, Name{.text = outbox_.text(name)}).first;
    }
    return {.name = &found->second, .span = {now(), 0}, .depth = depth};
}

bool Ranges::deserves_step(Name& name, Interval span) {
    if (steps_.size() >= most_waiting) {
        return false;
    }
    if (name.steps < first_steps || span.length() >= always_a_step) {
        name.steps = std::min(name.steps + 1, first_steps);
        return true;
    }
    allowance_used_until_ = std::max(allowance_used_until_, span.to - most_saved);
    const bool allowed = span.length() >= shortest_step && allowance_used_until_ + step_period <= span.to;
    allowance_used_until_ += allowed ? step_period : 0;
    return allowed;
}

void Ranges::close(Range range) {
    range.span.to = now();
    Name& name = *range.name;
    if (!range.on_track && range.span.length() >= shortest_on_track && changes_.size() < most_waiting) {
        changes_.push_back({range.span.from, name.text, true});
        range.on_track = true;
    }
    if (range.on_track) {
        changes_.push_back({range.span.to, name.text, false});
    }
    if (range.step != 0 || deserves_step(name, range.span)) {
        range.step = range.step != 0 ? range.step : ++last_step_;
        steps_.push_back(range);
    } else {
        name.summed.add_timed(range.span.length());
    }
}

int Ranges::push(const void* domain, std::string_view name) {
    const std::scoped_lock lock(mutex_);
    Stack& stack = stacks_[{pthread_self(), domain}];
    if (stack.ranges.size() >= deepest) {
        ++dropped_;
        return static_cast<int>(deepest + stack.too_deep++);
    }
    stack.ranges.push_back(open(name, static_cast<int>(stack.ranges.size())));
    return stack.ranges.back().depth;
}

int Ranges::pop(const void* domain) {
    const std::scoped_lock lock(mutex_);
    Stack& stack = stacks_[{pthread_self(), domain}];
    if (stack.too_deep > 0) {
        return static_cast<int>(deepest + --stack.too_deep);
    }
    if (stack.ranges.empty()) {
        return -1;
    }
    const Range range = stack.ranges.back();
    stack.ranges.pop_back();
    close(range);
    return range.depth;
}

std::uint64_t Ranges::start(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    ++last_id_;
    if (started_.size() < most_started) {
        started_.emplace(last_id_, open(name, 0));
    } else {
        ++dropped_;
    }
    return last_id_;
}

void Ranges::end(std::uint64_t id) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = started_.extract(id)) {
        close(found.mapped());
    }
}

/// At one that is still open.
void Ranges::look_at(Range& range, Nanos time, bool last) {
    if (!std::exchange(range.on_track, true)) {
        changes_.push_back({range.span.from, range.name->text, true});
    }
    if (range.step == 0 && (time - range.span.from >= always_a_step || last)) {
        range.step = ++last_step_;
        steps_.push_back(range);
    }
}

std::uint64_t Ranges::number_of_open_set() {
    std::vector<TextId> set;
    for (auto each = open_counts_.begin(); each != open_counts_.end() && set.size() < deepest; ++each) {
        set.push_back(each->first);
    }
    const auto found = sets_.find(set);
    if (found != sets_.end() || set.empty() || sets_.size() + 1 >= trace::most_range_sets) {
        return found != sets_.end() ? found->second : 0;
    }
    std::string members;
    for (const TextId name : set) {
        members.append(std::to_string(name)).append(1, ' ');
    }
    const std::uint64_t number = sets_.size() + 1;
    outbox_.line("ranges", {static_cast<std::int64_t>(number)}, members);
    return sets_[set] = number;
}

void Ranges::report(Sums& sums, bool last) {
    std::unique_lock lock(mutex_);
    const Nanos time = now();
    std::erase_if(stacks_, [](const auto& entry) { return entry.second.ranges.empty(); });
    for (auto& [owner, stack] : stacks_) {
        std::ranges::for_each(stack.ranges, [&](Range& range) { look_at(range, time, last); });
    }
    for (auto& [id, range] : started_) {
        look_at(range, time, last);
    }
    for (auto& [text, name] : names_) {
        if (name.summed.count > 0) {
            sums.outside_steps({TraceKind::range, name.text}, time) = std::exchange(name.summed, {});
        }
    }
    const bool any_open = !stacks_.empty() || !started_.empty();
    const std::int64_t dropped = std::exchange(dropped_, 0);
    const std::vector<Range> steps = std::exchange(steps_, {});
    std::vector<Change> changes = std::exchange(changes_, {});
    lock.unlock();

    if (any_open) {
        outbox_.line("alive", {});
    }
    if (dropped > 0) {
        sums.outside_steps({TraceKind::dropped, outbox_.text("NVTX ranges that were never ended")}, time).count +=
            dropped;
    }
    for (const Range& step : steps) {
        outbox_.line("step", {step.step, step.span.from, step.span.to, step.depth, step.name->text});
    }
    std::ranges::stable_sort(changes, {}, &Change::time);
    for (const Change& change : changes) {
        open_counts_[change.name] += change.opens ? 1 : -1;
        if (open_counts_[change.name] <= 0) {
            open_counts_.erase(change.name);
        }
        sums.ranges.change(change.time, number_of_open_set());
    }
}

} // namespace gpuscope::injected
