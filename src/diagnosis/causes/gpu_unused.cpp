#include <algorithm>

#include "diagnosis/causes/rule.hpp"

namespace gpuscope::findings {
namespace {

std::string why_not(const Case& at) {
    const Setting& setting = at.setting;
    const Frameworks loaded = setting.frameworks;
    if (setting.info.environment.contains("CUDA_VISIBLE_DEVICES") &&
        std::ranges::none_of(setting.cards, &Card::in_job)) {
        return formatted("CUDA_VISIBLE_DEVICES is \"{}\", which hides every GPU.",
                         setting.variable("CUDA_VISIBLE_DEVICES"));
    }
    if (loaded.has(Framework::pytorch) && !loaded.has(Framework::pytorch_cuda) && !loaded.has(Framework::cuda)) {
        return "Its PyTorch seems to be a build without CUDA support: `torch.version.cuda` is None for those.";
    }
    const std::string_view name = framework_name(loaded);
    return name.empty() ? "" : formatted("It loaded {}, but made no context on any GPU.", name);
}

void never_used(const Case& at, Findings& found) {
    Cards given;
    for (std::size_t card = 0; card < at.setting.cards.size(); ++card) {
        if (at.setting.cards[card].in_job) {
            given.push_back(card);
        }
    }
    const Load& load = at.evidence.lead;
    // A context takes a third of a second to make, so only a very slow poll can miss one.
    const bool sure = load.readings >= threshold::sure_readings && at.setting.info.interval <= 1s;
    const bool whole = at.setting.starts_with_job && at.setting.ends_with_job;
    found.push_back(at.complete({.id = "gpu-unused",
                                 .severity = Severity::warning,
                                 .confidence = sure ? Confidence::confirmed : Confidence::possible,
                                 .title = whole ? "The job never used a GPU" : "The job did not use a GPU in this time",
                                 .evidence = phrase::sentences(
                                     {formatted("In {} it was not seen on any GPU, so no GPU's load is credited to it.",
                                                phrase::seconds(load.budget.total())),
                                      why_not(at)})},
                                given, Topic::reach_gpu));
}

} // namespace

void gpu_unused(const Case& at, Findings& found) {
    const Setting& setting = at.setting;
    if (!setting.info.has_job() || std::ranges::none_of(setting.cards, &Card::has_readings)) {
        return;
    }
    if (setting.counted().empty()) {
        never_used(at, found);
        return;
    }
    Cards unused;
    Cards used;
    for (std::size_t card = 0; card < setting.cards.size(); ++card) {
        const Reading busy = at.evidence.gpu(card)[Signal::busy];
        if (setting.cards[card].in_job && busy.known()) {
            (setting.cards[card].counts && busy.value() >= threshold::active / 2 ? used : unused).push_back(card);
        }
    }
    const double seconds = at.evidence.lead.budget.judged();
    if (unused.empty() || seconds < threshold::lasting_seconds) {
        return;
    }
    const auto share = static_cast<double>(unused.size()) / static_cast<double>(unused.size() + used.size());
    if (!used.empty()) {
        found.push_back(at.complete(
            {.id = "gpu-unused",
             .severity = Severity::warning,
             .confidence = Confidence::confirmed,
             .title = formatted("The job used {} of its {} GPUs", used.size(), used.size() + unused.size()),
             .evidence = formatted("While {} worked, {} did nothing for it, for {}.", phrase::gpus(setting, used),
                                   phrase::gpus(setting, unused), phrase::seconds(seconds)),
             .figures = {{"unused_gpu_seconds", seconds * static_cast<double>(unused.size())}},
             .cost_seconds = seconds * share},
            unused, Topic::use_all_gpus));
    } else if (setting.starts_with_job && at.evidence.lead.budget[Use::working] == 0) {
        found.push_back(
            at.complete({.id = "gpu-unused",
                         .severity = Severity::warning,
                         .confidence = Confidence::likely,
                         .title = "The job held a GPU and gave it nothing to do",
                         .evidence = formatted("It was on {}, where no kernel was seen in {}.",
                                               phrase::gpus(setting, setting.counted()), phrase::seconds(seconds))},
                        unused, Topic::reach_gpu));
    }
}

} // namespace gpuscope::findings
