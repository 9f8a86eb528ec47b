#include "base/text.hpp"
#include "present/document/fleet_document.hpp"
#include "present/html/page.hpp"
#include "present/json/api_json.hpp"
#include "present/json/document_json.hpp"
#include "present/json/report_json.hpp"

namespace gpuscope {
namespace {

using namespace json;
using waste::Account;
using waste::Subtotal;

constexpr std::size_t most_fleet_events = 100;
/// A month of a large cluster has hundreds of thousands.
constexpr std::size_t most_jobs = 1000;

constexpr auto present_metrics =
    std::to_array<GpuMetric>({"utilization_percent", "sm_active_percent", "memory_used_bytes", "memory_total_bytes",
                              "power_watts", "temperature_celsius"});

/// To a few milliseconds.
Json hours(double seconds) {
    return std::round(seconds / 3600 * 1e6) / 1e6;
}

Json unix_seconds(Instant time) {
    return number(to_seconds(time.time_since_epoch()));
}

/// States that have none are left out.
template <class T> Json by_state(const waste::PerState<T>& values, const auto& convert) {
    Json object = Json::object();
    for (std::size_t i = 0; i < values.items.size(); ++i) {
        if (static_cast<double>(values.items.at(i)) > 1e-6) {
            object[waste::states.at(i).id] = convert(values.items.at(i));
        }
    }
    return object;
}

Json with_account(Json object, const Account& account) {
    object["held_gpu_hours"] = hours(account.held_seconds);
    object["wasted_gpu_hours"] = hours(account.wasted_seconds);
    object["wasted_energy_joules"] = number(account.wasted_joules);
    object["utilization_percent"] = number(account.utilization_percent.get());
    object["sm_active_percent"] = number(account.sm_active_percent.get());
    object["gpu_hours"] = by_state(account.seconds, hours);
    object["gpus_now"] = by_state(account.now, std::identity());
    return object;
}

Json holder_json(const Holder& holder) {
    return {{"user", text(holder.user)},
            {"job", text(holder.job)},
            {"pod", text(holder.pod)},
            {"namespace", text(holder.pod_namespace)},
            {"container", text(holder.container)}};
}

Json gpu_json(const Fleet& fleet, const FleetGpu& gpu, const waste::Gpu& judged) {
    Json metrics = Json::object();
    for (const GpuMetric metric : present_metrics) {
        if (const Reading reading = gpu.metrics[metric][fleet.axis.size()]; reading.known() && judged.now) {
            metrics[metric.info().name] = number(reading);
        }
    }
    Json exporters = gpu.by_gpuscope ? Json::array({"gpuscope"}) : Json::array();
    if (gpu.by_dcgm) {
        exporters.push_back("dcgm");
    }
    return {{"host", gpu.device.host},
            {"index", gpu.device.index_on_host()},
            {"uuid", text(gpu.device.uuid)},
            {"name", text(gpu.device.name)},
            {"exporters", exporters},
            {"state", judged.now ? Json(waste::info(*judged.now).id) : Json()},
            {"since_unix_seconds", judged.now ? unix_seconds(judged.since) : Json()},
            {"holders", array_of(gpu.holdings.back(),
                                 [&](const Holding& each) { return holder_json(fleet.holders[each.holder]); })},
            {"metrics", metrics},
            {"held_gpu_hours", hours(judged.account.held_seconds)},
            {"wasted_gpu_hours", hours(judged.account.wasted_seconds)}};
}

Json trouble_json(const Fleet& fleet, const waste::Trouble& trouble) {
    const Json rest{{"gpus", trouble.gpus},
                    {"where", waste::places_text(fleet, trouble.gpus)},
                    {"since_unix_seconds", unix_seconds(trouble.since)},
                    {"gpu_hours", hours(trouble.wasted_seconds)},
                    {"cause", text(trouble.cause)}};
    return merged(merged({{"state", waste::info(trouble.state).id}}, holder_json(trouble.holder)), rest);
}

Json job_json(const Fleet& fleet, const Subtotal& job) {
    const Json place{{"gpu_count", job.gpus.size()}, {"where", waste::places_text(fleet, job.gpus)}};
    return with_account(merged(holder_json(job.holder), place), job.account);
}

} // namespace

std::string fleet_json(const Fleet& fleet, const waste::Summary& summary, bool for_page) {
    Json document{{"schema", schema},
                  {"source", fleet.source},
                  {"host", text(fleet.host)},
                  {"job", text(fleet.job)},
                  {"from_unix_seconds", unix_seconds(fleet.axis.from)},
                  {"to_unix_seconds", unix_seconds(fleet.axis.to)},
                  {"now_unix_seconds", unix_seconds(fleet.present)},
                  {"step_seconds", number(to_seconds(fleet.axis.step))},
                  {"queries", fleet.queries},
                  {"notes", fleet.notes}};
    document["states"] = array_of(waste::states, [](const waste::StateInfo& state) {
        return Json{{"id", state.id}, {"label", state.label}, {"help", state.help}};
    });
    document["total"] = with_account({}, summary.total);
    document["troubles"] = array_of(summary.troubles, [&](const auto& each) { return trouble_json(fleet, each); });
    document["users"] = array_of(summary.users, [](const Subtotal& user) {
        return with_account({{"user", text(user.holder.user)}}, user.account);
    });
    document["namespaces"] = array_of(summary.namespaces, [](const Subtotal& each) {
        return with_account({{"namespace", text(each.holder.pod_namespace)}}, each.account);
    });
    const auto jobs = std::span(summary.jobs).first(std::min(summary.jobs.size(), most_jobs));
    document["jobs"] = array_of(jobs, [&](const Subtotal& job) { return job_json(fleet, job); });
    document["jobs_left_out"] = summary.jobs.size() - jobs.size();
    document["hosts"] = array_of(summary.hosts, [](const Subtotal& host) {
        return with_account({{"host", host.host}, {"gpus", host.gpus}}, host.account);
    });
    Json& gpus = document["gpus"] = Json::array();
    for (std::size_t i = 0; i < fleet.gpus.size(); ++i) {
        gpus.push_back(gpu_json(fleet, fleet.gpus[i], summary.gpus[i]));
    }
    document["timeline"] = array_of(summary.timeline, [](const waste::Period& period) {
        return Json{{"unix_seconds", unix_seconds(period.end)},
                    {"gpus", by_state(period.gpus, [](double count) { return number(count); })}};
    });
    document["events"] = array_of(std::span(fleet.events).last(std::min(fleet.events.size(), most_fleet_events)),
                                  [](const Event& event) {
                                      return Json{{"unix_seconds", unix_seconds(event.time)},
                                                  {"gpu", event.gpu_index},
                                                  {"kind", event_id(event.kind)},
                                                  {"text", event_text(event)}};
                                  });
    if (for_page) {
        document["sections"] = doc::waste_sections(fleet, summary, most_jobs);
    }
    return serialised(document);
}

std::string with_fleet(std::string_view report_document, std::string_view fleet_document) {
    // Spliced, as parsing both again would take longer than all else.
    std::string text(trim(report_document.substr(0, report_document.rfind('}'))));
    text += ",\n  \"fleet\": ";
    text += take_until(fleet_document, '\n');
    while (!fleet_document.empty()) {
        text.append("\n  ").append(take_until(fleet_document, '\n'));
    }
    return text + "\n}\n";
}

std::string fleet_html(std::string_view fleet_document) {
    return page_html(formatted(R"({{"kind":"fleet","fleet":{}}})", api::one_line(fleet_document)));
}

} // namespace gpuscope
