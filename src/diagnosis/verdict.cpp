#include "diagnosis/verdict.hpp"

#include <algorithm>
#include <cmath>

#include "diagnosis/thresholds.hpp"

namespace gpuscope {
namespace {

/// Fewer readings cannot show a pattern at all.
constexpr double least_readings = 3;
/// A category that leads the next by less is only a possible answer.
constexpr double clear_lead = 1.5;

/// Several categories can have one verdict, such as uploads and downloads.
double seconds_for(const Ledger& ledger, Category category) {
    double seconds = 0;
    for (const CategoryInfo& each : categories) {
        const bool is_alike = each.use == info_of(category).use && each.verdict == info_of(category).verdict;
        seconds += is_alike ? ledger[each.category] : 0;
    }
    return seconds;
}

/// Of the categories that `may_lead`: the verdict with most seconds, and of that the largest category.
Category leader(const Ledger& ledger, const auto& may_lead) {
    return std::ranges::max(categories, {},
                            [&](const CategoryInfo& each) {
                                return may_lead(each)
                                           ? std::pair(seconds_for(ledger, each.category), ledger[each.category])
                                           : std::pair(-1.0, 0.0);
                            })
        .category;
}

/// Without time at a prompt, time with no program on the GPU, and so on, hardly anything is left.
void judge_short(const Ledger& ledger, Assessment& answer) {
    const Category aside = ledger.largest(ledger[Use::prompt] > ledger[Use::vacant] ? Use::prompt : Use::vacant);
    if (ledger[aside] <= ledger.judged()) {
        answer.form = "too-short";
        return;
    }
    answer.verdict = Verdict::idle;
    answer.category = aside;
    answer.form = info_of(aside).id;
    if (ledger[aside] >= threshold::lasting_seconds && ledger.active() == 0) {
        answer.confidence = confidence_of(ledger.basis(aside));
    }
}

/// The GPU's own work if that fills the time, and otherwise the largest wait. None if no part stands out.
std::optional<Use> limiting_use(const Ledger& ledger) {
    const double on_gpu = ledger.share(Use::working) + ledger.share(Category::other_program);
    const Use wait = ledger[Use::unknown] > ledger[ledger.largest_wait()] ? Use::unknown : ledger.largest_wait();
    if (on_gpu < threshold::mostly_working && ledger.share(wait) >= threshold::notable_wait) {
        return wait;
    }
    return 2 * on_gpu >= 1 && ledger[Use::working] > 0 ? std::optional(Use::working) : std::nullopt;
}

} // namespace

Assessment judge(const Ledger& ledger, std::optional<double> readings, double least_traced_seconds) {
    Assessment answer;
    answer.ledger = ledger;
    Ledger known = ledger; // A gap in the recording is taken to be like the rest.
    known.take(Category::gap, ledger[Category::gap]);
    if (known.judged() < (readings ? threshold::least_seconds : least_traced_seconds) ||
        (std::round(readings.value_or(least_readings)) < least_readings && known[Category::hang] == 0)) {
        judge_short(known, answer);
        return answer;
    }
    const std::optional<Use> use = limiting_use(known);
    if (!use) {
        answer.form = "mixed";
        return answer;
    }
    answer.category = leader(known, [&](const CategoryInfo& each) { return each.use == *use; });
    const CategoryInfo& limit = info_of(answer.category);
    answer.verdict = limit.verdict;
    answer.form = limit.id;
    if (limit.category == Category::inactive && known.share(Category::inactive) < threshold::mostly_working) {
        answer.verdict = Verdict::unknown; // The GPU also worked a good deal, and what it paused for is not known.
        answer.form = info_of(Category::unexplained).id;
    } else if (limit.category == Category::sleep && known.active() < threshold::active / 2 * known.judged() &&
               known.share(Category::sleep) >= threshold::mostly_working) {
        answer.verdict = Verdict::idle;
        answer.form = "idle";
    }
    if (answer.verdict == Verdict::unknown) {
        return answer;
    }
    // A wait's rivals are the other waits. The work's rivals are all the waits, and the other kinds of work.
    const Category rival = leader(known, [&](const CategoryInfo& each) {
        const bool is_same = each.verdict == limit.verdict || (is_healthy(each.verdict) && is_healthy(limit.verdict));
        return !is_same && each.use < Use::startup && (each.use != Use::working || *use == Use::working);
    });
    const double seconds = seconds_for(known, limit.category);
    const bool is_mixed = seconds < clear_lead * seconds_for(known, rival);
    answer.rival = is_mixed ? std::optional(rival) : std::nullopt;
    answer.confidence = confidence_of(known.basis(limit.category));
    // The first seconds after a start-up are often a warm-up.
    const bool is_brief = known.judged() < std::min(threshold::sustained_seconds, known[Use::startup]);
    answer.facts.flag("brief", is_brief);
    if (is_mixed || is_brief || readings.value_or(threshold::sure_readings) < threshold::sure_readings) {
        answer.confidence = Confidence::possible;
    } else if (seconds < known[Use::working] / 2 || known.judged() < ledger[Category::gap]) {
        answer.confidence = std::min(answer.confidence, Confidence::likely);
    }
    return answer;
}

} // namespace gpuscope
