#include "present/document/machine_sections.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/reading_text.hpp"
#include "model/vendor_terms.hpp"
#include "present/document/figures.hpp"
#include "present/document/step_section.hpp"
#include "present/wording/phrases.hpp"
#include "present/wording/remedies.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope::doc {
namespace {

constexpr std::size_t usual_memory_bars = 8;
constexpr std::size_t most_named_holders = 8;

std::string holder_label(const MemorySplit::Holder& holder) {
    const double mapped = holder.managed_mapped_bytes.value_or(0);
    return (holder.identity ? phrase::process(holder.pid, holder.identity.get()) : formatted("PID {}", holder.pid)) +
           (holder.owner == Owner::stranger ? ", not the job's" : "") +
           (mapped >= notable_unattributed_bytes ? formatted(", with {} of managed memory mapped", bytes_text(mapped))
                                                 : "");
}

Shares memory_shares(const GpuDiagnosis& gpu, const Report& report) {
    const MemorySplit& split = *gpu.fullest;
    const double seconds = std::max(report.info.seconds_at(split.time), 0.0);
    Shares shares{.title = "GPU " + gpu.device.label(),
                  .scale = split.free_bytes.known() ? 1.0 : 0.0,
                  .place = Place{seconds, seconds, gpu.device.index}};
    const auto add = [&](std::string_view key, std::string label, Reading bytes) {
        if (bytes.value_or(0) > 0 || key == "process") {
            shares.parts.push_back({key, std::move(label), explained_text(bytes, Unit::bytes), bytes.value_or(0)});
        }
    };
    double others_bytes = 0;
    for (std::size_t i = 0; const MemorySplit::Holder& holder : split.holders) {
        if (i++ < most_named_holders) {
            add("process", holder_label(holder), holder.bytes);
        } else {
            others_bytes += holder.bytes.value_or(0);
        }
    }
    add("others", "Other processes", others_bytes);
    if (split.holders.empty() && !split.unattributed_bytes.known()) {
        add("process", "Used", split.used_bytes);
    }
    add("unattributed", "Unattributed", split.unattributed_bytes);
    add("reserved", "Reserved by the driver", split.reserved_bytes);
    add("free", "Free", split.free_bytes);
    const double peak = gpu.memory.peak_bytes.value_or(0);
    shares.footnote = phrase::sentences(
        {peak >= split.used_bytes.value_or(0) + notable_unattributed_bytes
             ? formatted("For a short moment, {} were in use.", bytes_text(peak))
             : "",
         gpu.pool_bytes.known()
             ? formatted("The job reserved {} at once, before it did any work. {}", bytes_text(gpu.pool_bytes.value()),
                         wording::remedy_text(Remedy::size_pool, report.diagnosis.frameworks, false, gpu.device.vendor))
             : ""});
    return shares;
}

/// Of the processes whose frameworks have told it.
Table memory_inside(const std::vector<const GpuDiagnosis*>& gpus, Vendor vendor) {
    Table table{"Inside each process",
                {{"Process", Kind::name},
                 {"When", Kind::name},
                 {"Tensors"},
                 {.title = "Cache", .help = "Kept by the framework for later tensors. Other processes cannot use it."},
                 {.title = "Rest",
                  .help = in_terms_of(vendor, "The CUDA context, libraries, and all else outside the framework")},
                 {.title = "Tensors' peak", .help = "The most that live tensors had needed until then"}}};
    const auto add = [&](const GpuDiagnosis& gpu, const MemorySplit& split, const char* when) {
        for (const MemorySplit::Holder& holder : split.holders) {
            if (holder.tensor_bytes.known()) {
                const std::string name = phrase::process(holder.pid, holder.identity.get());
                Table::Row& row = table.rows.emplace_back();
                row.cells = {{gpus.size() > 1 ? formatted("{} on GPU {}", name, gpu.device.label()) : name}, {when}};
                for (const Reading bytes :
                     {holder.tensor_bytes, holder.cache_bytes, holder.rest_bytes(), holder.peak_tensor_bytes}) {
                    row.cells.push_back(reading_cell(bytes, Unit::bytes));
                }
            }
        }
    };
    for (const GpuDiagnosis* gpu : gpus) {
        add(*gpu, *gpu->fullest, "fullest");
        if (gpu->last && gpu->last != gpu->fullest) {
            add(*gpu, *gpu->last, "at the end");
        }
    }
    return table;
}

/// Each step's use of the GPU on which it had least room.
Table memory_by_step(const Report& report) {
    Table table{"Memory by step",
                {{"Step", Kind::name},
                 {"GPU peak"},
                 {.title = "Temporary", .help = "Allocated in the step, and freed again before its end"},
                 {.title = "Headroom", .help = "Still free at the peak"}}};
    std::vector<Table::Row> rows = step_rows(report);
    for (std::size_t step = 0; step < rows.size(); ++step) {
        const std::vector<MemoryUse>& memory = report.steps[step].diagnosis.memory;
        const MemoryUse* tightest = nullptr;
        for (std::size_t i = 0; i < std::min(memory.size(), report.gpus.size()); ++i) {
            if (report.gpus[i].counts && memory[i].peak_bytes.known() &&
                (tightest == nullptr ||
                 memory[i].headroom_bytes.value_or(most_bytes) < tightest->headroom_bytes.value_or(most_bytes))) {
                tightest = &memory[i];
            }
        }
        if (tightest != nullptr) {
            Table::Row& row = table.rows.emplace_back(std::move(rows[step]));
            for (const Reading bytes : {tightest->peak_bytes, tightest->temporary_bytes, tightest->headroom_bytes}) {
                row.cells.push_back(reading_cell(bytes, Unit::bytes));
            }
        }
    }
    return table;
}

} // namespace

