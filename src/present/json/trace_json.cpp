#include "present/json/trace_json.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "present/document/kernel_groups.hpp"
#include "present/document/trace_section.hpp"
#include "present/json/lines_json.hpp"
#include "present/wording/comparison_words.hpp"
#include "present/wording/hosts.hpp"
#include "present/wording/trace_words.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope::json {
namespace {

/// Names of a kind: in the run, in a step, and for one GPU or process.
constexpr std::size_t most_in_run = 100;
constexpr std::size_t most_in_part = 10;
constexpr std::size_t longest_name = 2000;
constexpr std::size_t longest_label = 200;

/// To the nanosecond: a kernel can be over in a microsecond.
Json fine(Reading seconds) {
    return seconds.known() ? Json(std::round(seconds.value() * 1e9) / 1e9) : Json();
}

Json whole(Reading value) {
    return value.known() ? Json(std::round(value.value()) < 0x1p62 ? number(std::round(value.value())) : Json())
                         : Json();
}

Json kernel_json(TraceKind traced, const std::string& name) {
    using knowledge::TensorCores;
    const knowledge::KernelKind kind = knowledge::kind_of_kernel(name);
    const knowledge::KernelGroup group =
        traced == TraceKind::collective ? knowledge::KernelGroup::collective : kind.group;
    return {{"readable_name", knowledge::readable_name(name).substr(0, longest_label)},
            {"group", knowledge::kernel_group_ids.at(static_cast<std::size_t>(group))},
            {"precision", text(knowledge::numbers_ids.at(static_cast<std::size_t>(kind.precision)))},
            {"tensor_cores",
             kind.tensor_cores == TensorCores::unknown ? Json() : Json(kind.tensor_cores == TensorCores::used)},
            {"alignment", kind.alignment > 0 ? Json(kind.alignment) : Json()}};
}

Json kernel_group_json(const KernelGroupSum& sum) {
    Json precisions = Json::object();
    for (const auto& [precision, share] : sum.precisions) {
        precisions[knowledge::numbers_ids.at(static_cast<std::size_t>(precision))] = number(100 * share);
    }
    return {{"group", knowledge::kernel_group_ids.at(static_cast<std::size_t>(sum.group))},
            {"count", whole(sum.all.totals.count)},
            {"seconds", fine(sum.all.totals.seconds)},
            {"share_percent", number(100 * sum.share)},
            {"precision_percent", std::move(precisions)},
            {"tensor_cores_percent", number(sum.tensor_share.scaled(100))},
            {"basis", basis_id(sum.all.basis)}};
}

Json item_json(TraceKind kind, const TracedItem& item, const std::string& label) {
    const TraceTotals& totals = item.totals;
    const bool is_timed = kind != TraceKind::dropped && item.name != "thread" && !item.name.ends_with("_faults");
    const bool is_kernel = kind == TraceKind::kernel || kind == TraceKind::collective;
    const bool has_median = is_kernel || kind == TraceKind::range;
    Json object{{"name", item.name.substr(0, longest_name)},
                {"label", label.substr(0, longest_label)},
                {"count", whole(totals.count)},
                {"seconds", is_timed || has_median ? fine(totals.seconds) : Json()}};
    if (has_median) {
        object["median_seconds"] = fine(item.median_seconds());
    }
    if (is_kernel) {
        object.update(kernel_json(kind, item.name));
        object["mean_blocks"] = whole(item.mean_amount());
        object["fill_percent"] = number(item.fill().scaled(100));
    }
    if (kind == TraceKind::copy || kind == TraceKind::migration) {
        object["bytes"] = is_timed ? whole(totals.amount) : Json();
        object["bytes_per_second"] = whole(item.bytes_per_second());
    }
    object["basis"] = basis_id(item.basis);
    return object;
}

Json budget_json(const TraceFigures& figures) {
    if (!figures.has(TraceKind::budget)) {
        return nullptr;
    }
    Json object = Json::object();
    for (const TraceName& use : traced_uses) {
        object[formatted("{}_seconds", use.name)] = fine(figures.seconds(use.name));
    }
    const TracedItem blocked = figures.sum(TraceKind::blocked);
    object["scaled_seconds"] = fine(figures.seconds(scaled_use));
    object["blocked_seconds"] = figures.calls_unknown() ? Json() : fine(blocked.totals.seconds);
    object["blocked_count"] = figures.calls_unknown() ? Json() : whole(blocked.totals.count);
    object["basis"] = basis_id(figures.sum(TraceKind::budget).basis);
    return object;
}

Json memory_json(const TraceFigures& figures) {
    if (!figures.has(TraceKind::memory)) {
        return nullptr;
    }
    Json object = Json::object();
    for (const std::string_view name : {"device", "managed", "pinned"}) {
        const TracedItem* const peak = figures.find(TraceKind::memory, name);
        object[formatted("{}_bytes", name)] = peak != nullptr ? whole(peak->totals.amount) : Json();
    }
    object["basis"] = basis_id(figures.sum(TraceKind::memory).basis);
    return object;
}

struct List {
    TraceKind kind;
    const char* key;
    bool is_of_gpu;
};

constexpr auto lists = std::to_array<List>({{TraceKind::kernel, "kernels", true},
                                            {TraceKind::collective, "collectives", true},
                                            {TraceKind::copy, "copies", true},
                                            {TraceKind::migration, "migration", true},
                                            {TraceKind::setup, "setup", false},
                                            {TraceKind::range, "ranges", false},
                                            {TraceKind::dropped, "dropped", false}});

void add_figures(Json& object, const TraceFigures& figures, std::size_t most, bool of_gpu) {
    object["budget"] = budget_json(figures);
    object["peak_memory"] = memory_json(figures);
    for (const List& list : lists) {
        if (list.is_of_gpu || !of_gpu) {
            const std::vector<TracedItem> items = figures.top(list.kind, most);
            const std::vector<std::string> labels = trace_labels(list.kind, items);
            Json& array = object[list.key] = Json::array();
            for (std::size_t i = 0; i < items.size(); ++i) {
                array.push_back(item_json(list.kind, items[i], labels[i]));
            }
        }
    }
}

Json gpus_json(const std::vector<TracedGpu>& gpus, const Report& report) {
    return array_of(gpus, [&](const TracedGpu& gpu) {
        const auto known =
            std::ranges::find(report.gpus, gpu.uuid, [](const ReportedGpu& each) { return each.device.uuid; });
        Json object{{"uuid", gpu.uuid},
                    {"index", known != report.gpus.end() ? Json(known->device.index_on_host()) : Json()},
                    {"label", traced_gpu_label(gpu.uuid, report.gpus)},
                    {"multiprocessors", gpu.multiprocessors > 0 ? Json(gpu.multiprocessors) : Json()}};
        add_figures(object, gpu.figures, most_in_part, true);
        return object;
    });
}

Json call_sites_json(const Profile* profile) {
    Json sites = Json::array();
    std::map<TraceKind, std::size_t> listed;
    for (const CallSite& site : profile != nullptr ? std::span(profile->call_sites) : std::span<const CallSite>()) {
        if (++listed[site.kind] <= most_in_run) {
            sites.push_back(merged(line_json(site.place),
                                   {{"kind", trace_kind_id(site.kind)},
                                    {"name", text(site.name.substr(0, longest_name))},
                                    {"label", text(trace_label(site.kind, site.name).substr(0, longest_label))},
                                    {"count", whole(site.count)},
                                    {"seconds", fine(site.seconds)}}));
        }
    }
    return sites;
}

Json change_json(const TracedChange& change) {
    const auto side = [&](const std::optional<TracedItem>& item) {
        const bool has_bytes = change.kind == TraceKind::copy || change.kind == TraceKind::migration;
        return !item ? Json()
                     : Json{{"count", whole(item->totals.count)},
                            {"seconds", fine(item->totals.seconds)},
                            {"bytes", has_bytes ? whole(item->totals.amount) : Json()},
                            {"basis", basis_id(item->basis)}};
    };
    return {{"kind", trace_kind_id(change.kind)},
            {"name", text(change.name.substr(0, longest_name))},
            {"label", traced_change_label(change).substr(0, longest_label)},
            {"before", side(change.before)},
            {"after", side(change.after)},
            {"change",
             {{"seconds_percent", number(change.change_percent(&TraceTotals::seconds))},
              {"count_percent", number(change.change_percent(&TraceTotals::count))}}}};
}

} // namespace

