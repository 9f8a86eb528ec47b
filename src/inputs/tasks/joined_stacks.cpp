#include "inputs/tasks/joined_stacks.hpp"

#include <algorithm>

namespace gpuscope::tasks {
namespace {

/// So much of all parts is read at once, to be sorted.
constexpr Duration sorted_span = 5s;

/// The part of a range that a recording covers, on the joint clock.
std::pair<Instant, Instant> covered_by(const JoinedStacks::Part& part, Instant from, Instant to) {
    const RecordingInfo& info = part.recording->info();
    return {std::max(from, info.start.instant - part.clock_skew), std::min(to, info.end - part.clock_skew)};
}

} // namespace

void JoinedStacks::take_in(const Part& part, Numbers& numbers) {
    const StackTable& own = *numbers.table;
    for (const Frame& frame : std::span(own.frames).subspan(numbers.frames.size())) {
        numbers.frames.push_back(interner_.frame(frame));
    }
    for (const StackTable::Node& node : std::span(own.nodes).subspan(numbers.stacks.size())) {
        numbers.stacks.push_back(interner_.stack(numbers.stacks[node.caller], numbers.frames[node.frame]));
    }
    for (SampledThread thread : std::span(own.threads).subspan(numbers.threads.size())) {
        thread.host = part.host;
        thread.rank = thread.rank ? thread.rank : part.rank;
        numbers.threads.push_back(interner_.thread(thread));
    }
    for (const auto& [file, text] : own.sources) {
        // Of two texts with one name, either would be wrong for some of the frames.
        if (std::string& kept = interner_.table.sources.try_emplace(file, text).first->second; kept != text) {
            kept.clear();
        }
    }
}

Result<std::shared_ptr<const StackTable>> JoinedStacks::table(const std::vector<Part>& parts) {
    for (const Part& part : parts) {
        const auto own = part.recording->stack_table();
        RETURN_IF_FAILED(own);
        if (Numbers& numbers = numbers_[part.recording]; *own && std::exchange(numbers.table, *own) != *own) {
            take_in(part, numbers);
            table_.reset();
        }
    }
    if (!table_ && !interner_.table.threads.empty()) {
        const auto copy = std::make_shared<StackTable>(interner_.table);
        std::erase_if(copy->sources, [](const auto& source) { return source.second.empty(); });
        table_ = copy;
    }
    return table_;
}

Result<void> JoinedStacks::read_samples(const std::vector<Part>& parts, Instant from, Instant to,
                                        const StackVisitor& visit) {
    for (std::vector<StackSample> samples;; samples.clear()) {
        Instant next = never; // There may be days between two parts.
        for (const Part& part : parts) {
            const auto [first, last] = covered_by(part, from, to);
            next = first <= last && numbers_[part.recording].table ? std::min(next, first) : next;
        }
        if (next == never) {
            return {};
        }
        from = next + sorted_span;
        for (const Part& part : parts) {
            const Numbers& numbers = numbers_[part.recording];
            const auto take = [&](const StackSample& own) {
                StackSample& sample = samples.emplace_back(own);
                sample.time -= part.clock_skew;
                sample.thread = numbers.threads[own.thread];
                sample.stack = numbers.stacks[own.stack];
            };
            if (const auto [first, last] = covered_by(part, next, std::min(from - 1us, to));
                numbers.table && first <= last) {
                RETURN_IF_FAILED(
                    part.recording->read_stacks(first + part.clock_skew, last + part.clock_skew, {.sample = take}));
            }
        }
        std::ranges::stable_sort(samples, {}, &StackSample::time);
        std::ranges::for_each(samples, std::cref(visit.sample));
    }
}

Result<void> JoinedStacks::read(const std::vector<Part>& parts, Instant from, Instant to, const StackVisitor& visit) {
    if (!table_) {
        RETURN_IF_FAILED(table(parts));
    }
    RETURN_IF_FAILED(visit.sample ? read_samples(parts, from, to, visit) : Result<void>());
    for (const Part& part : parts) {
        const Numbers& numbers = numbers_[part.recording];
        const auto passing_to = [&]<class Sum>(const std::function<void(const Sum&)>& take) {
            const auto pass_on = [&](Sum sum) {
                sum.from -= part.clock_skew;
                sum.to -= part.clock_skew;
                sum.thread = numbers.threads[sum.thread];
                sum.stack = numbers.stacks[sum.stack];
                take(sum);
            };
            return take ? std::function<void(const Sum&)>(pass_on) : nullptr;
        };
        if (const auto [first, last] = covered_by(part, from, to);
            (visit.calls || visit.turns || visit.waits || visit.ends) && numbers.table && first <= last) {
            RETURN_IF_FAILED(part.recording->read_stacks(first + part.clock_skew, last + part.clock_skew,
                                                         {.calls = passing_to(visit.calls),
                                                          .turns = passing_to(visit.turns),
                                                          .waits = passing_to(visit.waits),
                                                          .ends = passing_to(visit.ends)}));
        }
    }
    return {};
}

} // namespace gpuscope::tasks
