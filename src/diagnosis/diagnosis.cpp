#include "diagnosis/diagnosis.hpp"

#include <algorithm>

#include "diagnosis/thresholds.hpp"

namespace gpuscope {

std::string_view severity_id(Severity severity) {
    constexpr std::array<std::string_view, 3> ids{"info", "warning", "critical"};
    return ids.at(static_cast<std::size_t>(severity));
}

std::string_view confidence_id(Confidence confidence) {
    constexpr std::array<std::string_view, 3> ids{"possible", "likely", "confirmed"};
    return ids.at(static_cast<std::size_t>(confidence));
}

std::string_view verdict_id(Verdict verdict) {
    constexpr auto ids = std::to_array<std::string_view>(
        {"gpu-compute", "gpu-memory-bandwidth", "gpu-video", "gpu-busy", "underfilled", "launch", "transfer",
         "communication", "peer-wait", "host-cpu", "host-io", "host-wait", "idle", "unknown"});
    return ids.at(static_cast<std::size_t>(verdict));
}

Reading Assessment::gain_seconds() const {
    return verdict >= Verdict::idle ? Reading(Reason::not_recorded) : Reading(ledger[ledger.largest_wait()]);
}

bool Finding::explains(const Frame& place) const {
    const auto is_it = [&](const Frame& each) { return each.file == place.file && each.line == place.line; };
    return rule != nullptr ? std::ranges::any_of(lines, is_it) : is_at(place);
}

bool Diagnosis::is_of_healthy_job() const {
    const auto holds_it_up = [&](const Hotspot& line) {
        return info_of(line.category).use != Use::working &&
               line.seconds >= threshold::notable_wait * assessment.ledger.judged();
    };
    // Other vendors' GPUs can read as busy while they do nothing, so their utilisation needs a second sign.
    const bool did_work =
        assessment.vendor == Vendor::nvidia || assessment.ledger.basis(assessment.category) > Basis::inferred;
    return assessment.facts.has("has_job") && is_healthy(assessment.verdict) && did_work &&
           assessment.verdict != Verdict::gpu_video && std::ranges::none_of(assessment.hotspots, holds_it_up) &&
           std::ranges::all_of(findings, [](const Finding& each) { return each.severity == Severity::info; });
}

std::vector<const Hotspot*> Diagnosis::unexplained_lines() const {
    std::vector<const Hotspot*> lines;
    for (const Hotspot& line : assessment.hotspots) {
        const auto explains = [&](const Finding& each) {
            return each.id == line.cause && 2 * each.cost_seconds.value_or(0) >= line.seconds;
        };
        if (std::ranges::none_of(findings, explains)) {
            lines.push_back(&line);
        }
    }
    return lines;
}

} // namespace gpuscope
