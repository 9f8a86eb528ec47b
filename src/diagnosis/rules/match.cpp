#include "diagnosis/rules/match.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_map>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/lines/hotspots.hpp"
#include "diagnosis/lines/timed.hpp"
#include "diagnosis/rules/patterns.hpp"

namespace gpuscope::rules {
namespace {

using knowledge::Loop;
using Chosen = std::vector<Part*>;

/// The innermost of that kind. Null if there is none.
const OpenLoop* loop_of(const Part& part, Loop kind) {
    const auto all = part.loops | std::views::reverse;
    const auto found = std::ranges::find_if(all, [&](const OpenLoop& each) {
        return each.kind == kind || (kind == Loop::inner && each.kind != Loop::any);
    });
    return kind == Loop::any || found == all.end() ? nullptr : &*found;
}

/// Those whose names fit. A name is judged once, however many stacks have it.
void keep_fitting(Chosen& parts, Names Part::* names, std::string_view list) {
    const Patterns patterns(list);
    std::unordered_map<const std::string*, Fit> known;
    std::erase_if(parts, [&](const Part* part) {
        Fit fit = Fit::none;
        for (const std::string* const name : part->*names) {
            const auto [entry, is_new] = known.try_emplace(name);
            entry->second = is_new ? patterns.judge(*name) : entry->second;
            fit = std::max(fit, entry->second);
        }
        return fit == Fit::forbidden || (fit == Fit::none && patterns.needs_a_fit());
    });
}

Chosen choose(Parts& parts, const knowledge::Where& where, bool of_kernels, Loop loop, const Facts& job) {
    Chosen chosen;
    for (Part& part : parts.all) {
        if (part.is_kernel == of_kernels && !part.is_explained && (part.is_kernel || part.facts.has("repeats")) &&
            (loop == Loop::any || loop_of(part, loop) != nullptr)) {
            chosen.push_back(&part);
        }
    }
    for (const auto& [names, list] : {std::pair(&Part::kernel, where.kernel),
                                      {&Part::in, where.in},
                                      {&Part::code, where.code},
                                      {&Part::nearby, where.nearby},
                                      {&Part::stack, where.stack}}) {
        if (!list.empty()) {
            keep_fitting(chosen, names, list);
        }
    }
    std::erase_if(chosen, [&](const Part* part) { return !conditions_hold(where.when, part->facts, job); });
    return chosen;
}

/// For the rank that has most.
double sum_of(const Chosen& parts, bool as_seen) {
    std::map<std::size_t, double> by_lane{{0, 0}};
    for (const Part* const part : parts) {
        by_lane[part->cost.lane] += as_seen ? part->seen_seconds : part->cost.seconds;
    }
    return std::ranges::max(by_lane | std::views::values);
}

/// Whether enough of their time lies in the second half of a profile. Each must have a charge.
bool goes_on_late(const Chosen& some) {
    Chosen late = some;
    std::erase_if(late, [](const Part* part) { return part->cost.charge->is_early; });
    return sum_of(late, true) >= lines::least_late_share * sum_of(some, true);
}

/// Something that recurs has much other work between its samples, or else a little, for as long as the loop goes on.
/// One long call, such as a first compilation, does neither.
bool recurs(const Chosen& some, const Parts& parts, double judged_seconds) {
    Instant first = never;
    Instant last;
    for (const Part* const part : some) {
        if (part->cost.charge == nullptr) {
            return true;
        }
        first = std::min(first, part->cost.charge->seen.first);
        last = std::max(last, part->cost.charge->seen.last);
    }
    if (last < first || (parts.are_timed && !goes_on_late(some))) {
        return false;
    }
    const lines::Charge& longest = *(*std::ranges::max_element(some, {}, &Part::seen_seconds))->cost.charge;
    const Instant middle = first + ((last - first) / 2);
    bool is_interrupted = longest.seen.last_beside_gpu > middle;
    Instant end = last;
    for (const Part& part : parts.all) {
        if (const lines::Charge* const charge = part.cost.charge) {
            end = part.loops.empty() ? end : std::max(end, charge->seen.last);
            is_interrupted = is_interrupted || (charge->stack != longest.stack && charge->seen.first < last &&
                                                charge->seen.last > middle);
        }
    }
    const double span = to_seconds(last - first);
    return span >= 1.5 * sum_of(some, true) ||
           (is_interrupted && span >= 0.4 * judged_seconds && to_seconds(end - last) < span / 8);
}

/// The line that has most of the time. In a loop, it is the line of the loop's own function.
void find_place(const Chosen& parts, bool as_seen, Loop loop, Match& match) {
    std::vector<lines::Cost> costs;
    for (const Part* const part : parts) {
        const OpenLoop* const open = loop_of(*part, loop);
        lines::Cost& cost = costs.emplace_back(part->cost);
        cost.seconds = as_seen ? part->seen_seconds : cost.seconds;
        cost.site = open != nullptr ? lines::Site{open->frame} : cost.site;
    }
    std::erase_if(costs, [](const lines::Cost& cost) { return cost.site.own == nullptr; });
    // The backward pass runs what the forward pass has set up, and a change belongs there.
    const auto is_backward = [](const lines::Cost& cost) {
        return lines::passes_through(cost.site.below, "torch.autograd.graph");
    };
    if (!std::ranges::all_of(costs, is_backward)) {
        std::erase_if(costs, is_backward);
    }
    if (!costs.empty()) {
        const auto line_of = [](const lines::Cost& cost) { return lines::line_key(*cost.site.own); };
        const lines::LineKey line = lines::heaviest(costs, line_of).first;
        std::erase_if(costs, [&](const lines::Cost& cost) { return line_of(cost) != line; });
        match.location = *costs.front().site.own;
        match.inside = costs.front().calls != nullptr ? "" : lines::library_function(costs);
    }
}

/// None unless just one line of the user's source fits.
std::optional<Frame> only_line(const Parts& parts, std::string_view patterns) {
    if (const auto found = patterns.empty() ? std::nullopt : parts.source.find(patterns); found && found->size() == 1) {
        return found->front();
    }
    return std::nullopt;
}

/// Marks the parts as explained. Where they have most of a line, what the line does besides is a part of the same.
void explain(Chosen& chosen, Parts& parts, Match& match) {
    const bool of_kernels = chosen.front()->is_kernel;
    std::ranges::for_each(chosen, [](Part* part) { part->is_explained = true; });
    std::map<lines::LineKey, double> leads;
    const auto key_of = [&](const Part& part) {
        return part.is_kernel == of_kernels && part.cost.site.own != nullptr
                   ? std::optional(lines::line_key(*part.cost.site.own))
                   : std::nullopt;
    };
    for (const Part& part : parts.all) {
        if (const auto key = key_of(part)) {
            leads[*key] += part.is_explained ? part.cost.seconds : -part.cost.seconds;
        }
    }
    std::set<lines::LineKey> taken;
    for (const Part* const part : chosen) {
        if (const auto key = key_of(*part); key && leads[*key] > 0 && taken.insert(*key).second) {
            match.lines.push_back(*part->cost.site.own);
        }
    }
    for (Part& part : parts.all) {
        if (const auto key = key_of(part); key && taken.contains(*key) && !of_kernels && part.cost.site.below.empty() &&
                                           !std::exchange(part.is_explained, true)) {
            chosen.push_back(&part);
        }
    }
}

} // namespace

std::optional<Match> apply(const knowledge::Rule& rule, Parts& parts, const Facts& job, double judged_seconds,
                           double least_seconds) {
    const bool of_kernels = rule.is_of_kernels();
    const double saved = of_kernels ? 1 - (1 / rule.speedup) : 1;
    const auto is_too_little = [&](const Chosen& some) {
        return some.empty() || saved * sum_of(some, false) < std::max(rule.least_share * judged_seconds, least_seconds);
    };
    Chosen chosen = choose(parts, rule.costs, of_kernels, rule.loop, job);
    // A profile shows when the time went to CUDA's own set-up. That is no work of the code above it.
    std::erase_if(chosen, [&](const Part* part) {
        return parts.are_timed && part->cost.category == Category::setup && rule.explains.empty();
    });
    const knowledge::Where& sign = rule.sign;
    const bool has_sign = !(sign.in.empty() && sign.stack.empty() && sign.code.empty() && sign.nearby.empty() &&
                            sign.kernel.empty() && sign.when.empty());
    const Chosen signs =
        has_sign && !is_too_little(chosen) ? choose(parts, sign, !sign.kernel.empty(), rule.loop, job) : chosen;
    if (has_sign && rule.loop != Loop::any && !signs.empty()) {
        const OpenLoop& loop = *loop_of(**std::ranges::max_element(signs, {}, &Part::seen_seconds), rule.loop);
        const auto is_it = [&](const OpenLoop& each) {
            return each.line == loop.line && each.frame->file == loop.frame->file;
        };
        std::erase_if(chosen, [&](const Part* part) { return std::ranges::none_of(part->loops, is_it); });
    }
    if (is_too_little(chosen) || signs.empty() || sum_of(signs, true) < rule.least_sign_share * judged_seconds ||
        !recurs(signs, parts, judged_seconds)) {
        return std::nullopt;
    }
    const auto in_source = rule.source.empty() ? std::optional(std::vector<Frame>()) : parts.source.find(rule.source);
    if (!in_source) {
        return std::nullopt;
    }
    const Part& main = **std::ranges::max_element(
        signs, {}, [&](const Part* part) { return has_sign ? part->seen_seconds : part->cost.seconds; });
    Match match{.basis = main.cost.basis, .facts = main.facts};
    if (const OpenLoop* const loop = loop_of(main, rule.loop)) {
        match.facts.number("loop_line", loop->line);
    }
    find_place(signs, has_sign, has_sign ? Loop::any : rule.loop, match);
    if (const std::optional<Frame> named = only_line(parts, rule.line)) {
        match.location = named;
        match.inside.clear();
    }
    if (const std::optional<Frame> edited = only_line(parts, rule.edit)) {
        match.facts.set("edit_place",
                        formatted("{}:{}", edited->file.substr(edited->file.rfind('/') + 1), edited->line));
    }
    explain(chosen, parts, match);
    const double share = std::min(sum_of(chosen, false) / judged_seconds, 1.0);
    // So many times less often, it would add about a twentieth to the rest of the time.
    const double ratio = 20 * share / std::max(1 - share, 0.1);
    const double rarer = ratio <= 10 ? 10 : ratio <= 50 ? 50 : 100;
    match.facts.number("share_percent", 100 * share).number("rarer_count", rarer);
    match.cost_seconds = saved * share * judged_seconds;
    return match;
}

} // namespace gpuscope::rules
