#include "diagnosis/assessment.hpp"

#include <algorithm>
#include <map>

#include "diagnosis/lines/hotspots.hpp"
#include "diagnosis/lines/timed.hpp"
#include "diagnosis/polling/estimator.hpp"
#include "diagnosis/thresholds.hpp"
#include "diagnosis/verdict.hpp"
#include "model/vendor_terms.hpp"

namespace gpuscope {
namespace {

using evidence::Load;
using evidence::Signal;
using evidence::ThreadUse;

/// The busiest threads, with those of one name together.
std::vector<fact::CpuUser> cpu_users(const std::vector<ThreadUse>& threads, double seconds) {
    constexpr std::size_t most_named = 3;
    std::map<std::pair<std::string_view, bool>, fact::CpuUser> by_name;
    for (const ThreadUse& use : threads) {
        const auto is_of_its_process = [&](const ThreadUse& each) { return each.identity->key == use.identity->key; };
        // A process comes once more without its threads when it has ended.
        if (use.tid == 0 && std::ranges::count_if(threads, is_of_its_process) > 1) {
            continue;
        }
        const bool on_gpu =
            std::ranges::any_of(threads, [&](const ThreadUse& each) { return each.on_gpu && is_of_its_process(each); });
        fact::CpuUser& user = by_name[{use.name, on_gpu}];
        user.threads.push_back({use.identity->key.pid, use.identity, use.tid, use.name});
        user.cores += use.cpu_seconds / seconds;
    }
    std::vector<fact::CpuUser> users;
    for (auto& [name, user] : by_name) {
        if (user.cores >= threshold::quiet_cpu) {
            users.push_back(std::move(user));
        }
    }
    std::ranges::sort(users, std::greater(), &fact::CpuUser::cores);
    users.resize(std::min(users.size(), most_named));
    return users;
}

void add_chip_facts(const Load& load, Facts& facts) {
    const auto percent_while_busy = [&](Signal signal) {
        return evidence::has_counters(load) ? load.while_busy(signal).scaled(100) : Reading();
    };
    const Signal unit = evidence::busiest_unit(load);
    facts.number("sm_percent", percent_while_busy(Signal::sm))
        .number("occupancy_percent",
                load.level(Signal::occupancy) > 0 ? percent_while_busy(Signal::occupancy) : Reading())
        .number("dram_percent", percent_while_busy(Signal::dram))
        .number(unit == Signal::tensor ? "tensor_percent"
                : unit == Signal::fp64 ? "fp64_percent"
                : unit == Signal::fp16 ? "fp16_percent"
                                       : "fp32_percent",
                percent_while_busy(unit))
        .number("power_percent", load[Signal::loaded_power].scaled(100))
        .number("memory_busy_percent", load[Signal::memory_busy].scaled(100))
        .number("encoder_percent", load[Signal::encoder].scaled(100))
        .number("decoder_percent", load[Signal::decoder].scaled(100))
        .flag("draws_little", evidence::draws_little(load))
        .flag("encodes", load.level(Signal::encoder) > load.level(Signal::decoder))
        .flag("link_is_full", load.level(Signal::link) >= threshold::full * health::link_efficiency)
        .number("pcie_in_bytes_per_second", load[Signal::pcie_in])
        .number("pcie_out_bytes_per_second", load[Signal::pcie_out])
        .number("link_percent", load[Signal::link].scaled(100))
        .number("nvlink_bytes_per_second", load[Signal::nvlink])
        .number("others_percent",
                load.level(Signal::strangers) >= threshold::active ? load[Signal::strangers].scaled(100) : Reading());
}

void add_host_facts(const Setting& setting, const Period& period, const Load& load, Facts& facts) {
    const auto if_any = [&](Signal signal) { return load.level(signal) > 0 ? load[signal] : Reading(); };
    facts.number("used_cores", load[Signal::job_cpu])
        .number("allowed_cores", load[Signal::allowance])
        .number("driver_percent", load[Signal::in_driver].scaled(100))
        .number("blocked_threads", if_any(Signal::blocked))
        .number("queued_threads", if_any(Signal::queued))
        .number("disk_bytes_per_second", if_any(Signal::disk))
        .flag("mostly_workers", load.level(Signal::helper_cpu) > load.level(Signal::driver_cpu))
        .flag("of_tasks", setting.info.team != nullptr);
    if (setting.info.has_job()) {
        facts.set("cpu_users", cpu_users(period.polled.threads, load.seconds));
    } else if (load.level(Signal::helper_cpu) >= threshold::quiet_cpu) {
        facts.number("children_cores", load[Signal::helper_cpu]);
    }
}

void add_trace_facts(const TraceFigures& sums, const Ledger& ledger, Facts& facts) {
    const TracedItem all = sums.sum(TraceKind::kernel);
    if (all.totals.seconds <= 0 || all.totals.count <= 0 || sums.seconds("kernels") <= 0) {
        return;
    }
    const TracedItem longest = sums.top(TraceKind::kernel, 1).front();
    const double count = all.totals.count * std::min(ledger[Use::working] / sums.seconds("kernels"), 1.0);
    facts.set("kernel", longest.name)
        .number("kernel_percent", 100 * longest.totals.seconds / all.totals.seconds)
        .number("kernel_rate_count", count / ledger.judged())
        .number("kernel_seconds", all.median_seconds())
        .number("gap_seconds", count >= 1 ? Reading(ledger[Use::cpu_wait] / count) : Reading())
        .number("grid_percent", all.fill().known()
                                    ? std::min(100 * all.totals.filled_seconds / sums.seconds("kernels"), 100.0)
                                    : Reading());
}

/// `cards` are those that work with the one whose account this is. There are none if the job used no GPU.
Assessment assess_account(const Setting& setting, const Period& period, const GpuAccount& account, const Load& load,
                          const std::vector<std::size_t>& cards) {
    Assessment assessment = judge(account.ledger, account.is_traced() ? std::nullopt : std::optional(load.readings),
                                  setting.least(threshold::least_traced_seconds));
    Facts& facts = assessment.facts;
    if (setting.is_profile()) {
        const bool is_waiting = info_of(assessment.category).use > Use::copying && assessment.verdict < Verdict::idle;
        facts.flag("warm_up", is_waiting && !period.blame.is_of_step && lines::may_be_warm_up(period.blame));
        const auto has_line = [](const Frame& frame) { return frame.line > 0; };
        facts.flag("lacks_lines", !period.blame.table || std::ranges::none_of(period.blame.table->frames, has_line));
        facts.flag("brief", facts.has("brief") || account.ledger.judged() < threshold::least_sure_profile_seconds);
        assessment.confidence =
            facts.has("warm_up") || facts.has("brief") ? Confidence::possible : assessment.confidence;
    }
    add_chip_facts(load, facts);
    add_host_facts(setting, period, load, facts);
    if (account.traced != nullptr && period.has_own_trace) {
        add_trace_facts(account.traced->figures, account.ledger, facts);
    }
    const Ledger& ledger = account.ledger;
    const double uploads = ledger[Category::upload] + ledger[Category::pageable_upload];
    const double downloads = ledger[Category::download] + ledger[Category::pageable_download];
    facts.flag("uploads", uploads > evidence::both_ways * downloads)
        .flag("downloads", downloads > evidence::both_ways * uploads);
    const bool has_verdict = assessment.verdict < Verdict::idle;
    facts.flag("no_gpu", cards.empty() && has_verdict)
        .flag("may_launch",
              !account.is_traced() && !load[Signal::sm].known() && load.level(Signal::busy) >= threshold::in_use)
        .flag("has_peers", cards.size() > 1 || period.blame.lanes_meet)
        .flag("mig", std::ranges::any_of(cards, [&](std::size_t card) { return setting.cards[card].mig; }) ||
                         (cards.empty() && std::ranges::any_of(setting.cards, &evidence::Card::mig)))
        .flag("no_readings", std::ranges::none_of(setting.cards, &evidence::Card::has_readings))
        .flag("failed", setting.ends_with_job && setting.info.exit_code.value_or(0) != 0)
        .flag("ended", setting.info.exit_code.has_value())
        .flag("log", setting.info.subject == Subject::log)
        .flag("has_job", setting.info.has_job())
        .flag("without_gpu", cards.empty())
        .flag("shared", ledger.share(Category::other_program) >= threshold::notable_wait)
        .flag("lacks_stacks", setting.lacks_stacks)
        .flag("live", setting.live);
    if (&load == &period.polled.lead) {
        facts.flag("ranks_compared", period.blame.lanes_meet);
        assessment.hotspots = lines::find_hotspots(period.blame, assessment);
    }
    setting.describe_job(assessment, cards);
    facts.flag("launch_blocking", setting.variable(in_terms_of(assessment.vendor, "CUDA_LAUNCH_BLOCKING")) == "1");
    return assessment;
}

/// Without a job, integrated graphics are judged only while a program computes on them.
bool only_draws(const Setting& setting, const Period& period, std::size_t card) {
    const Load& load = period.polled.gpu(card);
    return !setting.info.has_job() && setting.cards[card].device.integrated &&
           (2 * load.level(Signal::occupied) < 1 || setting.cards[card].users.empty() ||
            load.level(Signal::busy) < threshold::in_use);
}

Assessment without_verdict(std::string_view form, const Period& period) {
    Assessment none;
    none.form = form;
    none.ledger.add(Category::gap, period.seconds, Basis::measured);
    return none;
}

/// GPUs that have nothing to do with each other: the verdict that holds for most of their time.
Assessment assess_machine(const Setting& setting, const Period& period, const Account& account) {
    struct Vote {
        Assessment assessment;
        std::vector<Device> gpus;
        double seconds = 0;
    };
    std::vector<std::size_t> cards = setting.counted();
    const std::size_t all = cards.size();
    std::erase_if(cards, [&](std::size_t card) { return only_draws(setting, period, card); });
    if (cards.empty()) {
        return without_verdict("integrated", period);
    }
    const auto is_unused = [&](std::size_t card) { return !period.polled.gpu(card)[Signal::busy].known(); };
    const bool any_in_use = !std::ranges::all_of(cards, is_unused);
    std::erase_if(cards, [&](std::size_t card) { return any_in_use && is_unused(card); });
    std::map<Verdict, Vote> votes;
    for (const std::size_t card : cards) {
        const Assessment own = assess(setting, period, account, card);
        Vote& vote = votes.try_emplace(own.verdict, Vote{own}).first->second;
        vote.gpus.push_back(setting.cards[card].device);
        // A context that sleeps should not outvote a job.
        vote.seconds += own.ledger.judged() * (own.verdict == Verdict::idle ? evidence::percent : 1);
    }
    Vote& most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second.seconds; })->second;
    if (all > 1 && any_in_use) {
        most.assessment.facts.set("gpu", std::vector{most.gpus.front()});
    }
    std::vector<Device> others;
    for (const auto& [verdict, vote] : votes) {
        if (&vote != &most) {
            others.insert(others.end(), vote.gpus.begin(), vote.gpus.end());
            most.assessment.confidence = Confidence::possible;
        }
    }
    std::ranges::sort(others, {}, &Device::index);
    most.assessment.facts.set("differing_gpus", std::move(others));
    return most.assessment;
}

} // namespace

Assessment assess(const Setting& setting, const Period& period, const Account& account) {
    const std::vector<std::size_t> cards = setting.counted();
    if (!setting.info.has_job() && !cards.empty()) {
        return assess_machine(setting, period, account);
    }
    return assess_account(setting, period, account.job, period.polled.lead, cards);
}

Assessment assess(const Setting& setting, const Period& period, const Account& account, std::size_t card) {
    if (setting.info.has_job() && !setting.cards[card].counts) {
        return without_verdict("not-used", period);
    }
    if (only_draws(setting, period, card)) {
        return without_verdict("integrated", period);
    }
    return assess_account(setting, period, account.gpus[card], period.polled.gpu(card), setting.team_of(card));
}

} // namespace gpuscope
