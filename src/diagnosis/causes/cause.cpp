#include "diagnosis/causes/cause.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "knowledge/rule.hpp"

namespace gpuscope {
namespace causes {
namespace {

const Cause*& first_cause() noexcept {
    static const Cause* first = nullptr;
    return first;
}

/// The same thing on many GPUs is one finding, with the evidence of the worst.
void gather(std::vector<Finding> found, std::vector<Finding>& kept) {
    constexpr std::ptrdiff_t many = 3;
    std::ranges::stable_sort(found, std::greater(), [](const Finding& each) { return each.cost_seconds.value_or(0); });
    for (auto first = found.begin(); first != found.end();) {
        const auto kind_of = [](const Finding& each) { return std::tuple(each.rule, each.form, each.severity); };
        const auto kind = kind_of(*first);
        const auto end =
            std::stable_partition(first, found.end(), [&](const Finding& each) { return kind_of(each) == kind; });
        // Each error has its own story.
        if (end - first < many || first->id == "gpu-error" || first->gpus.size() != 1) {
            kept.insert(kept.end(), first, end);
        } else {
            std::vector<Device> others;
            std::transform(first + 1, end, std::back_inserter(others),
                           [](const Finding& each) { return each.gpus.front(); });
            std::ranges::sort(others, {}, &Device::index);
            Finding& one = kept.emplace_back(*first);
            one.gpus.insert(one.gpus.end(), others.begin(), others.end());
            std::ranges::sort(one.gpus, {}, &Device::index);
            one.facts.set("also_gpus", std::move(others));
        }
        first = end;
    }
}

/// A general finding is only a symptom where a rule has found the cause behind it, or at the same line.
void yield_to_rules(std::vector<Finding>& found) {
    for (Finding& general : found) {
        const auto explains = [&](const Finding& each) {
            return each.rule != nullptr && !each.rule->is_of_kernels() &&
                   (each.rule->explains == general.id || (general.location && each.explains(*general.location)));
        };
        if (general.rule == nullptr && is_one_of(general.id, "pageable-copies repeated-setup") &&
            std::ranges::any_of(found, explains)) {
            general.severity = info;
        }
    }
}

/// That only one rank spends its time on a line matters more than what the line does, and its seconds count once. A
/// rule that knows the line has the better fix.
void yield_to_straggler(std::vector<Finding>& found) {
    const auto straggler = std::ranges::find(found, "imbalance", &Finding::id);
    if (straggler == found.end() || !straggler->location) {
        return;
    }
    const auto is_same = [place = straggler->location.value_or(Frame()), cost = straggler->cost_seconds.value_or(0),
                          in_worker = straggler->facts.has("in_worker")](const Finding& each) {
        return each.rule != nullptr && (each.explains(place) || (in_worker && each.id == "too-few-workers")) &&
               2 * cost >= each.cost_seconds.value_or(0);
    };
    if (const auto known = std::ranges::find_if(found, is_same); known != found.end() && straggler->form == "rank") {
        straggler->cure = std::make_shared<const Finding>(*known);
    }
    std::erase_if(found, is_same);
}

} // namespace

Cause::Cause(std::string_view finding_id, Scope applies_to, void (*function)(Case&)) noexcept
    : id(finding_id), scope(applies_to), find(function), next(std::exchange(first_cause(), this)) {}

Finding& Case::raise(std::string_view form, Severity severity, Confidence confidence, const Cards& cards,
                     std::optional<Remedy> remedy) {
    Finding& finding = found.emplace_back();
    finding.form = form;
    finding.severity = severity;
    finding.confidence = confidence;
    finding.remedy = remedy;
    finding.gpus = setting.devices(cards);
    finding.facts.set("gpu", finding.gpus);
    setting.describe_job(finding, cards);
    const Stretches work = run != nullptr ? run->parts.work : Stretches();
    finding.from = std::min(work.empty() ? polled().from : work.front().from, polled().to);
    finding.to = work.empty() ? polled().to : work.back().to;
    return finding;
}

std::vector<Finding> find(Case at) {
    std::vector<Finding> all;
    for (const Cause* cause = first_cause(); cause != nullptr; cause = cause->next) {
        if (cause->scope == Cause::any_period || at.run != nullptr) {
            cause->find(at);
            for (Finding& finding : at.found) {
                finding.id = finding.rule != nullptr ? finding.rule->id : cause->id;
            }
            gather(std::exchange(at.found, {}), all);
        }
    }
    yield_to_rules(all);
    yield_to_straggler(all);
    rank(all, at.ledger().judged());
    return all;
}

void rank(std::vector<Finding>& found, double run_seconds) {
    for (Finding& finding : found) {
        if (finding.severity == warning && !finding.is_hardware_fault &&
            finding.cost_seconds.value_or(run_seconds) < threshold::notable_cost * run_seconds) {
            finding.severity = info;
        }
    }
    const bool gpu_failed = std::ranges::count(found, "gpu-error", &Finding::form) > 0;
    const auto weight = [&](const Finding& finding) {
        // A job that hangs is ended sooner or later, and that is not the news.
        const bool is_the_story =
            finding.id == "stalled" && finding.comes_first() && !finding.facts.has("follows_death");
        return std::tuple(is_the_story && !gpu_failed, finding.id == "job-died", finding.comes_first(),
                          finding.severity, finding.cost_seconds.value_or(0), finding.confidence);
    };
    std::ranges::stable_sort(found, [&](const Finding& one, const Finding& other) {
        return std::tuple(weight(other), one.id) < std::tuple(weight(one), other.id);
    });
}

} // namespace causes

std::vector<std::string_view> finding_ids() {
    std::vector<std::string_view> ids;
    for (const causes::Cause* cause = causes::first_cause(); cause != nullptr; cause = cause->next) {
        ids.push_back(cause->id);
    }
    std::erase(ids, ""); // That is the one which applies the tables.
    std::ranges::transform(knowledge::rules(), std::back_inserter(ids), &knowledge::Rule::id);
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    return ids;
}

} // namespace gpuscope
