#include "injected/sums.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpuscope::injected {
namespace {

constexpr std::size_t most_text_bytes = std::size_t{8} << 20U;
constexpr std::size_t most_changes = std::size_t{1} << 18U;
constexpr std::string_view surplus_text = "(others)";

} // namespace

void Outbox::append(std::string_view word, std::initializer_list<std::int64_t> numbers, std::string_view text) {
    lines_ += word;
    for (const std::int64_t number : numbers) {
        lines_.append(1, '\t').append(std::to_string(number));
    }
    lines_ += '\t';
    for (const char byte : text.substr(0, trace::longest_text)) {
        lines_ += byte == '\n' ? ' ' : byte;
    }
    lines_ += '\n';
}

TextId Outbox::text(std::string_view text) {
    text = text.substr(0, trace::longest_text);
    const std::scoped_lock lock(mutex_);
    auto found = texts_.find(text);
    if (found == texts_.end() && (texts_.size() + 1 >= trace::most_texts || text_bytes_ > most_text_bytes)) {
        found = texts_.find(text = surplus_text);
    }
    if (found == texts_.end()) {
        found = texts_.emplace(text, static_cast<TextId>(texts_.size())).first;
        text_bytes_ += text.size();
        append("text", {found->second}, text);
    }
    return found->second;
}

void Outbox::note(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::find(notes_, text) == notes_.end()) {
        notes_.push_back(text);
        append("note", {}, text);
    }
}

void Outbox::line(std::string_view word, std::initializer_list<std::int64_t> numbers, std::string_view text) {
    const std::scoped_lock lock(mutex_);
    append(word, numbers, text);
}

std::string Outbox::take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(lines_, {});
}

void Totals::add_timed(Nanos duration) {
    ++count;
    nanos += duration;
    ++durations[duration_class(duration)];
}

void Totals::add_caller(const WeightedCaller* sampled, int calls, Nanos duration) {
    if (sampled != nullptr) {
        Estimate& estimate = callers[sampled->caller];
        estimate.count += sampled->weight * calls;
        estimate.nanos += sampled->weight * static_cast<double>(duration);
    }
}

void ValueHistory::change(Nanos time, std::uint64_t value) {
    if (!changes_.empty() && time <= changes_.back().first) {
        changes_.back().second = value;
    } else if (changes_.empty() || changes_.back().second != value) {
        changes_.emplace_back(time, value);
    }
    if (changes_.size() > most_changes) {
        changes_.pop_front();
    }
}

std::uint64_t ValueHistory::at(Nanos time, Interval& around) const {
    const auto next = std::ranges::upper_bound(changes_, time, {}, [](const auto& change) { return change.first; });
    if (next != changes_.end()) {
        around.to = std::min(around.to, next->first);
    }
    if (next == changes_.begin()) {
        return 0;
    }
    around.from = std::max(around.from, std::prev(next)->first);
    return std::prev(next)->second;
}

std::size_t Sums::Hash::operator()(const Key& key) const {
    const auto& [what, place] = key;
    std::uint64_t hash = what.name;
    for (const std::uint64_t part :
         {static_cast<std::uint64_t>(what.gpu), static_cast<std::uint64_t>(place.second), place.marks, place.ranges}) {
        hash = (hash * 0x9E3779B97F4A7C15U) + part;
    }
    return hash;
}

Totals& Sums::at(const SumKey& what, Nanos time) {
    if (time < place_span_.from || time >= place_span_.to) {
        const std::int64_t number = time / second;
        place_span_ = {number * second, (number + 1) * second};
        place_ = {number, marks.at(time, place_span_), ranges.at(time, place_span_)};
    }
    return totals_[{what, place_}];
}

Totals& Sums::outside_steps(const SumKey& what, Nanos time) {
    return totals_[{what, {.second = time / second}}];
}

void Sums::send(Outbox& outbox) {
    for (const auto& [key, totals] : totals_) {
        const auto& [what, place] = key;
        if (totals.count == 0 && totals.nanos == 0 && totals.amount == 0) {
            continue;
        }
        std::string durations;
        for (const auto& [number, count] : totals.durations) {
            durations.append(std::to_string(number)).append(1, ':').append(std::to_string(count)).append(1, ' ');
        }
        for (const auto& [caller, estimate] : totals.callers) {
            outbox.line("calls", {caller.first, caller.second, std::llround(estimate.count * 1000),
                                  std::llround(estimate.nanos)});
        }
        outbox.line("sum",
                    {static_cast<int>(what.kind), place.second, what.gpu, static_cast<std::int64_t>(place.marks),
                     static_cast<std::int64_t>(place.ranges), what.name, totals.count, totals.nanos, totals.amount,
                     totals.filled},
                    durations);
    }
    totals_.clear();
    place_span_ = {}; // The tracks change between rounds.
}

} // namespace gpuscope::injected
