#include "present/document/kernel_groups.hpp"

#include "base/text.hpp"
#include "present/wording/phrases.hpp"
#include "present/wording/trace_words.hpp"

namespace gpuscope {
namespace {

using knowledge::KernelGroup;
using knowledge::Numbers;
using knowledge::TensorCores;

constexpr std::array<const char*, knowledge::kernel_group_ids.size()> kernel_group_labels{
    "matrix products", "convolutions", "attention", "element-wise",   "reductions and norms", "indexing",
    "sorting",         "FFT",          "optimiser", "layout changes", "collectives",          "other"};

/// A smaller share of a group's time, or of all kernels', would only lengthen the table.
constexpr double least_precision_share = 0.05;
constexpr double least_group_share = 0.005;

/// "bf16", or "bf16 71%, fp32 29%".
std::string precisions_text(const KernelGroupSum& sum) {
    std::vector<std::string> parts;
    for (const auto& [precision, share] : sum.precisions) {
        const std::string id(knowledge::numbers_ids.at(static_cast<std::size_t>(precision)));
        if (share >= least_precision_share) {
            parts.push_back(share > 1 - least_precision_share ? id : id + " " + phrase::percent(share));
        }
    }
    return join(parts, ", ");
}

} // namespace

std::vector<KernelGroupSum> kernel_groups(const TraceFigures& figures) {
    struct Seconds {
        TracedItem all;
        std::map<Numbers, double> by_precision;
        std::map<TensorCores, double> by_cores;
    };
    std::map<KernelGroup, Seconds> groups;
    double all_seconds = 0;
    for (const TraceKind traced : {TraceKind::kernel, TraceKind::collective}) {
        for (const TracedItem& item : figures.top(traced)) {
            if (const double seconds = item.totals.seconds; seconds > 0) {
                const knowledge::KernelKind kind = knowledge::kind_of_kernel(item.name);
                Seconds& group = groups[traced == TraceKind::collective ? KernelGroup::collective : kind.group];
                group.all.add(traced, item);
                group.by_precision[kind.precision] += seconds;
                group.by_cores[kind.tensor_cores] += seconds;
                all_seconds += seconds;
            }
        }
    }
    std::vector<KernelGroupSum> sums;
    for (auto& [id, group] : groups) {
        const double seconds = group.all.totals.seconds;
        KernelGroupSum& sum = sums.emplace_back(KernelGroupSum{id, group.all, seconds / all_seconds});
        group.by_precision.erase(Numbers::unknown);
        for (const auto& [precision, own] : group.by_precision) {
            sum.precisions.emplace_back(precision, own / seconds);
        }
        std::ranges::stable_sort(sum.precisions, std::greater(), &std::pair<Numbers, double>::second);
        if (2 * group.by_cores[TensorCores::unknown] < seconds) {
            sum.tensor_share = group.by_cores[TensorCores::used] / seconds;
        }
    }
    std::ranges::stable_sort(sums, std::greater(), &KernelGroupSum::share);
    return sums;
}

doc::Table doc::kernel_group_table(const TraceFigures& figures) {
    Table table{
        "Kernels by group",
        {{"Kernels by group", Kind::name},
         {"Time"},
         {"Share"},
         {"Precision", Kind::text},
         {.title = "Tensor cores", .help = "The share of its time in kernels whose names say that they use them"}}};
    const std::vector<KernelGroupSum> sums = kernel_groups(figures);
    if (sums.size() == 1 && sums.front().group == KernelGroup::other) {
        return table;
    }
    for (const KernelGroupSum& sum : sums) {
        const double seconds = sum.all.totals.seconds;
        table.rows.push_back(
            {.cells = {{kernel_group_labels.at(static_cast<std::size_t>(sum.group))},
                       {.text = traced_time_text(seconds, sum.all.basis), .value = seconds, .share = sum.share},
                       {.text = phrase::percent(sum.share), .value = sum.share},
                       {precisions_text(sum)},
                       sum.tensor_share.known()
                           ? Cell{.text = phrase::percent(sum.tensor_share.value()), .value = sum.tensor_share.value()}
                           : Cell()},
             .extra = sum.share < least_group_share});
    }
    return table;
}

} // namespace gpuscope
