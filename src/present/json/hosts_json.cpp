#include "present/json/hosts_json.hpp"

#include "diagnosis/diagnosis.hpp"
#include "platform/clock.hpp"
#include "present/document/hosts_tables.hpp"
#include "present/json/document_json.hpp"
#include "present/json/sample_json.hpp"

namespace gpuscope {
namespace {

using namespace json;

Json remote_host_json(const ShownHost& shown) {
    constexpr auto sources = std::to_array<std::string_view>({"", "gpuscope", "nvidia-smi"});
    const RemoteHost& host = *shown.host;
    const Failure failure = host.sample.failure.value_or(Failure());
    const Json machine = machine_json(host.sample);
    return merged({{"name", host.name},
                   {"status", status_id(host.status)},
                   {"source", text(sources.at(static_cast<std::size_t>(host.source)))},
                   {"error", text(failure.cause)},
                   {"remedy", text(failure.remedy)},
                   {"note", text(host.sample.failure ? "" : doc::host_trouble(host))},
                   {"driver_version", machine["driver_version"]},
                   {"cuda_version", machine["cuda_version"]}},
                  machine["host"]);
}

Json remote_gpu_json(const ShownGpu& shown, const GpuSample& gpu, const Sample& sample) {
    const Assessment* const assessment = shown.assessment;
    return merged(gpu_json(gpu, sample),
                  {{"free", shown.is_free},
                   {"verdict", text(assessment != nullptr ? verdict_id(assessment->verdict) : "")},
                   {"confidence", text(assessment != nullptr ? confidence_id(assessment->confidence) : "")}});
}

Json user_total_json(const UserTotal& user) {
    return {{"name", user.name},
            {"gpu_count", user.gpus.size()},
            {"memory_bytes", number(user.memory_bytes)},
            {"hosts", user.hosts}};
}

} // namespace

std::string hosts_json(std::span<const ShownHost> hosts, Duration time) {
    Json gpus = Json::array();
    for (const ShownHost& each : hosts) {
        const Sample sample = shown_sample(each);
        for (std::size_t i = 0; i < each.gpus.size(); ++i) {
            gpus.push_back(remote_gpu_json(each.gpus[i], sample.gpus[i], sample));
        }
    }
    return serialised({{"schema", schema},
                       {"time", utc_text(time)},
                       {"hosts", array_of(hosts, remote_host_json)},
                       {"gpus", std::move(gpus)},
                       {"users", array_of(user_totals(hosts), user_total_json)}});
}

std::string hosts_document_json(std::span<const ShownHost> hosts, std::optional<bool> with_gpus) {
    constexpr int most_rows = 30;
    const bool shows_gpus = with_gpus.value_or(doc::count_rows(hosts) <= most_rows);
    return line_of(merged(doc::hosts_document(hosts, shows_gpus), {{"with_gpus", shows_gpus}}));
}

} // namespace gpuscope
