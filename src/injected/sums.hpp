#pragma once

#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "injected/basics.hpp"
#include "record/trace/wire.hpp"

namespace gpuscope::injected {

using TextId = std::uint32_t;

/// Numbers for names, and the lines that wait to be sent. Any thread may use it.
class Outbox {
public:
    /// When there are too many, all new ones share a number.
    TextId text(std::string_view text);
    /// Each is said once.
    void note(const std::string& text);
    void line(std::string_view word, std::initializer_list<std::int64_t> numbers, std::string_view text = {});
    std::string take();

private:
    void append(std::string_view word, std::initializer_list<std::int64_t> numbers, std::string_view text);

    std::mutex mutex_;
    std::map<std::string, TextId, std::less<>> texts_;
    std::size_t text_bytes_ = 0;
    std::vector<std::string> notes_;
    std::string lines_;
};

/// A thread, and the number of its stack.
using Caller = std::pair<int, std::int64_t>;

struct WeightedCaller {
    Caller caller;
    double weight = 1; ///< how many calls this one stands for
};

struct Totals {
    struct Estimate {
        double count = 0;
        double nanos = 0;
    };

    std::int64_t count = 0;
    Nanos nanos = 0;
    std::int64_t amount = 0;
    Nanos filled = 0;
    std::map<int, std::int64_t> durations; ///< as in DurationCounts
    std::map<Caller, Estimate> callers;

    /// One more thing, whose time also goes into `durations`.
    void add_timed(Nanos duration);
    /// Does nothing for null.
    void add_caller(const WeightedCaller* sampled, int calls, Nanos duration);
};

/// What a sum counts.
struct SumKey {
    TraceKind kind = TraceKind::budget;
    TextId name = 0;
    int gpu = trace::no_gpu;

    bool operator==(const SumKey&) const = default;
};

/// A number that changes with time. It forgets the oldest changes.
class ValueHistory {
public:
    /// A time before the last change counts as that of the last.
    void change(Nanos time, std::uint64_t value);
    /// The value at `time`. Narrows `around` to the span in which it holds.
    std::uint64_t at(Nanos time, Interval& around) const;

private:
    std::deque<std::pair<Nanos, std::uint64_t>> changes_;
};

/// The sums of one round, kept separately for each second and each set of open steps.
class Sums {
public:
    ValueHistory marks;
    ValueHistory ranges;

    Totals& at(const SumKey& what, Nanos time);
    /// Of something that belongs to no step.
    Totals& outside_steps(const SumKey& what, Nanos time);
    /// Calls `add` with the totals of each piece of the span, and that piece's length.
    void spread(const SumKey& what, Interval span, const auto& add) {
        while (span.from < span.to) {
            Totals& totals = at(what, span.from);
            const Nanos end = std::min(span.to, place_span_.to);
            add(totals, end - span.from);
            span.from = end;
        }
    }
    /// Forgets the sums.
    void send(Outbox& outbox);

private:
    struct Place {
        std::int64_t second = 0;
        std::uint64_t marks = 0;
        std::uint64_t ranges = 0;

        bool operator==(const Place&) const = default;
    };
    using Key = std::pair<SumKey, Place>;
    struct Hash {
        std::size_t operator()(const Key& key) const;
    };

    Place place_;
    Interval place_span_; ///< in which `place_` holds
    std::unordered_map<Key, Totals, Hash> totals_;
};

} // namespace gpuscope::injected
