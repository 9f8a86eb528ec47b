#include "present/json/diagnosis_json.hpp"
#include "diagnosis/thresholds.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "present/json/hang_json.hpp"
#include "present/json/lines_json.hpp"
#include "present/wording/conclusions.hpp"
#include "present/wording/phrases.hpp"

namespace gpuscope::json {
namespace {

Json seconds_json(Instant time, const RecordingInfo& info) {
    return number(std::max(info.seconds_at(time), 0.0));
}

/// A profile may last only some milliseconds, so it needs more digits.
Json ledger_seconds(const Ledger& ledger, double seconds) {
    return ledger.total() < threshold::least_traced_seconds ? Json(std::round(seconds * 1e6) / 1e6) : number(seconds);
}

Json budget_json(const Assessment& assessment) {
    const Ledger& budget = assessment.ledger;
    Json object = Json::object();
    for (const UseInfo& each : uses) {
        object[each.key] = ledger_seconds(budget, budget[each.use]);
    }
    const Use wait = budget.largest_wait();
    const bool any = budget[wait] > 0;
    object["largest_wait"] = any ? Json(uses.at(static_cast<std::size_t>(wait)).key) : Json();
    object["greatest_gain_seconds"] = number(assessment.gain_seconds());
    object["greatest_speedup"] = assessment.gain_seconds().known() ? number(budget.greatest_speedup()) : Json();
    return object;
}

Json achieved_json(const Facts& facts) {
    const auto percent = [&](std::string_view of) {
        const auto* const reading = std::get_if<Reading>(facts.find(formatted("{}_percent", of)));
        return reading != nullptr ? number(*reading) : Json();
    };
    constexpr std::array units{"tensor", "fp64", "fp32", "fp16"}; // The facts have only the busiest.
    const auto* const unit = std::ranges::find_if(units, [&](const char* each) { return !percent(each).is_null(); });
    return {{"arithmetic_percent", unit != units.end() ? percent(*unit) : Json()},
            {"arithmetic_unit", unit != units.end() ? Json(*unit) : Json()},
            {"memory_bandwidth_percent", percent("dram")},
            {"sm_percent", percent("sm")}};
}

Json ledger_json(const Ledger& ledger) {
    Json entries = Json::array();
    for (const CategoryInfo& each : categories) {
        if (ledger_seconds(ledger, ledger[each.category]) > 0) {
            entries.push_back({{"category", each.id},
                               {"budget_key", uses.at(static_cast<std::size_t>(each.use)).key},
                               {"seconds", ledger_seconds(ledger, ledger[each.category])},
                               {"basis", basis_json(ledger.basis(each.category))}});
        }
    }
    return entries;
}

Json finding_json(const Finding& finding, const RecordingInfo& info) {
    Json figures = Json::object();
    for (const auto& [name, value] : finding.facts.entries()) {
        if (const auto* const figure = std::get_if<Reading>(&value)) {
            figures[name] = number(*figure);
        }
    }
    return {{"id", finding.id},
            {"severity", severity_id(finding.severity)},
            {"confidence", confidence_id(finding.confidence)},
            {"comes_first", finding.comes_first()},
            {"title", wording::title(finding)},
            {"step", text(finding.step)},
            {"location", location_json(finding.location)},
            {"inside", text(finding.inside)},
            {"gpus", array_of(finding.gpus, [](const Device& device) { return text(device.uuid); })},
            {"gpu_indices", array_of(finding.gpus, [](const Device& device) { return device.index_on_host(); })},
            {"gpu_numbers", array_of(finding.gpus, [](const Device& device) { return device.index; })},
            {"gpu_labels", array_of(finding.gpus, [](const Device& device) { return device.label(); })},
            {"evidence", wording::evidence(finding)},
            {"advice", wording::advice(finding)},
            {"figures", std::move(figures)},
            {"hang", hang_json(finding)},
            {"cost_seconds", number(finding.cost_seconds)},
            {"start_seconds", seconds_json(finding.from, info)},
            {"end_seconds", seconds_json(finding.to, info)}};
}

Json phase_json(const Phase& phase, const RecordingInfo& info) {
    Json object{{"name", phase.name},
                {"start_seconds", seconds_json(phase.from, info)},
                {"duration_seconds", number(to_seconds(phase.to - phase.from))},
                {"utilization_percent", number(phase.utilization_percent)},
                {"sm_active_percent", number(phase.sm_active_percent)},
                {"peak_memory_bytes", number(phase.peak_memory_bytes)}};
    object.update(assessment_json(phase.assessment));
    return object;
}

Json split_json(const MemorySplit& split, const RecordingInfo& info) {
    const auto holder_json = [](const MemorySplit::Holder& holder) {
        return Json{{"pid", holder.pid},
                    {"name", holder.identity ? text(holder.identity->name) : Json()},
                    {"rank", holder.identity ? optional(holder.identity->rank) : Json()},
                    {"owner", holder.owner == Owner::unknown ? Json() : Json(owner_id(holder.owner))},
                    {"memory_bytes", number(holder.bytes)},
                    {"tensor_bytes", number(holder.tensor_bytes)},
                    {"cache_bytes", number(holder.cache_bytes)},
                    {"rest_bytes", number(holder.rest_bytes())},
                    {"peak_tensor_bytes", number(holder.peak_tensor_bytes)},
                    {"managed_mapped_bytes", number(holder.managed_mapped_bytes)}};
    };
    return {{"seconds", seconds_json(split.time, info)},
            {"total_bytes", number(split.total_bytes)},
            {"used_bytes", number(split.used_bytes)},
            {"reserved_bytes", number(split.reserved_bytes)},
            {"unattributed_bytes", number(split.unattributed_bytes)},
            {"free_bytes", number(split.free_bytes)},
            {"processes", array_of(split.holders, holder_json)}};
}

} // namespace

Json assessment_json(const Assessment& assessment) {
    return {{"verdict", verdict_id(assessment.verdict)},
            {"confidence", confidence_id(assessment.confidence)},
            {"evidence", phrase::sentences({wording::headline(assessment) + ".", wording::evidence(assessment)})},
            {"advice", wording::advice(assessment)},
            {"gain", text(wording::gain(assessment))},
            {"achieved", achieved_json(assessment.facts)},
            {"budget", budget_json(assessment)},
            {"ledger", ledger_json(assessment.ledger)}};
}

Json findings_json(const std::vector<Finding>& findings, const RecordingInfo& info) {
    return array_of(findings, [&](const Finding& finding) { return finding_json(finding, info); });
}

Json diagnosis_json(const Diagnosis& diagnosis, const RecordingInfo& info) {
    const std::string frameworks = diagnosis.frameworks.text();
    Json object = assessment_json(diagnosis.assessment);
    object["evidence"] = phrase::sentences({wording::headline(diagnosis) + ".", wording::evidence(diagnosis)});
    // For a job that was stopped from outside, advice on its speed still holds.
    if (!diagnosis.findings.empty() && diagnosis.findings.front().facts.has("failed_itself")) {
        object["advice"] = wording::advice(diagnosis.findings.front());
    }
    object["healthy"] = diagnosis.is_of_healthy_job();
    object["beside"] = text(wording::aside(diagnosis));
    object["findings"] = findings_json(diagnosis.findings, info);
    object["phases"] = array_of(diagnosis.phases, [&](const Phase& phase) { return phase_json(phase, info); });
    object["frameworks"] = array_of(split(frameworks, ' '), text);
    return object;
}

Json memory_json(const MemoryUse& memory) {
    return {{"peak_bytes", number(memory.peak_bytes)},
            {"headroom_bytes", number(memory.headroom_bytes)},
            {"temporary_bytes", number(memory.temporary_bytes)}};
}

Json gpu_diagnosis_json(const GpuDiagnosis& gpu, const RecordingInfo& info) {
    Json object = assessment_json(gpu.assessment);
    Json& memory = object["memory"] = memory_json(gpu.memory);
    memory["pool_bytes"] = number(gpu.pool_bytes);
    memory["fullest"] = gpu.fullest ? split_json(*gpu.fullest, info) : Json();
    memory["last"] = gpu.last ? split_json(*gpu.last, info) : Json();
    return object;
}

} // namespace gpuscope::json
