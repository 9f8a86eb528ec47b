#include "present/document/diagnosis_tables.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "diagnosis/advice.hpp"
#include "diagnosis/phrases.hpp"
#include "model/reading_text.hpp"
#include "present/document/diagnosis_text.hpp"
#include "present/document/step_table.hpp"
#include "stats/trace_summary.hpp"

namespace gpuscope {
namespace {

/// Of a row's time. Less is the noise of the readings.
constexpr double least_share_in_table = 0.02;
constexpr std::size_t most_splits = 4;

Line budget_row(std::string name, const std::string& start, const Assessment& assessment) {
    const TimeBudget& budget = assessment.budget;
    Line row{{std::move(name)}, {start}, verdict_span(assessment)};
    for (const double seconds :
         {budget[Use::working], budget[Use::copying], budget[Use::cpu_wait], budget[Use::storage_wait],
          budget[Use::nothing], budget[Use::prompt], budget[Use::startup] + budget[Use::shutdown]}) {
        row.push_back({seconds < least_share_in_table * budget.total() || seconds == 0 ? ""
                       : seconds < 100 ? formatted("{:.1f} s", seconds)
                                       : duration_text(from_seconds(seconds))});
    }
    return row;
}

void write_split(Document& document, const GpuDiagnosis& gpu, const Report& report) {
    const MemorySplit& split = *gpu.fullest;
    Table table(
        {{formatted("GPU {} at its fullest", gpu.device.label()), Align::left, 48}, {"Memory", Align::right}, {""}});
    const auto row = [&](const std::string& label, Reading bytes, const std::string& remark = "") {
        table.add({{label}, {explained_text(bytes, Unit::bytes)}, {remark, Tone::muted}});
    };
    for (const MemorySplit::Holder& holder : split.holders) {
        const double mapped = holder.managed_mapped_bytes.value_or(0);
        row(holder.identity ? phrase::process(holder.pid, holder.identity.get()) : formatted("PID {}", holder.pid),
            holder.bytes, phrase::listed([&] {
                std::vector<std::string> remarks{
                    holder.owner == Owner::stranger ? "not the job's" : "",
                    mapped >= notable_unattributed_bytes ? bytes_text(mapped) + " of managed memory mapped" : ""};
                std::erase(remarks, "");
                return remarks;
            }()));
    }
    row("Unattributed", split.unattributed_bytes);
    row("Reserved by the driver", split.reserved_bytes);
    row("Free", split.free_bytes, split.total_bytes.known() ? "of " + bytes_text(split.total_bytes.value()) : "");
    document.add();
    table.write_to(document);
    if (gpu.memory.peak_bytes.value_or(0) >= split.used_bytes.value_or(0) + notable_unattributed_bytes) {
        document.paragraph(
            {formatted("For a moment {} were in use.", bytes_text(gpu.memory.peak_bytes.value())), Tone::muted});
    }
    if (gpu.pool_bytes.known()) {
        document.paragraph({formatted("{} were taken at one go before any work. {}", bytes_text(gpu.pool_bytes.value()),
                                      advice_on(Topic::pool, report.diagnosis.frameworks, false)),
                            Tone::muted});
    }
}

/// On the GPU where there is least room.
const MemoryUse* tightest(const std::vector<MemoryUse>& memory, const Report& report) {
    const MemoryUse* found = nullptr;
    for (std::size_t i = 0; i < std::min(memory.size(), report.gpus.size()); ++i) {
        if (report.gpus[i].counts && memory[i].peak_bytes.known() &&
            (found == nullptr ||
             memory[i].headroom_bytes.value_or(most_bytes) < found->headroom_bytes.value_or(most_bytes))) {
            found = &memory[i];
        }
    }
    return found;
}

} // namespace

void write_budget_table(Document& document, const Report& report, const std::vector<const StepReport*>& steps) {
    const std::vector<Phase>& phases = report.diagnosis.phases;
    const auto is_work = [](const Phase& phase) { return phase.name.starts_with("phase"); };
    if (steps.empty() && std::ranges::none_of(phases, is_work)) {
        return;
    }
    constexpr int figures_width = 58;
    Table table({{steps.empty() ? "Phase" : "Step", Align::left, std::clamp(document.width() - figures_width, 12, 48)},
                 {"From", Align::right},
                 {"Verdict"},
                 {"Worked", Align::right},
                 {"Copied", Align::right},
                 {"On CPU", Align::right},
                 {"Storage", Align::right},
                 {"Nothing", Align::right},
                 {"Prompt", Align::right},
                 {"Start/end", Align::right}});
    for (const StepReport* step : steps) {
        table.add(budget_row(indented_name(*step), "", step->diagnosis.assessment));
    }
    for (const Phase& phase : phases) {
        table.add(budget_row(phase.name, elapsed_text(report.info.seconds_at(phase.from)), phase.assessment));
    }
    document.add();
    table.write_to(document);
    const auto is_marked = [](const Assessment& assessment) { return verdict_span(assessment).text.ends_with('?'); };
    if (std::ranges::any_of(phases, is_marked, &Phase::assessment) ||
        std::ranges::any_of(steps, is_marked, [](const StepReport* step) { return step->diagnosis.assessment; })) {
        document.paragraph({"A verdict with ? is only possible.", Tone::muted});
    }
}

void write_memory_tables(Document& document, const Report& report, const std::vector<const StepReport*>& steps) {
    std::vector<const GpuDiagnosis*> gpus;
    for (std::size_t i = 0; i < std::min(report.diagnosis.gpus.size(), report.gpus.size()); ++i) {
        const GpuDiagnosis& gpu = report.diagnosis.gpus[i];
        if (report.gpus[i].counts && gpu.fullest &&
            (!gpu.fullest->holders.empty() ||
             gpu.fullest->unattributed_bytes.value_or(0) >= notable_unattributed_bytes)) {
            gpus.push_back(&gpu);
        }
    }
    std::ranges::stable_sort(gpus, std::greater(),
                             [](const GpuDiagnosis* gpu) { return gpu->memory.peak_bytes.value_or(0); });
    for (const GpuDiagnosis* gpu : std::span(gpus).first(std::min(gpus.size(), most_splits))) {
        write_split(document, *gpu, report);
    }
    Table table({{"Step", Align::left, 40},
                 {"GPU peak", Align::right},
                 {"Temporary", Align::right},
                 {"Headroom", Align::right}});
    bool any = false;
    for (const StepReport* step : steps) {
        if (const MemoryUse* const memory = tightest(step->diagnosis.memory, report)) {
            table.add({{indented_name(*step)},
                       cell(memory->peak_bytes, Unit::bytes),
                       cell(memory->temporary_bytes, Unit::bytes),
                       cell(memory->headroom_bytes, Unit::bytes)});
            any = true;
        }
    }
    if (any) {
        document.add();
        table.write_to(document);
        document.paragraph(
            {"Peaks are polled, so they are lower bounds. What a framework caches never shows as temporary.",
             Tone::muted});
    }
    if (report.trace && report.trace->figures.has(TraceKind::memory)) {
        const double peak = report.trace->figures.of(TraceKind::memory, "device").totals.amount;
        document.paragraph({formatted("In the trace, one process had allocated up to {}.", bytes_text(peak))});
    }
}

} // namespace gpuscope
