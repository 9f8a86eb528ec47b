#include <algorithm>

#include "base/lists.hpp"
#include "diagnosis/lines/hotspots.hpp"
#include "diagnosis/lines/naming.hpp"

namespace gpuscope::lines {
namespace {

/// A shorter import has only a sample or two.
constexpr double least_import_seconds = 0.05;

std::vector<StackTime> stack_times(const Blame& blame, const Ledger& ledger) {
    std::map<std::pair<StackId, StackId>, StackTime> times;
    const auto time_of = [&](StackId stack, StackId worker) -> StackTime& {
        return times.try_emplace({stack, worker}, StackTime{stack, worker}).first->second;
    };
    double launched = 0;
    for (const CallSum& sum : blame.calls) {
        launched += sum.kind == TraceKind::kernel ? sum.seconds : 0;
    }
    for (const CallSum& sum : blame.calls) {
        if (sum.kind == TraceKind::kernel && launched > 0) {
            time_of(sum.stack, 0).busy_seconds += ledger[Use::working] * sum.seconds / launched;
        }
    }
    for (const Charge& charge : blame.charges) {
        const double weight = 1 / static_cast<double>(blame.lanes.size()); // It is the time of an average rank.
        StackTime& time = time_of(charge.stack, charge.worker_stack);
        if (charge.is_set_aside) {
            time.startup_seconds += weight * charge.seconds;
        } else {
            time.idle_seconds += weight * charge.lost_seconds;
            time.busy_seconds += launched > 0 ? 0 : weight * (charge.seconds - charge.lost_seconds);
        }
    }
    return transformed(times, [](const auto& entry) { return entry.second; });
}

std::vector<CallSite> call_sites(const Blame& blame) {
    std::map<std::tuple<TraceKind, std::string_view, std::string_view, int, std::string_view>, CallSite> by_line;
    for (const CallSum& sum : blame.calls) {
        if (const Frame* const place = place_of(site_of(*blame.table, sum.stack))) {
            CallSite& site = by_line
                                 .try_emplace({sum.kind, sum.name, place->file, place->line, place->function},
                                              CallSite{sum.kind, sum.name, *place})
                                 .first->second;
            site.count += sum.count;
            site.seconds += sum.seconds;
        }
    }
    std::vector<CallSite> sites = transformed(by_line, [](const auto& entry) { return entry.second; });
    std::ranges::stable_sort(sites, std::greater(), &CallSite::seconds);
    return sites;
}

} // namespace

std::shared_ptr<const Profile> make_profile(const Blame& blame, const Ledger& ledger) {
    if (!blame.table) {
        return nullptr;
    }
    Profile profile{.table = blame.table,
                    .stacks = stack_times(blame, ledger),
                    .call_sites = call_sites(blame),
                    .has_all_calls = blame.is_timed};
    using enum Role;
    profile.usual_line = line_of_samples(blame, {wait, download, upload, launch, native_call, interpreter, host, peer});
    for (const auto& [module, seconds] : blame.import_seconds) {
        if (seconds >= least_import_seconds && module != unknown_package) {
            profile.imports.push_back({module, seconds});
        }
    }
    std::ranges::stable_sort(profile.imports, std::greater(), &ImportCost::seconds);
    return std::make_shared<const Profile>(std::move(profile));
}

} // namespace gpuscope::lines
