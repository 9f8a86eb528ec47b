#include <algorithm>

#include "diagnosis/causes/cause.hpp"
#include "diagnosis/causes/memory_advice.hpp"

namespace gpuscope::causes {
namespace {

/// Times as much as the tensors. Rounding and blocks of odd sizes make a healthy cache up to as large as their peak.
constexpr double far_more = 3;
/// Between two steps of a job the cache is needed again soon.
constexpr double left_seconds = 60;

// A cache harms nobody while its job works, has the card to itself, and has room.
void find_memory_cached(Case& at) {
    for (const std::size_t place : at.setting.counted()) {
        const Card& card = at.setting.cards[place];
        const std::shared_ptr<const MemorySplit>& last = at.polled().counts_of(place).last;
        if (!last) {
            continue;
        }
        const auto cache = [](const MemorySplit::Holder& each) { return each.cache_bytes.value_or(0); };
        const MemorySplit::Holder& holder = *std::ranges::max_element(last->holders, {}, cache);
        const auto stranger = std::ranges::find(last->holders, Owner::stranger, &MemorySplit::Holder::owner);
        const double total = last->total_bytes.value_or(most_bytes);
        const bool is_full = last->free_bytes.value_or(total) < threshold::little_headroom * total;
        const bool is_shared = stranger != last->holders.end();
        // A process that is recorded from inside, or from outside by its PID, goes on after the recording.
        const bool is_left = (at.setting.info.subject == Subject::process ||
                              to_seconds(at.polled().to - std::max(last->time, card.worked_at)) >= left_seconds) &&
                             cache(holder) >= far_more * holder.tensor_bytes.value_or(0);
        const bool is_unneeded =
            (is_shared || is_full) && cache(holder) >= far_more * holder.peak_tensor_bytes.value_or(most_bytes);
        // JAX never gives memory back, so only a pool that it did not need can be avoided.
        const bool has_fix = !card.frameworks.has(Framework::jax) ||
                             (card.pool_bytes() > 0 && cache(holder) >= holder.peak_tensor_bytes.value_or(0));
        if (cache(holder) < evidence::much_memory * total || !(is_left || is_unneeded) || !has_fix) {
            continue;
        }
        Finding& finding =
            at.raise(is_left ? "left" : "unneeded", is_shared || is_full ? warning : info, confirmed, {place});
        name_framework(finding);
        finding.facts.set("holder", std::vector<fact::Thread>{{holder.pid, holder.identity}})
            .number("held_bytes", holder.bytes)
            .number("tensor_bytes", holder.tensor_bytes)
            .number("cache_bytes", holder.cache_bytes)
            .number("peak_tensor_bytes", holder.peak_tensor_bytes)
            .number("headroom_bytes", is_full ? last->free_bytes : Reading());
        if (is_shared) {
            finding.facts.set("stranger", std::vector<fact::Thread>{{stranger->pid, stranger->identity}});
        }
    }
}

const Cause memory_cached("memory-cached", Cause::whole_run, find_memory_cached);

} // namespace
} // namespace gpuscope::causes
