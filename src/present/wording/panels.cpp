#include "present/wording/panels.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace gpuscope::plots {

std::size_t Curve::row() const {
    return std::visit([](auto each) { return each.row(); }, metric);
}

const MetricInfo& Curve::info() const {
    return std::visit([](auto each) -> const MetricInfo& { return each.info(); }, metric);
}

std::span<const Panel> panels() {
    using Gpu = GpuMetric;
    using Host = HostMetric;
    using Job = JobMetric;
    using enum Tone;
    constexpr bool area = true;
    constexpr double least_traffic = 64 * mebibyte; // The driver itself causes almost this much.
    // clang-format off
    static const std::vector<Panel> all{
        {"utilization", "Load", "GPU utilisation",
         {{Gpu("utilization_percent"), "any kernel", "util"}, {Gpu("sm_active_percent"), "SM activity", "SM", sm, area}}},
        {"memory", "Memory", "GPU memory",
         {{Gpu("memory_used_bytes"), "used", "memory", memory}}, gibibyte, Gpu("memory_total_bytes")},
        {"temperature", "Temperature", "GPU temperature", {{Gpu("temperature_celsius"), "temperature", "temp", temperature}}},
        {"power", "Power", "GPU power", {{Gpu("power_watts"), "power", "power", power}}, 50, Gpu("power_limit_watts")},
        {"cpu", "CPU", "CPU",
         {{Host("cpu_percent"), "whole host"}, {Job("cpu_percent"), "this job", "Job's CPU", temperature, area}}},
        {"host_memory", "Memory", "Host memory",
         {{Host("memory_used_bytes"), "whole host"}, {Job("host_memory_bytes"), "this job", "Job's RAM", power, area}},
         256 * mebibyte},
        {"disk", "Disk", "Host disk",
         {{Host("disk_read_bytes_per_second"), "read"}, {Host("disk_write_bytes_per_second"), "written", "", memory, area}}},
        {"network", "Network", "Host network",
         {{Host("network_rx_bytes_per_second"), "received"}, {Host("network_tx_bytes_per_second"), "sent", "", memory, area}}},
        {"units", "Units", "",
         {{Gpu("fp32_active_percent"), "", "FP32"}, {Gpu("tensor_active_percent"), "", "tensor", sm, area},
          {Gpu("dram_active_percent"), "", "DRAM", memory}, {Gpu("fp64_active_percent"), "", "FP64", power},
          {Gpu("fp16_active_percent"), "", "FP16", temperature}}},
        {"pcie", "PCIe", "",
         {{Gpu("pcie_rx_bytes_per_second"), "", "in"}, {Gpu("pcie_tx_bytes_per_second"), "", "out", memory}}, least_traffic},
        {"nvlink", "NVLink", "",
         {{Gpu("nvlink_rx_bytes_per_second"), "", "in"}, {Gpu("nvlink_tx_bytes_per_second"), "", "out", memory}},
         least_traffic},
        {"job_io", "I/O", "",
         {{Job("read_bytes_per_second"), "", "Job's reading"}, {Job("write_bytes_per_second"), "", "Job's writing", memory}},
         mebibyte},
        {"job_disk", "Disk", "", {{Job("disk_read_bytes_per_second")}, {Job("disk_write_bytes_per_second"), "", "", memory, area}}},
        {"pressure", "Pressure", "",
         {{Host("cpu_pressure_percent")}, {Host("io_pressure_percent"), "", "", power},
          {Host("memory_pressure_percent"), "", "", memory}}},
    };
    // clang-format on
    return all;
}

const Panel& panel(std::string_view id) {
    return *std::ranges::find(panels(), id, &Panel::id);
}

} // namespace gpuscope::plots
