#include "present/terminal/memory_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/reading_text.hpp"

namespace gpuscope {
namespace {

void write_breakdown(TextLines& out, const GpuSample& gpu) {
    TextTable table({{}, {}, {.align = Align::right}});
    const auto row = [&](const char* label, Reading bytes, Tone tone) {
        table.add({{" "}, {label, tone}, {explained_text(bytes, Unit::bytes), tone}});
    };
    // Not the sum of the list, which the user may have filtered.
    const Reading used = gpu.readings["memory_used_bytes"];
    const Reading unattributed = gpu.readings["memory_unattributed_bytes"];
    row("Listed processes",
        used.known() && unattributed.known() ? Reading(used.value() - unattributed.value()) : unattributed,
        Tone::plain);
    row("Unattributed", unattributed, Tone::warning);
    row("Reserved by the driver", gpu.readings["memory_reserved_bytes"], Tone::plain);
    row("Free", gpu.readings["memory_free_bytes"], Tone::plain);
    row("Total", gpu.readings["memory_total_bytes"], Tone::strong);
    table.write_to(out);
}

void write_holders(TextLines& out, const std::vector<const GpuSample*>& gpus,
                   const std::vector<DeviceHolder>& holders) {
    if (holders.empty()) {
        out.paragraph({"None is visible from here. Root on the host can list them all with `fuser -v /dev/nvidia*`."},
                      {{"  "}});
        return;
    }
    TextTable table({{}, {.align = Align::right}, {.most_width = 24}, {}, {}});
    for (const DeviceHolder& holder : holders) {
        const bool listed = std::ranges::any_of(gpus, [&](const GpuSample* gpu) {
            return std::ranges::count(gpu->processes, holder.pid, &Process::pid) > 0;
        });
        table.add({{" "},
                   {std::to_string(holder.pid)},
                   {holder.name, Tone::strong},
                   listed ? Span{"listed", Tone::muted} : Span{"not listed", Tone::warning},
                   {join(holder.nodes, " "), Tone::muted}});
    }
    table.write_to(out);
}

} // namespace

void write_unattributed_causes(TextLines& out, const std::vector<const GpuSample*>& gpus) {
    for (const GpuSample* gpu : gpus) {
        out.heading(formatted("Unattributed memory on GPU {}", gpu->device.index));
        write_breakdown(out, *gpu);
    }
    out.heading("Possible causes");
    const auto cause = [&](const char* text) { out.paragraph({text}, {{"  - ", Tone::muted}}); };
    cause("Managed (unified) memory, which the driver does not count in a process's memory.");
    cause("A process in another container or virtual machine, which the driver does not list here.");
    cause("A child process that outlived its job and still has the device open, such as a data loader's worker.");
    if (gpus.front()->readings["memory_reserved_bytes"].reason() == Reason::unsupported) {
        cause("Memory that the driver reserves for itself, which this driver version counts as used.");
    }
}

void write_unattributed(TextLines& out, const std::vector<const GpuSample*>& gpus,
                        const std::optional<std::vector<DeviceHolder>>& holders) {
    if (gpus.empty()) {
        return;
    }
    write_unattributed_causes(out, gpus);
    out.heading("Processes that have an NVIDIA device open");
    if (holders) {
        write_holders(out, gpus, *holders);
    } else {
        out.paragraph({"The search of /proc has not finished.", Tone::muted}, {{"  "}});
    }
}

} // namespace gpuscope
