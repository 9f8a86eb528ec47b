#include "present/json/json.hpp"

#include <cmath>

#include "health/bandwidth.hpp"
#include "health/notices.hpp"
#include "health/topology.hpp"
#include "model/clock_reasons.hpp"
#include "platform/clock.hpp"
#include "present/json/sample_json.hpp"
#include "present/wording/property_list.hpp"

namespace gpuscope {
namespace {

using namespace json;

template <class Key> Json values(const PerMetric<Key, Reading>& readings) {
    return by_metric(readings, [](Reading reading) { return number(reading); });
}

template <class Key> Json reasons(const PerMetric<Key, Reading>& readings) {
    Json object = Json::object();
    for (const Key metric : Key::all()) {
        if (!readings[metric].known()) {
            object[metric.info().name] = reason_id(readings[metric].reason());
        }
    }
    return object;
}

Json header(const Sample& sample) {
    return {{"schema", schema},
            {"time", utc_text(sample.anchor.to_unix(sample.time))},
            {"hostname", sample.hostname},
            {"driver_version", text(sample.driver.version)},
            {"cuda_version", text(sample.driver.cuda_version)}};
}

Json identity_of(const GpuSample& gpu) {
    Json object{{"index", gpu.device.index},
                {"uuid", text(gpu.device.uuid)},
                {"name", text(gpu.device.name)},
                {"vendor", about(gpu.device.vendor).id},
                {"integrated", gpu.device.integrated},
                {"status", status_id(gpu.status)},
                {"pci_address", text(gpu.device.pci_address)}};
    if (!gpu.device.host.empty()) {
        object["host"] = gpu.device.host;
        object["label"] = gpu.device.label();
    }
    return object;
}

Json slice_json(const Slice& slice) {
    return {{"index", slice.index},
            {"uuid", text(slice.uuid)},
            {"profile", text(slice.profile)},
            {"gpu_instance", number(slice.gpu_instance)},
            {"compute_instance", number(slice.compute_instance)},
            {"memory_used_bytes", number(slice.memory_used_bytes)},
            {"memory_total_bytes", number(slice.memory_total_bytes)},
            {"sm_active_percent", number(slice.sm_active_percent)}};
}

Json process_json(const Process& process) {
    const ProcessIdentity identity = process.identity ? *process.identity : ProcessIdentity();
    Json object{{"pid", process.pid}, {"name", text(identity.name)}, {"type", process.type()}};
    object.update(values(process.readings));
    object.update({{"visible", process.identity != nullptr},
                   {"user", text(identity.user)},
                   {"uid", identity.uid ? Json(*identity.uid) : Json()},
                   {"command", text(identity.command)},
                   {"container", text(identity.container)},
                   {"container_name", text(identity.container_name)},
                   {"pod", text(identity.pod)},
                   {"namespace", text(identity.pod_namespace)},
                   {"jupyterhub_user", text(identity.jupyterhub_user)},
                   {"slurm_job", text(identity.slurm_job)},
                   {"rank", optional(identity.rank)},
                   {"slice", process.slice ? Json(*process.slice) : Json()},
                   {"mps_client", process.mps_client},
                   {"unknown", reasons(process.readings)}});
    return object;
}

Json clock_reasons_json(Reading mask) {
    Json ids = mask.known() ? Json::array() : Json();
    for (const ClockReason& reason : known_clock_reasons) {
        if ((static_cast<std::uint64_t>(mask.value_or(0)) & reason.bit) != 0) {
            ids.push_back(reason.id);
        }
    }
    return ids;
}

Json notice_json(const Notice& notice) {
    return {{"id", notice.id},
            {"severity", severity_id(notice.severity)},
            {"text", notice.text},
            {"remedy", text(notice.remedy)},
            {"brief", json::text(notice.brief)}};
}

Json property_json(const Property::Value& value) {
    if (const auto* single = std::get_if<double>(&value)) {
        return number(*single);
    }
    if (const auto* triple = std::get_if<std::array<double, 3>>(&value)) {
        return array_of(*triple, [](double each) { return number(each); });
    }
    return std::visit([](const auto& each) { return Json(each); }, value);
}

Json rates_json(const CopyRates& rates) {
    Json object = Json::object();
    for (std::size_t i = 0; i < rates.size(); ++i) {
        object[copy_kinds[i].pinned ? "pinned" : "pageable"]
              [copy_kinds[i].to_gpu ? "to_gpu_bytes_per_second" : "from_gpu_bytes_per_second"] =
                  rates[i].known() ? number(std::round(rates[i].value())) : Json();
    }
    return object;
}

} // namespace

Json machine_json(const Sample& sample) {
    return merged(header(sample), {{"host", {{"metrics", values(sample.host)}, {"unknown", reasons(sample.host)}}}});
}

Json gpu_json(const GpuSample& gpu, const Sample& sample) {
    Json object = identity_of(gpu);
    object["host"] = text(gpu.device.host.empty() ? sample.hostname : gpu.device.host);
    object["stale_seconds"] =
        gpu.status == GpuStatus::stale ? number(to_seconds(sample.time - gpu.silent_since)) : Json();
    object["metrics"] = values(gpu.readings);
    object["unknown"] = reasons(gpu.readings);
    if (gpu.processes_unknown != Reason::none) {
        object["unknown"]["processes"] = reason_id(gpu.processes_unknown);
    }
    object["clock_reasons"] = clock_reasons_json(gpu.readings["clock_reasons_mask"]);
    object["memory_shared_with_host"] = gpu.memory_shared_with_host;
    object["has_unattributed_memory"] = has_unattributed_memory(gpu);
    object["energy_estimated"] = gpu.energy_estimated;
    object["dropped_readings"] = gpu.dropped_readings;
    object["notices"] = array_of(notices(gpu, sample), notice_json);
    object["mig"] = gpu.mig;
    object["slices"] = array_of(gpu.slices, slice_json);
    object["processes"] = array_of(gpu.processes, process_json);
    return object;
}

std::string snapshot_json(const Sample& sample, const std::optional<std::vector<DeviceHolder>>& holders) {
    const auto holder_json = [](const DeviceHolder& holder) {
        return Json{{"pid", holder.pid}, {"name", holder.name}, {"nodes", holder.nodes}};
    };
    Json document = machine_json(sample);
    document["gpus"] = array_of(sample.gpus, [&](const GpuSample& gpu) { return gpu_json(gpu, sample); });
    document["device_holders"] = holders ? array_of(*holders, holder_json) : Json();
    return serialised(document);
}

std::string info_json(const Sample& sample, const VisibleDevices& selected, const DeviceVariables& variables) {
    Json document = header(sample);
    document["cuda_failure"] = sample.cuda && sample.cuda->failure ? Json(sample.cuda->failure->message()) : Json();
    std::vector<GpuSample> gpus = sample.gpus;
    std::erase_if(gpus, [&](const GpuSample& gpu) { return !selected.includes({gpu.device.index}); });
    document["gpus"] = array_of(gpus, [&](const GpuSample& gpu) {
        Json object = identity_of(gpu);
        for (const PropertySection& section : all_properties(gpu, sample, variables)) {
            for (const Property& property : section.properties) {
                object[property.key] = property_json(property.value);
            }
        }
        object["slices"] = array_of(gpu.slices, slice_json);
        Json& peers = object["peers"] = Json::array();
        for (const GpuSample& other : sample.gpus) {
            if (other.device.index != gpu.device.index && other.device.host == gpu.device.host) {
                const GpuConnection link = connection(gpu, other);
                peers.push_back({{"index", other.device.index},
                                 {"uuid", text(other.device.uuid)},
                                 {"nvlinks", gpu.properties ? Json(link.nvlinks) : Json()},
                                 {"pcie_path", text(pcie_path_name(link.pcie).id)}});
            }
        }
        return object;
    });
    return serialised(document);
}

std::string bandwidth_json(const Sample& sample, const Bandwidth& bandwidth) {
    Json document = header(sample);
    document["copy_bytes"] = number(bandwidth.copy_bytes);
    document["gpus"] = array_of(bandwidth.gpus, [](const GpuBandwidth& each) {
        const Properties properties = each.gpu.properties ? *each.gpu.properties : Properties();
        Json object = identity_of(each.gpu);
        object.update({{"measured", each.measured()},
                       {"pcie_generation", number(each.copies.pcie_generation)},
                       {"pcie_width_lanes", number(each.copies.pcie_width_lanes)},
                       {"max_pcie_generation", number(properties.max_pcie_generation)},
                       {"max_pcie_width_lanes", number(properties.max_pcie_width_lanes)},
                       {"expected_bytes_per_second", number(each.expected)},
                       {"alone", rates_json(each.copies.alone)},
                       {"together", rates_json(each.copies.together)},
                       {"notices", array_of(each.notices, notice_json)}});
        return object;
    });
    document["together"] = rates_json(bandwidth.together);
    document["summary"] = bandwidth.summary;
    return serialised(document);
}

std::string doctor_json(const std::vector<Check>& checks) {
    const auto check_json = [](const Check& check) {
        return Json{{"id", check.id},
                    {"title", check.title},
                    {"status", outcome_id(check.outcome)},
                    {"detail", check.detail},
                    {"remedy", text(check.remedy)}};
    };
    return serialised({{"schema", schema}, {"ok", !any_failed(checks)}, {"checks", array_of(checks, check_json)}});
}

std::string control_line(std::string_view event,
                         std::initializer_list<std::pair<const char*, std::string_view>> texts) {
    Json line{{"schema", schema}, {"event", event}};
    for (const auto& [key, value] : texts) {
        line[key] = text(value);
    }
    return line.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

} // namespace gpuscope
