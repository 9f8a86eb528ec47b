#include "diagnosis/setting.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuscope {
namespace {

using evidence::Card;

/// Programs that start the ranks of one job. The children of a shell have nothing to do with each other.
bool is_launcher(std::string_view name) {
    constexpr auto launchers = std::to_array<std::string_view>(
        {"torchrun", "pt_elastic", "mpirun", "mpiexec", "orted", "prted", "hydra_pmi", "deepspeed", "accelerate"});
    return std::ranges::any_of(launchers, [&](std::string_view launcher) { return name.starts_with(launcher); });
}

/// What the processes on one GPU can have in common with those on another, if they belong to one job.
struct Ties {
    std::set<ProcessKey> processes;
    std::set<std::string_view> slurm_jobs;
    std::set<int> launchers;

    explicit Ties(const Card& card) {
        for (const auto& user : card.users) {
            processes.insert(user->key);
            if (!user->slurm_job.empty()) {
                slurm_jobs.insert(user->slurm_job);
            }
            if (!user->ancestors.empty() && is_launcher(user->ancestors.front().name)) {
                launchers.insert(user->ancestors.front().pid);
            }
        }
    }

    [[nodiscard]] bool has_process(const ProcessIdentity& user) const { return processes.contains(user.key); }
    [[nodiscard]] bool has_partner_of(const ProcessIdentity& user) const {
        return has_process(user) || slurm_jobs.contains(user.slurm_job) ||
               (!user.ancestors.empty() && launchers.contains(user.ancestors.front().pid));
    }
};

} // namespace

Setting::Setting(const RecordingInfo& recording, const evidence::Observer& observer)
    : info(recording), cards(observer.cards()), frameworks(observer.frameworks()) {}

double Setting::least(double seconds) const {
    constexpr double least_share = 0.05;
    constexpr double least_seconds = 0.001; // A recording keeps its times in milliseconds.
    return is_profile() ? std::min(seconds, std::max(least_share * info.seconds_at(info.end), least_seconds)) : seconds;
}

bool Setting::profiler_may_explain(const Ledger& ledger, double seconds) const {
    return is_profile() &&
           2 * info.health.cpu_seconds.value_or(0) * ledger.judged() >= seconds * info.seconds_at(info.end);
}

std::vector<std::size_t> Setting::counted() const {
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < cards.size(); ++i) {
        if (cards[i].counts) {
            places.push_back(i);
        }
    }
    return places;
}

const std::vector<std::vector<std::size_t>>& Setting::teams() const {
    if (teams_) {
        return *teams_;
    }
    std::vector<std::vector<std::size_t>>& all = teams_.emplace();
    std::vector<Ties> ties; // of each team's first GPU
    for (const std::size_t card : counted()) {
        const auto team = std::ranges::find_if(ties, [&](const Ties& first) {
            return info.has_job() || std::ranges::any_of(cards[card].users,
                                                         [&](const auto& user) { return first.has_partner_of(*user); });
        });
        if (team == ties.end()) {
            all.push_back({card});
            ties.emplace_back(cards[card]);
        } else {
            all[static_cast<std::size_t>(team - ties.begin())].push_back(card);
        }
    }
    return all;
}

std::vector<std::size_t> Setting::team_of(std::size_t card) const {
    for (const std::vector<std::size_t>& team : teams()) {
        if (std::ranges::count(team, card) > 0) {
            return team;
        }
    }
    return {card};
}

bool Setting::share_a_process(const std::vector<std::size_t>& team) const {
    const Ties first(cards[team.front()]);
    return std::ranges::all_of(team, [&](std::size_t card) {
        return std::ranges::any_of(cards[card].users, [&](const auto& user) { return first.has_process(*user); });
    });
}

Frameworks Setting::frameworks_on(const std::vector<std::size_t>& places) const {
    Frameworks all = frameworks;
    for (const std::size_t card : places) {
        all |= cards[card].frameworks;
    }
    return all;
}

Vendor Setting::vendor_of(const std::vector<std::size_t>& places) const {
    const auto rank = [&](const Card& card) {
        const Device& device = card.device;
        return std::tuple(card.counts, frameworks.is_built_for(device.vendor), !device.integrated, card.in_job);
    };
    std::vector<std::size_t> used = places;
    std::erase_if(used, [&](std::size_t place) { return !cards[place].counts; });
    if (!used.empty()) {
        return cards[std::ranges::max(used, {}, [&](std::size_t place) { return rank(cards[place]); })].device.vendor;
    }
    const auto best = std::ranges::max_element(cards, {}, rank);
    const auto* const built =
        std::ranges::find_if(vendors, [&](const auto& each) { return frameworks.is_built_for(each.vendor); });
    // Beside nothing but integrated graphics, the GPU that the job was built for may be one that cannot be read.
    if (best == cards.end() || (best->device.integrated && !best->counts && built != vendors.end())) {
        return built != vendors.end() ? built->vendor : Vendor::nvidia;
    }
    return best->device.vendor;
}

bool Setting::under_slurm() const {
    return !variable("SLURM_JOB_ID").empty() || std::ranges::any_of(cards, [](const Card& card) {
        return card.counts &&
               std::ranges::any_of(card.users, [](const auto& user) { return !user->slurm_job.empty(); });
    });
}

void Setting::describe_job(Conclusion& conclusion, const std::vector<std::size_t>& places) const {
    conclusion.frameworks = frameworks_on(places);
    conclusion.under_slurm = under_slurm();
    conclusion.vendor = vendor_of(places);
    conclusion.facts.flag("traced",
                          (contains(info.injected, "trace") && conclusion.vendor == Vendor::nvidia) || is_profile());
    conclusion.facts.flag("profile", is_profile());
}

std::vector<Device> Setting::devices(const std::vector<std::size_t>& places) const {
    return transformed(places, [&](std::size_t place) { return cards[place].device; });
}

fact::Time Setting::time_of(Instant time) const {
    return {live ? to_seconds(info.end - time) : std::max(info.seconds_at(time), 0.0), live};
}

double Setting::cpu_count() const {
    const auto cpus = info.machine.find("cpus");
    return cpus == info.machine.end() ? 0 : parse_number<double>(cpus->second).value_or(0);
}

bool Setting::has_other_ranks() const {
    return (info.has_job() &&
            std::ranges::any_of(cards, [](const Card& card) { return !card.device.ranks.empty(); })) ||
           std::ranges::any_of(std::array{"WORLD_SIZE", "SLURM_NTASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"},
                               [&](const char* name) { return parse_number<int>(variable(name)).value_or(1) > 1; });
}

std::string Setting::variable(const std::string& name) const {
    const auto found = info.environment.find(name);
    return found == info.environment.end() ? "" : found->second;
}

std::string Setting::step_at(Instant time) const {
    const Steps::Occurrence* innermost = nullptr;
    for (std::size_t i = 0; steps != nullptr && i < steps->occurrences.size() && steps->occurrences[i].start <= time;
         ++i) {
        const Steps::Occurrence& step = steps->occurrences[i];
        innermost = step.end >= time && (innermost == nullptr || step.depth >= innermost->depth) ? &step : innermost;
    }
    return innermost == nullptr ? "" : steps->names[innermost->name];
}

Instant Setting::last_mark(Instant to, Duration slack) const {
    Instant last;
    for (std::size_t i = 0; steps != nullptr && i < steps->occurrences.size() && steps->occurrences[i].start < to;
         ++i) {
        const Steps::Occurrence& step = steps->occurrences[i];
        last = std::max(last, step.end < std::min(to, info.end - slack) ? step.end : step.start);
    }
    return last;
}

} // namespace gpuscope
