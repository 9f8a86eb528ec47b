#include "diagnosis/lines/hotspots.hpp"

#include <algorithm>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::lines {
namespace {

constexpr std::size_t most_hotspots = 10;
/// Of the time. The readings of the GPU and the samples can disagree by this much.
constexpr double least_share = 0.04;
/// That is about five samples.
constexpr double least_sampled_seconds = 0.06;

/// The own lines under which a framework runs the loop, as under `trainer.fit()`: they have most of the time, and most
/// of the calls to the GPU. A line that calls the GPU's library itself is only a long line.
std::set<LineKey> lines_that_run_the_loop(const Blame& blame) {
    std::map<LineKey, std::pair<double, double>> under;
    std::pair<double, double> all;
    for (const Charge& charge : blame.charges) {
        const double seconds = charge.is_set_aside ? 0 : charge.seconds;
        const auto add = [&](std::pair<double, double>& sums) {
            sums = {sums.first + seconds, sums.second + (touches_gpu(charge.role) ? seconds : 0)};
        };
        add(all);
        const std::vector<const Frame*> frames = blame.table->frames_of(charge.stack);
        for (std::size_t i = 0; i + 1 < frames.size(); ++i) {
            if (frames[i]->is_own() && !frames[i + 1]->is_own() && !is_in_gpu_library(*frames[i + 1])) {
                add(under[line_key(*frames[i])]);
            }
        }
    }
    std::set<LineKey> found;
    for (const auto& [line, sums] : under) {
        if (2 * sums.first > all.first && 2 * sums.second > all.second) {
            found.insert(line);
        }
    }
    return found;
}

/// The calls below a line, for as long as one of them has most of the time.
std::vector<const Frame*> main_path(std::vector<Cost> costs, double seconds) {
    std::vector<const Frame*> path;
    for (std::size_t depth = 0;; ++depth) {
        const auto function_at = [&](const Cost& cost) {
            const Frame* const frame = cost.site.below[depth];
            return std::pair<std::string_view, std::string_view>(frame->file, frame->function);
        };
        std::erase_if(costs, [&](const Cost& cost) { return cost.site.below.size() <= depth; });
        if (costs.empty() || 2 * heaviest(costs, function_at).second < seconds) {
            return path;
        }
        const auto function = heaviest(costs, function_at).first;
        std::erase_if(costs, [&](const Cost& cost) { return function_at(cost) != function; });
        path.push_back(heaviest(costs, [&](const Cost& cost) { return cost.site.below[depth]; }).first);
    }
}

std::optional<Frame> heaviest_line(const std::vector<Cost>& costs) {
    std::vector<Cost> placed = costs;
    std::erase_if(placed, [](const Cost& cost) { return cost.site.own == nullptr; });
    if (placed.empty()) {
        return std::nullopt;
    }
    const auto line = [](const Cost& cost) { return line_key(*cost.site.own); };
    return *std::ranges::find(placed, heaviest(placed, line).first, line)->site.own;
}

} // namespace

Hotspot hotspot_of(const StackTable& table, std::vector<Cost> costs, const std::string& telling) {
    const auto most = heaviest(costs, &Cost::source);
    std::erase_if(costs, [&](const Cost& cost) { return cost.source() != most.first; });
    const std::vector<const Frame*> path = main_path(costs, most.second);
    const SampledThread& thread = table.threads[heaviest(costs, &Cost::thread).first];
    const Frame* const awaited = heaviest(costs, [](const Cost& cost) { return cost.site.awaited_at; }).first;
    const Frame& place = *heaviest(costs, [](const Cost& cost) { return place_of(cost.site); }).first;
    const std::string function = telling.empty() ? public_name(called_function(path)) : telling;
    return {.place = place,
            .inside = transformed(path, [](const Frame* frame) { return *frame; }),
            .library_function = function == place.function ? "" : function,
            .seconds = most.second,
            .category = heaviest(costs, &Cost::category).first,
            .basis = heaviest(costs, &Cost::basis).first,
            .state = heaviest(costs, &Cost::state).first,
            .pid = thread.pid,
            .rank = thread.rank,
            .awaited_at = awaited != nullptr ? std::optional(*awaited) : std::nullopt};
}

std::vector<Hotspot> find_hotspots(const Blame& blame, const Assessment& assessment) {
    const Ledger& ledger = assessment.ledger;
    std::vector<Cost> costs = sampled_costs(blame, ledger, assessment.verdict);
    std::erase_if(costs, [](const Cost& cost) { return cost.seconds <= 0; });
    std::ranges::move(traced_costs(blame, ledger), std::back_inserter(costs));
    if (assessment.verdict <= Verdict::underfilled) {
        std::ranges::move(kernel_costs(blame, ledger, assessment.category, ledger[Use::working]),
                          std::back_inserter(costs));
    }
    const std::set<LineKey> loops = lines_that_run_the_loop(blame);
    std::map<std::pair<LineKey, std::string>, std::vector<Cost>> by_line;
    for (Cost& cost : costs) {
        if (const Frame* const place = place_of(cost.site)) {
            const bool is_loop = cost.site.own == nullptr || loops.contains(line_key(*place));
            by_line[{line_key(*place), is_loop ? public_name(telling_function(cost.site.below)) : ""}].push_back(
                std::move(cost));
        }
    }
    // In a healthy job, neither a small cost nor that of warming up is worth a word.
    const double share = is_healthy(assessment.verdict) ? threshold::notable_cost : least_share;
    const auto is_early = [](const Cost& cost) { return cost.charge != nullptr && cost.charge->is_early; };
    std::vector<Hotspot> hotspots;
    for (auto& [key, own] : by_line) {
        if (is_healthy(assessment.verdict) && std::ranges::all_of(own, is_early)) {
            continue;
        }
        Hotspot hotspot = hotspot_of(*blame.table, std::move(own), key.second);
        if (hotspot.seconds >= std::max(share * ledger.judged(), blame.is_timed ? 0 : least_sampled_seconds)) {
            hotspots.push_back(std::move(hotspot));
        }
    }
    std::ranges::stable_sort(hotspots, std::greater(), &Hotspot::seconds);
    hotspots.resize(std::min(hotspots.size(), most_hotspots));
    return hotspots;
}

std::string library_function(const std::vector<Cost>& costs) {
    return costs.empty() ? "" : public_name(called_function(main_path(costs, heaviest(costs, &Cost::source).second)));
}

std::optional<Frame> line_of_calls(const Blame& blame, TraceKind kind, std::string_view names) {
    std::vector<Cost> costs;
    for (const CallSum& sum : blame.calls) {
        if (sum.kind == kind && (names.empty() || is_one_of(sum.name, names))) {
            costs.push_back({.site = site_of(*blame.table, sum.stack), .seconds = sum.seconds});
        }
    }
    return heaviest_line(costs);
}

std::optional<Frame> line_of_samples(const Blame& blame, std::initializer_list<Role> roles) {
    std::vector<Cost> costs;
    for (const Charge& charge : blame.charges) {
        if (!charge.is_set_aside && std::ranges::count(roles, charge.role) > 0) {
            costs.push_back(
                {.site = site_of(*blame.table, charge.stack, charge.worker_stack), .seconds = charge.seconds});
        }
    }
    return heaviest_line(costs);
}

} // namespace gpuscope::lines
