#include "diagnosis/lines/costs.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "diagnosis/lines/overlap.hpp"
#include "diagnosis/thresholds.hpp"

namespace gpuscope::lines {
namespace {

/// Where the stack does not show why the GPU was idle, it is for the reason that the ledger has most of.
Category likeliest_category(const Charge& charge, const Ledger& ledger) {
    using enum Category;
    const auto largest = [&](std::initializer_list<Category> all) {
        return std::ranges::max(all, {}, [&](Category each) { return ledger[each]; });
    };
    if (charge.role == Role::download || charge.role == Role::upload) {
        const Category copies =
            charge.role == Role::download ? largest({download, pageable_download}) : largest({upload, pageable_upload});
        if (2 * ledger[copies] >= std::min(charge.lost_seconds, ledger[Use::cpu_wait]) && ledger[copies] > 0) {
            return copies;
        }
    }
    if (charge.state == ThreadState::queued) {
        return largest({cores_taken, own_cores});
    }
    return charge.role == Role::host ? largest({host_code, workers, own_cores, sleep, storage})
           : is_on_cpu(charge.state) ? largest({host_code, launches, setup, own_cores})
                                     : largest({host_code, launches, setup, own_cores, sleep});
}

/// Unknown where it would mislead. A GPU library may wait for a thread of its own, as PyTorch does in the backward
/// pass. An event loop waits on a pipe of its own, also for a timer.
ThreadState telling_state(const StackTable& table, const Charge& charge) {
    const bool is_handed_on = charge.state == ThreadState::lock && touches_gpu(charge.role);
    const bool is_event_loop = charge.state == ThreadState::pipe && charge.worker_stack == 0 &&
                               passes_through(site_of(table, charge.stack).below, "asyncio");
    return is_handed_on || is_event_loop ? ThreadState::unknown : charge.state;
}

/// Adds a cost like `whole` for each of the calls, with its share of the seconds.
void share_among_calls(const Blame& blame, const Cost& whole, TraceKind kind, std::string_view names,
                       double CallSum::* weight, std::vector<Cost>& costs) {
    const auto weight_of = [&](const CallSum& sum) {
        return sum.kind == kind && (names.empty() || is_one_of(sum.name, names)) ? sum.*weight : 0;
    };
    double all = 0;
    for (const CallSum& sum : blame.calls) {
        all += weight_of(sum);
    }
    for (const CallSum& sum : blame.calls) {
        if (weight_of(sum) > 0 && whole.seconds > 0) {
            costs.push_back({site_of(*blame.table, sum.stack), sum.thread, 0, whole.category, whole.basis,
                             ThreadState::unknown, whole.seconds * weight_of(sum) / all, nullptr, &sum});
        }
    }
}

} // namespace

std::vector<Cost> sampled_costs(const Blame& blame, const Ledger& ledger, Verdict verdict) {
    std::map<std::pair<StackId, StackId>, Stay> by_stack;
    std::vector<double> lost(blame.lanes.size());
    for (const Charge& charge : blame.charges) {
        if (blame.counts(charge, ledger)) {
            Stay& stay = by_stack[{charge.stack, charge.worker_stack}];
            stay.seconds += charge.seconds;
            stay.lost_seconds += charge.lost_seconds;
            lost[charge.lane] += charge.lost_seconds;
        }
    }
    // Code that mostly ran beside a busy GPU is not to blame for a small rest, which is the error of the readings.
    const auto is_excused = [&](const Charge& charge) {
        const Stay& stay = by_stack[{charge.stack, charge.worker_stack}];
        const bool is_small = stay.lost_seconds < threshold::notable_wait * ledger.judged();
        return 2 * stay.lost_seconds <= stay.seconds &&
               (verdict <= Verdict::underfilled || (charge.role <= Role::download && is_small));
    };
    const double most = ledger.judged() - ledger[Use::working];
    std::vector<Cost> costs;
    for (const Charge& charge : blame.charges) {
        if (!blame.counts(charge, ledger)) {
            continue;
        }
        const double scale = blame.lanes.size() == 1 && lost[charge.lane] > most ? most / lost[charge.lane] : 1;
        costs.push_back({site_of(*blame.table, charge.stack, charge.worker_stack), charge.thread, charge.lane,
                         charge.category.value_or(likeliest_category(charge, ledger)), Basis::sampled,
                         telling_state(*blame.table, charge), is_excused(charge) ? 0 : scale * charge.lost_seconds,
                         &charge});
    }
    return costs;
}

std::vector<Cost> traced_costs(const Blame& blame, const Ledger& ledger) {
    using enum Category;
    std::vector<Cost> costs;
    const auto share_out = [&](Category category, TraceKind kind, std::string_view names, double CallSum::* weight) {
        share_among_calls(blame, {.category = category, .basis = ledger.basis(category), .seconds = ledger[category]},
                          kind, names, weight, costs);
    };
    share_out(upload, TraceKind::copy, "in_pinned in_managed", &CallSum::seconds);
    share_out(pageable_upload, TraceKind::copy, "in_pageable", &CallSum::seconds);
    share_out(download, TraceKind::copy, "out_pinned out_managed", &CallSum::seconds);
    share_out(pageable_download, TraceKind::copy, "out_pageable", &CallSum::seconds);
    share_out(setup, TraceKind::setup, "", &CallSum::seconds);
    share_out(collective, TraceKind::collective, "", &CallSum::seconds);
    if (blame.charges.empty()) {
        share_out(launches, TraceKind::kernel, "", &CallSum::count);
    }
    return costs;
}

std::vector<Cost> kernel_costs(const Blame& blame, const Ledger& ledger, Category category, double seconds) {
    std::vector<Cost> costs;
    share_among_calls(blame, {.category = category, .basis = ledger.basis(category), .seconds = seconds},
                      TraceKind::kernel, "", &CallSum::seconds, costs);
    return costs;
}

} // namespace gpuscope::lines
