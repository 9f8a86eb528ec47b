#include "diagnosis/rules/parts.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "diagnosis/lines/looks.hpp"
#include "diagnosis/rules/rule_facts.hpp"
#include "diagnosis/thresholds.hpp"
#include "knowledge/kernels.hpp"
#include "model/outline.hpp"

namespace gpuscope::rules {
namespace {

std::string kind_text(const knowledge::KernelKind& kind) {
    constexpr std::array cores{"", "plain", "tensor"};
    return formatted("{}/{}/{}/{}", knowledge::kernel_group_ids.at(static_cast<std::size_t>(kind.group)),
                     knowledge::numbers_ids.at(static_cast<std::size_t>(kind.precision)),
                     cores.at(static_cast<std::size_t>(kind.tensor_cores)), kind.is_unaligned ? "unaligned" : "");
}

} // namespace

Parts::Parts(const lines::Blame& blame, const Ledger& ledger, Verdict verdict, const TraceFigures* kernels)
    : source(blame.table.get()), are_timed(blame.is_timed), table_(blame.table.get()) {
    add_idle(blame, ledger, verdict);
    describe_loops(all);
    add_kernels(blame, ledger, kernels);
}

Part& Parts::add(lines::Cost cost) {
    Part& part = all.emplace_back(std::move(cost));
    const lines::Charge* const charge = part.cost.charge;
    part.seen_seconds = charge != nullptr ? charge->seconds : part.cost.seconds;
    if (charge == nullptr && part.cost.calls == nullptr) {
        describe_part(part, {.may_repeat = true});
        return part;
    }
    std::vector<const Frame*> frames = table_->frames_of(charge != nullptr ? charge->stack : part.cost.calls->stack);
    if (charge != nullptr && charge->worker_stack != 0) {
        const std::vector<const Frame*> of_worker = table_->frames_of(charge->worker_stack);
        std::ranges::copy(lines::after_fork(of_worker), std::back_inserter(frames));
    }
    const auto function_of = [&](const Frame* frame) {
        const std::string*& known = functions_[frame];
        if (known == nullptr) {
            const std::string module = frame->is_own() ? "own" : frame->module();
            known = name(module.empty() ? frame->function : module + "." + frame->function);
        }
        return known;
    };
    part.stack = transformed(frames, function_of);
    part.in = transformed(part.cost.site.below, function_of);
    const Frame* const own = part.cost.site.own;
    if (own != nullptr) {
        part.code = {name(without_spaces(outline::code_of(own->code)))};
    }
    if (own != nullptr && part.in.empty()) {
        part.in = transformed(lines::callees(*own), [&](std::string_view callee) { return name(std::string(callee)); });
        part.in.push_back(own->expression.empty() ? part.code.front() : name(without_spaces(own->expression)));
    }
    Surroundings around = source.around(frames);
    around.may_repeat = around.may_repeat || are_timed; // A profile's lines are not all known, but its times are.
    part.nearby = {name(without_spaces(around.nearby))};
    describe_part(part, around);
    part.loops = std::move(around.loops);
    return part;
}

// Samples see all of that time, and traced calls only some of it. What neither has makes parts without a stack.
void Parts::add_idle(const lines::Blame& blame, const Ledger& ledger, Verdict verdict) {
    const bool is_sampled = std::ranges::any_of(blame.charges, [&](auto& each) { return blame.counts(each, ledger); });
    Ledger rest = ledger;
    double unplaced = ledger.judged() - ledger[Use::working] - ledger[Use::unknown];
    for (lines::Cost& cost :
         is_sampled ? lines::sampled_costs(blame, ledger, verdict) : lines::traced_costs(blame, ledger)) {
        rest.take(cost.category, cost.seconds);
        unplaced -= cost.seconds;
        if (cost.charge == nullptr || 2 * cost.charge->standing.paused < 1) { // One rank's checkpoint is no cause.
            add(std::move(cost));
        }
    }
    for (const CategoryInfo& each : categories) {
        const double seconds = std::min(rest[each.category], unplaced);
        // A profile has a stack for all idle time, so what is left of that is only rounding.
        const bool is_rounding = are_timed && is_sampled && each.use != Use::copying;
        if (each.use > Use::working && each.use < Use::unknown && seconds > 0 && !is_rounding) {
            unplaced -= seconds;
            add({.category = each.category, .basis = ledger.basis(each.category), .seconds = seconds});
        }
    }
}

void Parts::add_kernels(const lines::Blame& blame, const Ledger& ledger, const TraceFigures* kernels) {
    const Category category = ledger.largest(Use::working);
    const auto add_kernel = [&](lines::Cost cost, const TracedItem* item) {
        Part& part = add(std::move(cost));
        part.is_kernel = true;
        if (item != nullptr) {
            part.kernel = {name(item->name), name(kind_text(knowledge::kind_of_kernel(item->name)))};
            describe_kernel(part, *item);
        }
    };
    const lines::Cost whole{.category = category, .basis = ledger.basis(category), .seconds = ledger[Use::working]};
    const double traced = kernels != nullptr ? kernels->sum(TraceKind::kernel).totals.seconds : 0;
    if (kernels == nullptr || traced <= 0) {
        add_kernel(whole, nullptr);
        return;
    }
    // The calls are those of the work alone, so they are preferred to the sums, which include start-up. But work that
    // a framework's own threads launch has no calls.
    std::vector<lines::Cost> launched = lines::kernel_costs(blame, ledger, category, whole.seconds);
    double called = 0;
    for (const lines::Cost& cost : launched) {
        called += cost.calls->seconds;
    }
    launched.resize(called >= threshold::mostly_working * whole.seconds ? launched.size() : 0);
    for (lines::Cost& cost : launched) {
        const TracedItem* const item = kernels->find(TraceKind::kernel, cost.calls->name);
        add_kernel(std::move(cost), item);
    }
    for (const TracedItem& item : launched.empty() ? kernels->top(TraceKind::kernel) : std::vector<TracedItem>()) {
        lines::Cost cost = whole;
        cost.seconds *= item.totals.seconds / traced;
        add_kernel(std::move(cost), &item);
    }
}

} // namespace gpuscope::rules
