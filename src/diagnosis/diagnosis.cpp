#include "diagnosis/diagnosis.hpp"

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

} // namespace gpuscope