Section memory_section(const Report& report) {
    std::vector<const GpuDiagnosis*> gpus;
    for (std::size_t i = 0; i < std::min(report.diagnosis.gpus.size(), report.gpus.size()); ++i) {
        const GpuDiagnosis& gpu = report.diagnosis.gpus[i];
        if (report.gpus[i].counts && gpu.fullest &&
            (!gpu.fullest->holders.empty() || gpu.fullest->used_bytes.value_or(0) > 0)) {
            gpus.push_back(&gpu);
        }
    }
    Section section{"GPU memory at its fullest"};
    const std::vector<bool> extra = beyond_the_top(
        gpus, usual_memory_bars, [](const GpuDiagnosis* gpu) { return gpu->memory.peak_bytes.value_or(0); });
    for (std::size_t i = 0; i < gpus.size(); ++i) {
        const Shares shares = memory_shares(*gpus[i], report);
        (extra[i] ? section.parts.emplace_back(shares.title) : section).add(shares);
    }
    if (!section.parts.empty()) {
        section.add(Footnote{formatted("These are the {} fullest of {} GPUs.", usual_memory_bars, gpus.size())});
    }
    if (const Vendor vendor = report.diagnosis.assessment.vendor; section.add(memory_inside(gpus, vendor))) {
        section.add(Footnote{in_terms_of(vendor, "The cache is memory that the framework keeps for later "
                                                 "tensors. The rest is the CUDA context and libraries.")});
    }
    if (section.add(memory_by_step(report))) {
        section.add(Footnote{"Temporary memory was allocated and freed within the step. Memory that a framework keeps "
                             "in its cache does not count as temporary."});
    }
    if (!section.blocks.empty()) {
        section.add(Footnote{"Memory is read at intervals, so a very short peak can be higher than these figures."});
    }
    if (report.trace && report.trace->figures.has(TraceKind::memory)) {
        const double peak = report.trace->figures.of(TraceKind::memory, "device").totals.amount;
        section.add(Footnote{formatted("The trace shows that one process allocated up to {}.", bytes_text(peak))});
    }
    return section;
}

} // namespace gpuscope::doc
