#include "stats/scopes.hpp"

#include <algorithm>
#include <map>

namespace gpuscope {

std::vector<ScopeSpan> merge_steps(const Steps& occurrences, Instant from, Instant to, std::vector<StepUsage>& steps) {
    constexpr std::size_t none = SIZE_MAX;
    std::vector<ScopeSpan> spans;
    std::vector<std::size_t> step_of(occurrences.names.size(), none);
    std::vector<std::size_t> last_span;
    std::map<std::pair<std::size_t, std::uint32_t>, std::int64_t> counts; // by step and writer
    for (const Steps::Occurrence& each : occurrences.occurrences) {
        const Instant start = std::max(each.start, from);
        const Instant end = std::min(each.end, to);
        if (start > end || (start == end && each.start != each.end)) {
            continue;
        }
        std::size_t& number = step_of[each.name];
        if (number == none) {
            number = std::min(steps.size(), most_step_names);
        }
        if (number == steps.size()) {
            const bool surplus = number == most_step_names;
            steps.push_back({.name = surplus ? "(other steps)" : occurrences.names[each.name],
                             .depth = each.depth,
                             .start = start});
            last_span.push_back(none);
        }
        StepUsage& step = steps[number];
        const std::int64_t count = ++counts[{number, each.writer}];
        step.writers += count == 1 ? 1 : 0;
        step.count = std::max(step.count, count);
        step.depth = std::min(step.depth, each.depth);
        if (last_span[number] == none || start > spans[last_span[number]].end) {
            last_span[number] = spans.size();
            spans.push_back({start, start, number + 1});
        }
        ScopeSpan& span = spans[last_span[number]];
        step.duration += std::max(end, span.end) - span.end;
        span.end = std::max(end, span.end);
    }
    return spans;
}

void Sweep::add(const ScopeSpan& span, Instant from, Instant to) {
    if (span.end <= from) {
        return;
    }
    if (span.scope >= places_.size()) {
        places_.resize(span.scope + 1);
    }
    std::size_t& place = places_[span.scope];
    if (place >= shares_.size() || shares_[place].scope != span.scope) {
        place = shares_.size();
        shares_.push_back({span.scope});
    }
    const Instant middle = to - ((to - from) / 2);
    Share& share = shares_[place];
    // A step of no length still has the readings of its moment.
    share.seconds += to_seconds(std::max<Duration>(std::min(span.end, to) - std::max(span.start, from), 1us));
    share.has_middle = share.has_middle || (span.start < middle && middle <= span.end);
    share.has_end = share.has_end || to <= span.end;
}

std::span<const Share> Sweep::shares(Instant from, Instant to) {
    shares_.clear();
    for (const ScopeSpan& span : open_) {
        add(span, from, to);
    }
    std::erase_if(open_, [&](const ScopeSpan& span) { return span.end <= to; });
    for (; !ahead_.empty() && ahead_.front().start < to; ahead_ = ahead_.subspan(1)) {
        add(ahead_.front(), from, to);
        if (ahead_.front().end > to) {
            open_.push_back(ahead_.front());
        }
    }
    return shares_;
}

} // namespace gpuscope