Json trace_json(const TraceSummary* trace, const Report& report) {
    if (trace == nullptr) {
        return nullptr;
    }
    Json object{{"notes", trace_caveats(*trace)}};
    add_figures(object, trace->figures, trace == report.trace.get() ? most_in_run : most_in_part, false);
    object["kernel_groups"] = array_of(kernel_groups(trace->figures), kernel_group_json);
    if (!trace->gpus.empty()) {
        object["budget"] = budget_json(trace->gpus.front().figures);
    }
    if (trace == report.trace.get()) {
        object["call_sites"] = call_sites_json(report.profile.get());
    }
    object["gpus"] = gpus_json(trace->gpus, report);
    object["processes"] = array_of(trace->processes, [&](const TracedProcess& process) {
        Json own{{"pid", process.pid != 0 ? Json(process.pid) : Json()},
                 {"host", process.pid != 0 ? text(host_name(process.host, report.info)) : Json()},
                 {"rank", optional(process.rank)},
                 {"name", text(process.name)}};
        add_figures(own, process.figures, most_in_part, false);
        own["gpus"] = gpus_json(process.gpus, report);
        return own;
    });
    return object;
}

Json trace_comparison_json(const std::optional<TraceComparison>& comparison, bool is_step) {
    if (!comparison) {
        return nullptr;
    }
    const std::span items(comparison->items);
    return {
        {"totals", array_of(comparison->totals, change_json)},
        {"items", array_of(items.first(std::min(items.size(), is_step ? most_in_part : most_in_run)), change_json)}};
}

} // namespace gpuscope::json
