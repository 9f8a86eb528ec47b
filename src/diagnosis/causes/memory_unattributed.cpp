#include <algorithm>

#include "diagnosis/causes/cause.hpp"

namespace gpuscope::causes {
namespace {

/// The most that the job's traced processes held on one GPU.
struct TracedMemory {
    double managed = 0;
    double device = 0;
    bool is_complete = false; ///< They held no more.
};

TracedMemory traced_memory(const Case& at, std::size_t card) {
    if (at.trace() == nullptr) {
        return {};
    }
    TracedMemory held{.is_complete = at.account.gpus[card].is_traced() && at.trace()->figures.has(TraceKind::memory)};
    for (const TracedProcess& process : at.trace()->processes) {
        if (const auto own = std::ranges::find(process.gpus, at.setting.cards[card].device.uuid, &TracedGpu::uuid);
            own != process.gpus.end()) {
            held.managed += process.figures.of(TraceKind::memory, "managed").totals.amount;
            held.device = std::max(held.device, own->figures.of(TraceKind::memory, "device").totals.amount);
            held.is_complete = held.is_complete && process.figures.sum(TraceKind::memory).basis == Precision::exact;
        }
    }
    return held;
}

void find_memory_unattributed(Case& at) {
    for (const std::size_t card : at.setting.counted()) {
        const Counts& counts = at.polled().counts_of(card);
        if (!counts.widest_gap || counts.unattributed_seconds < threshold::lasting_seconds) {
            continue;
        }
        const MemorySplit& split = *counts.widest_gap;
        const double gap = split.unattributed_bytes.value();
        const auto explains = [&](double bytes) { return bytes > 0 && bytes + evidence::context_bytes >= gap; };
        std::vector<fact::Thread> mappers;
        double mapped = 0;
        bool all_seen = true;
        bool lists_job = false;
        for (const MemorySplit::Holder& holder : split.holders) {
            all_seen = all_seen && holder.managed_mapped_bytes.known();
            lists_job = lists_job || (holder.owner != Owner::stranger && holder.bytes.value_or(0) > 0);
            if (holder.managed_mapped_bytes.value_or(0) >= notable_unattributed_bytes) {
                mappers.push_back({holder.pid, holder.identity});
                mapped += holder.managed_mapped_bytes.value();
            }
        }
        const TracedMemory traced = traced_memory(at, card);
        if (!lists_job && !explains(traced.managed) && explains(traced.device)) {
            continue; // It is the ordinary memory of a process that the driver does not list.
        }
        const bool is_managed = explains(traced.managed) || (!traced.is_complete && explains(mapped));
        const bool is_sure = explains(traced.managed) || traced.is_complete;
        at.raise(is_managed ? "managed"
                 : is_sure  ? "foreign"
                            : "unknown",
                 !is_managed && gap >= evidence::much_memory * split.total_bytes.value_or(0) ? warning : info,
                 is_sure ? confirmed : likely, {card})
            .facts.set("holders", counts.widest_gap)
            .set("mappers", std::move(mappers))
            .flag("may_be_managed", !all_seen && at.setting.cards[card].device.vendor == Vendor::nvidia)
            .number("unattributed_bytes", gap)
            .number("used_bytes", split.used_bytes)
            .number("reserved_bytes", split.reserved_bytes)
            .number("managed_mapped_bytes", all_seen || mapped > 0 ? Reading(mapped) : Reading())
            .number("managed_bytes", is_sure ? Reading(traced.managed) : Reading());
    }
}

const Cause memory_unattributed("memory-unattributed", Cause::any_period, find_memory_unattributed);

} // namespace
} // namespace gpuscope::causes
