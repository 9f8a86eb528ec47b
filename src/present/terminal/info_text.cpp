#include "present/terminal/info_text.hpp"

#include <set>

#include "base/text.hpp"
#include "health/topology.hpp"
#include "model/reading_text.hpp"
#include "present/wording/labels.hpp"
#include "present/wording/property_list.hpp"

namespace gpuscope {
namespace {

constexpr int property_label_width = 25;

void write_pair(TextLines& out, std::string_view label, std::string value, bool known) {
    out.paragraph({std::move(value), known ? Tone::plain : Tone::muted},
                  {{"  " + padded(label, property_label_width), Tone::muted}});
}

void write_list(TextLines& out, const std::vector<Property>& properties) {
    for (const Property& property : properties) {
        if (!property.label.empty()) {
            write_pair(out, property.label, property.text, !std::holds_alternative<std::nullptr_t>(property.value));
        }
    }
}

} // namespace

void write_properties(TextLines& out, const GpuSample& gpu, const Sample& sample, const DeviceVariables& variables,
                      bool all) {
    out.heading(formatted("GPU {}: {}", gpu.device.index, gpu.device.display_name()));
    for (const Notice& notice : notices(gpu, sample)) {
        out.paragraph({notice.with_remedy(), tone_of(notice.severity)}, {{"  "}});
    }
    if (all) {
        for (const PropertySection& section : all_properties(gpu, sample, variables)) {
            if (!std::ranges::all_of(section.properties, &std::string_view::empty, &Property::label)) {
                out.add({{" " + std::string(section.title), Tone::accent}});
            }
            write_list(out, section.properties);
        }
    } else {
        write_pair(out, "UUID", gpu.device.uuid.empty() ? "N/A" : gpu.device.uuid, !gpu.device.uuid.empty());
        write_list(out, basic_properties(gpu, sample, variables));
    }
    for (const Slice& slice : gpu.slices) {
        write_pair(
            out, formatted("Slice {}", device_label(gpu.device.index, slice.index)),
            formatted("{}, {}, {}", slice.profile, reading_text(slice.memory_total_bytes, Unit::bytes), slice.uuid),
            true);
    }
}

void write_readings(TextLines& out, const GpuSample& gpu) {
    out.heading("Readings");
    for (const GpuMetric metric : GpuMetric::all()) {
        const Reading reading = gpu.readings[metric];
        const bool estimate = metric == GpuMetric("energy_joules") && gpu.energy_estimated && reading.known();
        write_pair(out, metric.info().label,
                   explained_text(reading, metric.info().unit) + (estimate ? " (estimated from power)" : ""),
                   reading.known());
    }
    write_pair(out, "Dropped as implausible", std::to_string(gpu.dropped_readings), true);
}

void write_topology(TextLines& out, const Sample& sample) {
    out.heading("Topology");
    std::vector<TextTable::Column> columns{{"GPU", Align::right}};
    for (const GpuSample& gpu : sample.gpus) {
        columns.push_back({std::to_string(gpu.device.index), Align::right});
    }
    columns.insert(columns.end(), {{"PCIE NOW"}, {"AT BEST"}, {"NUMA"}, {"CPUS"}});
    TextTable table(columns);
    std::set<PciePath> paths;
    bool any_nvlink = false;
    for (const GpuSample& gpu : sample.gpus) {
        Line row{{"    " + std::to_string(gpu.device.index)}};
        for (const GpuSample& other : sample.gpus) {
            const GpuConnection link = connection(gpu, other);
            if (&other == &gpu) {
                row.push_back({sample.gpus.size() > 1 ? "-" : "", Tone::muted});
            } else if (link.nvlinks > 0) {
                any_nvlink = true;
                row.push_back({formatted("NV{}", link.nvlinks), Tone::good});
            } else {
                paths.insert(link.pcie);
                row.push_back({std::string(pcie_path_name(link.pcie).code)});
            }
        }
        const Properties properties = gpu.properties ? *gpu.properties : Properties();
        row.push_back(link_span(gpu.readings["pcie_generation"], gpu.readings["pcie_width_lanes"]));
        row.push_back(link_span(properties.max_pcie_generation, properties.max_pcie_width_lanes));
        row.push_back(reading_span(properties.numa_node, Unit::count));
        row.push_back({properties.local_cpus});
        table.add(std::move(row));
    }
    table.write_to(out);
    const auto legend = [&](std::string_view code, std::string_view meaning) {
        out.add({{formatted("  {:<5}{}", code, meaning), Tone::muted}});
    };
    if (any_nvlink) {
        legend("NVn", "over n NVLinks");
    }
    for (const PciePath path : paths) {
        legend(pcie_path_name(path).code, pcie_path_name(path).meaning);
    }
}

} // namespace gpuscope
