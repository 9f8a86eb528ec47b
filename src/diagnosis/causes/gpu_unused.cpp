#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

/// Of a job that was given no GPU: the variable that hides them all. Empty if none is known to.
std::string hiding_variable(const Setting& setting, Vendor vendor) {
    std::vector<std::string> names{std::string(about(vendor).variable)};
    if (vendor == Vendor::amd) { // HIP chooses among those that the first one leaves.
        names.emplace_back(setting.info.device_variables().hip ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES");
    }
    std::erase_if(names, [&](const std::string& name) { return !setting.info.environment.contains(name); });
    const auto names_none = [&](const std::string& name) {
        return setting.variable(name) == "-1" || (setting.variable(name).empty() && vendor != Vendor::intel);
    };
    // A recording never marks integrated graphics, or a second vendor's GPUs, as given.
    const bool would_be_given = vendor == Vendor::nvidia || std::ranges::all_of(setting.cards, [&](const Card& card) {
                                    return card.device.vendor == vendor && !card.device.integrated;
                                });
    const auto found = std::ranges::find_if(names, names_none);
    return found != names.end() ? *found : would_be_given && !names.empty() ? names.back() : "";
}

void raise_never_used(Case& at, Cards given) {
    const Setting& setting = at.setting;
    const Frameworks loaded = setting.frameworks;
    const Vendor vendor = setting.vendor_of(given);
    // Nobody expects a job to use integrated graphics, unless it was built for them.
    const auto is_meant = [&](const Card& card) {
        return card.device.vendor == vendor && (!card.device.integrated || loaded.is_built_for(vendor));
    };
    if (std::ranges::none_of(setting.cards, is_meant)) {
        return;
    }
    std::erase_if(given, [&](std::size_t card) { return !is_meant(setting.cards[card]); });
    // A context takes a third of a second to make, so only a very slow poll can miss one.
    const bool is_sure = at.polled().lead.readings >= threshold::sure_readings && setting.info.interval <= 1s;
    const std::string variable = given.empty() ? hiding_variable(setting, vendor) : "";
    const bool is_hidden = !variable.empty();
    const bool lacks_support = loaded.has(Framework::pytorch) && !loaded.is_built_for(vendor);
    // A job that failed this early may only have been on its way to the GPU.
    const bool failed_early =
        at.assessment.facts.has("failed") && at.ledger().total() < threshold::longest_startup_seconds;
    if (failed_early && !is_hidden && !lacks_support) {
        return;
    }
    at.raise(setting.starts_with_job && setting.ends_with_job ? "never" : "not-now", warning,
             is_sure ? confirmed : possible, given, Remedy::reach_gpu)
        .facts.number("watched_seconds", at.ledger().total())
        .set("hidden", variable)
        .set("visible_devices", setting.variable(variable))
        .flag("cpu_only_pytorch", !is_hidden && lacks_support);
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
    // A job is not expected to spread over integrated graphics, or over GPUs of two vendors.
    const Vendor vendor = setting.vendor_of(used);
    std::erase_if(unused, [&](std::size_t card) {
        const Device& device = setting.cards[card].device;
        return device.vendor != vendor || (device.integrated && (!used.empty() || !setting.cards[card].counts));
    });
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
        // Other vendors' GPUs have no counters that see very short kernels.
        at.raise("held", warning, vendor == Vendor::nvidia ? likely : possible, unused)
            .facts.number("watched_seconds", seconds);
    }
}

const Cause gpu_unused("gpu-unused", Cause::whole_run, find_gpu_unused);

} // namespace
} // namespace gpuscope::causes
