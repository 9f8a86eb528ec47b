#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

void raise_never_used(Case& at, const Cards& given) {
    const Setting& setting = at.setting;
    const Frameworks loaded = setting.frameworks;
    // A context takes a third of a second to make, so only a very slow poll can miss one.
    const bool is_sure = at.polled().lead.readings >= threshold::sure_readings && setting.info.interval <= 1s;
    const bool is_hidden = setting.info.environment.contains("CUDA_VISIBLE_DEVICES") && given.empty();
    const bool lacks_cuda =
        loaded.has(Framework::pytorch) && !loaded.has(Framework::pytorch_cuda) && !loaded.has(Framework::cuda);
    // A job that failed this early may only have been on its way to the GPU.
    const bool failed_early =
        at.assessment.facts.has("failed") && at.ledger().total() < threshold::longest_startup_seconds;
    if (failed_early && !is_hidden && !lacks_cuda) {
        return;
    }
    at.raise(setting.starts_with_job && setting.ends_with_job ? "never" : "not-now", warning,
             is_sure ? confirmed : possible, given, Remedy::reach_gpu)
        .facts.number("watched_seconds", at.ledger().total())
        .flag("hidden", is_hidden)
        .set("visible_devices", setting.variable("CUDA_VISIBLE_DEVICES"))
        .flag("cpu_only_pytorch", !is_hidden && lacks_cuda);
}

void find_gpu_unused(Case& at) {
    const Setting& setting = at.setting;
    // The job may have used a GPU while that could not be read.
    const auto was_readable = [](const Ledger& ledger) {
        return ledger[Category::unreadable] < threshold::lasting_seconds &&
               2 * ledger[Category::unreadable] < ledger.total();
    };
    if (!setting.info.has_job() || !was_readable(at.ledger())) {
        return;
    }
    Cards given;
    Cards unused;
    Cards used;
    for (std::size_t card = 0; card < setting.cards.size(); ++card) {
        if (setting.cards[card].in_job) {
            given.push_back(card);
            const Load& load = at.polled().gpu(card);
            if (load[Signal::busy].known() && was_readable(at.ledger(card))) {
                // Utilisation reads 0% for very short kernels, but the SM counters see them.
                const bool works = load.activity() >= threshold::active / 2 || 2 * load.level(Signal::any_kernel) >= 1;
                (setting.cards[card].counts && works ? used : unused).push_back(card);
            }
        }
    }
    const double seconds = at.ledger().judged();
    if (setting.counted().empty()) {
        raise_never_used(at, given);
    } else if (unused.empty() || seconds < threshold::lasting_seconds) {
        return;
    } else if (!used.empty()) {
        const auto all = static_cast<double>(unused.size() + used.size());
        Finding& finding = at.raise("some", warning, confirmed, unused, Remedy::use_all_gpus);
        finding.facts.set("used_gpus", setting.devices(used))
            .number("used_count", static_cast<double>(used.size()))
            .number("gpu_count", all)
            .number("watched_seconds", seconds)
            .number("unused_gpu_seconds", seconds * static_cast<double>(unused.size()));
        finding.cost_seconds = seconds * static_cast<double>(unused.size()) / all;
    } else if (setting.starts_with_job && at.ledger()[Use::working] == 0 &&
               (setting.ends_with_job || seconds >= threshold::longest_startup_seconds)) {
        at.raise("held", warning, likely, unused).facts.number("watched_seconds", seconds);
    }
}

const Cause gpu_unused("gpu-unused", Cause::whole_run, find_gpu_unused);

} // namespace
} // namespace gpuscope::causes
