#include "diagnosis/rules/rule_facts.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.hpp"
#include "diagnosis/polling/estimator.hpp"
#include "diagnosis/thresholds.hpp"
#include "knowledge/kernels.hpp"
#include "model/switches.hpp"
#include "model/vendor_terms.hpp"

namespace gpuscope::rules {
namespace {

using evidence::Signal;

void add_traffic(Reading in, Reading out, Facts& facts) {
    const auto [less, more] = std::minmax({in.value_or(0), out.value_or(0)});
    facts.number("both_ways_percent", percent_of(less, more))
        .number("in_bytes_per_second", in)
        .number("out_bytes_per_second", out);
}

/// Shares of each unit's peak, while the GPU was busy.
void add_chip(const evidence::Load& load, Facts& facts) {
    const auto percent = [&](Signal signal) {
        return evidence::has_counters(load) ? load.while_busy(signal).scaled(100) : Reading();
    };
    const Reading arithmetic = percent(evidence::busiest_unit(load));
    facts.number("sm_percent", percent(Signal::sm))
        .number("occupancy_percent", percent(Signal::occupancy))
        .number("tensor_percent", percent(Signal::tensor))
        .number("fp32_percent", percent(Signal::fp32))
        .number("fp64_percent", percent(Signal::fp64))
        .number("arithmetic_percent", arithmetic)
        .number("dram_percent", percent(Signal::dram))
        .number("power_percent", load[Signal::loaded_power].scaled(100)); // of the card's limit
    add_traffic(load[Signal::pcie_in], load[Signal::pcie_out], facts);
}

/// For each GPU: the processes beside it that compute. Launchers, trackers and the like do not.
double count_workers(const Period& period, const evidence::Load& load, double gpus) {
    std::set<ProcessKey> seen;
    for (const evidence::ThreadUse& use : period.polled.threads) {
        if (!use.on_gpu && use.cpu_seconds >= threshold::quiet_cpu * load.seconds) {
            seen.insert(use.identity->key);
        }
    }
    // Only the busiest threads are kept, and workers that are replaced are seen more than once.
    const double at_least = std::max(static_cast<double>(seen.size()) / gpus, load.level(Signal::helper_cpu));
    return std::round(std::min(at_least, load.level(Signal::helpers) / gpus));
}

void add_cores(const Ledger& ledger, const evidence::Load& load, double workers, double gpus, Facts& facts) {
    const double most_workers = std::floor(load.level(Signal::allowance) / gpus) - 2;
    // Enough to prepare an iteration's data while the GPU works on the last one's, and half as many again.
    const double needed =
        1.5 * std::max(workers, 1.0) * ledger.judged() / std::max(ledger.active(), 0.01 * ledger.judged());
    const double wanted = std::min(std::ceil(needed), most_workers);
    const Reading allowed = load[Signal::allowance];
    facts.number("used_cores", load[Signal::job_cpu])
        .number("allowed_cores", allowed)
        .number("allowed_count",
                allowed.known() ? Reading(std::max(std::floor(allowed.value() / gpus), 1.0)) : Reading())
        .number("worker_count", workers >= 1 ? Reading(workers) : Reading())
        .number("worker_busy_percent", percent_of(load.level(Signal::helper_cpu),
                                                  std::max(workers, (load.level(Signal::helpers) / gpus) -
                                                                        1))) // idle ones too, but for a tracker
        .number("wanted_worker_count",
                wanted >= std::max(1.5 * workers, 2.0) ? Reading(wanted) : Reading()) // if there is room for more
        .number("thread_count", load[Signal::threads])
        .number("threads_per_core",
                allowed.value_or(0) > 0 ? load[Signal::threads].scaled(1 / allowed.value()) : Reading());
}

void add_traced(const TraceFigures& figures, const Ledger& ledger, Facts& facts) {
    const TracedItem all = figures.sum(TraceKind::kernel);
    const TracedItem copies = figures.sum(TraceKind::copy);
    const double waits = figures.sum(TraceKind::blocked).totals.count;
    double matmul = 0;
    double elementwise = 0;
    double elementwise_kinds = 0;
    for (const TracedItem& item : figures.top(TraceKind::kernel)) {
        const knowledge::KernelGroup group = knowledge::kind_of_kernel(item.name).group;
        const double percent = 100 * item.totals.seconds / all.totals.seconds;
        matmul += group <= knowledge::KernelGroup::attention ? percent : 0;
        if (group == knowledge::KernelGroup::elementwise) {
            elementwise += percent;
            elementwise_kinds += percent >= 2 ? 1 : 0;
        }
    }
    facts.flag("traced")
        .number("matmul_percent", matmul) // of the kernels' time, with convolutions and attention
        .number("elementwise_percent", elementwise)
        .number("elementwise_count", elementwise_kinds) // of different ones
        .number("launch_rate_count", all.totals.count / ledger.judged())
        .number("typical_kernel_seconds", all.median_seconds())
        .number("kernels_per_wait", waits > 0 ? Reading(all.totals.count / waits) : Reading())
        .number("copy_rate_count", copies.totals.count / ledger.judged())
        .number("copy_bytes", copies.mean_amount());
}

} // namespace

// A language comes before a library that it may have loaded: R's torch is no PyTorch. "cuda" stands for any
// program that calls its vendor's runtime itself.
std::optional<std::string_view> main_framework(Frameworks loaded) {
    using enum Framework;
    constexpr auto names = std::to_array<std::pair<Framework, std::string_view>>({{matlab, "matlab"},
                                                                                  {r, "r"},
                                                                                  {jax, "jax"},
                                                                                  {pytorch, "pytorch"},
                                                                                  {tensorflow, "tensorflow"},
                                                                                  {cupy, "cupy"},
                                                                                  {rapids, "cupy"},
                                                                                  {cuda, "cuda"},
                                                                                  {rocm, "cuda"},
                                                                                  {level_zero, "cuda"}});
    const auto* const first = std::ranges::find_if(names, [&](const auto& each) { return loaded.has(each.first); });
    return first != names.end() ? std::optional(first->second) : std::nullopt;
}

Facts job_facts(const Setting& setting, const Period& period, const std::vector<std::size_t>& cards,
                const Ledger& ledger, const evidence::Load& load, const TraceFigures* kernels) {
    Facts facts;
    facts.flag(main_framework(setting.frameworks_on(cards)).value_or("unknown_framework"));
    const Vendor vendor = setting.vendor_of(cards);
    facts.flag(about(vendor).id);
    facts.flag("ranks", period.blame.lanes_meet); // Their waits in collectives read as small kernels.
    facts.flag("profile", setting.is_profile());  // It has no readings of the CPU, and nothing of workers.
    add_chip(load, facts);
    const double gpus = setting.info.has_job() ? static_cast<double>(cards.size()) : 1;
    add_cores(ledger, load, count_workers(period, load, gpus), gpus, facts);
    if (kernels != nullptr && kernels->sum(TraceKind::kernel).totals.seconds > 0) {
        add_traced(*kernels, ledger, facts);
    }
    if (kernels != nullptr && setting.is_profile()) {
        const auto rate = [&](const std::string& way) {
            const auto bytes = [&](const char* memory) {
                return kernels->of(TraceKind::copy, way + memory).totals.amount;
            };
            return (bytes("_pageable") + bytes("_pinned") + bytes("_managed")) / ledger.judged();
        };
        add_traffic(rate("in"), rate("out"), facts);
        const auto is_graph = [](const Frame& frame) { return contains(frame.function, "GraphLaunch"); };
        facts.flag("replays_graphs", period.blame.table && std::ranges::any_of(period.blame.table->frames, is_graph));
        facts.number("awaited_launch_count", period.trace->figures.of(TraceKind::blocked, "launch").totals.count);
        facts.number("free_count", period.trace->figures.of(TraceKind::setup, "free").totals.count);
    }
    for (const std::string_view name : switch_names) {
        const auto number = parse_number<double>(setting.variable(in_terms_of(vendor, name)));
        facts.number(name, number ? Reading(*number) : Reading());
    }
    const auto& properties = setting.cards[cards.front()].properties;
    const evidence::Counts& counts = period.polled.counts_of(cards.front());
    facts.number("working_percent", 100 * ledger.share(Use::working))
        .number("launches_percent", 100 * ledger.share(Category::launches))
        .flag("serves", load[Signal::requests].known())
        .number("capability",
                properties ? properties->capability_major : Reading()) // Ampere, with TF32 and BF16, has 8.
        .number("memory_fall_count", std::round(counts[evidence::Level::held].falls));
    return facts;
}

void describe_matrices(const Source& source, Facts& job) {
    constexpr int multiple = 64;
    job.flag("has_own_matmul", source.multiplies_matrices());
    if (const std::optional<int> size = source.odd_size()) {
        job.set("odd_size", std::to_string(*size))
            .set("padded_size", std::to_string((*size / multiple + 1) * multiple));
    }
}

void describe_part(Part& part, const Surroundings& around) {
    using enum Category;
    using lines::Role;
    const lines::Charge* const charge = part.cost.charge;
    const Category category = part.cost.category;
    const bool is_in_worker = charge != nullptr && charge->worker_stack != 0;
    const Role role = charge != nullptr ? charge->role : category == launches ? Role::launch : Role::host;
    // A rank that keeps the others waiting does something that they do not, so that is no cost of launches.
    const bool holds_ranks_up = role == Role::interpreter && charge != nullptr && 2 * charge->standing.behind > 1;
    const auto is_loader = [](const std::string* name) { return name->starts_with("torch.utils.data."); };
    const bool is_in_loader = std::ranges::any_of(part.stack, is_loader);
    part.facts.flag(info_of(category).id)
        .flag("repeats", around.may_repeat)
        .flag("has_stack", !part.stack.empty())
        .flag("python",
              part.cost.site.own != nullptr && part.cost.site.own->language == Language::python) // "cuda" too is Numba.
        .flag("in_worker", is_in_worker)
        .flag("in_loader", is_in_loader)
        // It calls the GPU, or runs the code between such calls.
        .flag("launching", role < Role::host && !holds_ranks_up && !is_in_worker && !is_in_loader &&
                               category != sleep && category != storage)
        .flag("waits", role <= Role::download)
        .flag("downloads", role == Role::download || category == download || category == pageable_download)
        .flag("uploads", role == Role::upload || category == upload || category == pageable_upload)
        .flag("interprets", role == Role::interpreter)
        .flag("same_array", around.takes_same_array)
        .flag("comes_back", part.cost.site.own != nullptr && is_uploaded_again(part.cost.site.own->code, around.nearby))
        .flag("grows_array", part.cost.site.own != nullptr && grows_array(part.cost.site.own->code));
}

void describe_loops(std::vector<Part>& parts) {
    std::map<std::pair<std::string_view, int>, std::pair<double, double>> loops; // in the interpreter, and in all
    const auto sums_of = [&](const Part& part) -> auto& {
        return loops[{part.loops.back().frame->file, part.loops.back().line}];
    };
    auto looped = parts | std::views::filter([](const Part& part) { return !part.loops.empty(); });
    for (const Part& part : looped) {
        sums_of(part).first += part.facts.has("interprets") && part.cost.site.below.empty() ? part.seen_seconds : 0;
        sums_of(part).second += part.seen_seconds;
    }
    for (Part& part : looped) {
        // Of its innermost loop's time. A loop that launches kernels spends half of its time or more in the library.
        part.facts.number("python_percent", percent_of(sums_of(part).first, sums_of(part).second));
    }
}

void describe_kernel(Part& part, const TracedItem& kernel) {
    part.facts.number("kernel_seconds", kernel.median_seconds())
        .number("block_count", kernel.mean_amount())
        .number("grid_percent", kernel.fill().scaled(100)) // of the SMs, which had a block
        .number("blocks_per_second",
                kernel.totals.seconds > 0 ? Reading(kernel.totals.amount / kernel.totals.seconds) : Reading());
}

} // namespace gpuscope::rules
