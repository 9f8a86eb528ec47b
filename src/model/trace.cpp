#include "model/trace.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/duration_class.hpp"

namespace gpuscope {

std::string_view trace_kind_id(TraceKind kind) {
    return trace_kind_ids.at(static_cast<std::size_t>(kind));
}

std::optional<TraceKind> trace_kind_of(std::string_view id) {
    const auto* const found = std::ranges::find(trace_kind_ids, id);
    return found == trace_kind_ids.end() ? std::nullopt
                                         : std::optional(static_cast<TraceKind>(found - trace_kind_ids.begin()));
}

DurationCounts DurationCounts::parse(std::string_view text) {
    DurationCounts result;
    for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
        const int number = parse_number<int>(take_until(word, ':')).value_or(-1);
        const auto count = parse_number<std::uint64_t>(word).value_or(0);
        if (number >= 0 && number < duration_classes && count > 0) {
            result.counts_[number] += static_cast<double>(count);
        }
    }
    return result;
}

std::string DurationCounts::text() const {
    std::string text;
    for (const auto& [number, count] : counts_) {
        text += formatted("{}{}:{:.0f}", text.empty() ? "" : " ", number, count);
    }
    return text;
}

void DurationCounts::count(std::int64_t nanoseconds) {
    counts_[duration_class(nanoseconds)] += 1;
}

void DurationCounts::add(const DurationCounts& other, double weight) {
    for (const auto& [number, count] : other.counts_) {
        counts_[number] += count * weight;
    }
}

std::optional<double> DurationCounts::median_seconds() const {
    double half = 0;
    for (const auto& [number, count] : counts_) {
        half += count / 2;
    }
    for (const auto& [number, count] : counts_) {
        half -= count;
        if (half <= 0 && count > 0) {
            return seconds_amid_class(number);
        }
    }
    return std::nullopt;
}

void TraceTotals::add(TraceKind kind, const TraceTotals& other, double weight) {
    count += other.count * weight;
    seconds += other.seconds * weight;
    amount = kind == TraceKind::memory ? std::max(amount, other.amount) : amount + (other.amount * weight);
    filled_seconds += other.filled_seconds * weight;
    durations.add(other.durations, weight);
}

} // namespace gpuscope
