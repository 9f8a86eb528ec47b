#include <algorithm>

#include "diagnosis/causes/cause.hpp"
#include "diagnosis/polling/estimator.hpp"

namespace gpuscope::causes {
namespace {

void find_slow_fp64(Case& at) {
    // Single to double precision. Cards that are built for FP64 have 2, and the others 32 or 64.
    constexpr double slow_ratio = 8;
    for (const std::size_t card : at.setting.counted()) {
        const Load& load = at.polled().gpu(card);
        const double ratio = at.setting.cards[card].single_to_double_ratio.value_or(0);
        if (ratio < slow_ratio ||
            at.ledger(card)[Use::working] < std::max(at.ledger(card).judged() / 2, threshold::lasting_seconds)) {
            continue;
        }
        // Without counters: a language whose numbers are doubles, in kernels that hardly touch memory.
        const Frameworks loaded = at.setting.frameworks_on({card});
        const bool is_suspect =
            (loaded.has(Framework::matlab) || loaded.has(Framework::r) || loaded.has(Framework::cupy)) &&
            load[Signal::memory_busy].value_or(1) < evidence::quiet_memory_busy;
        const Reading fp64 = load.while_busy(Signal::fp64);
        if (fp64.known() ? 2 * fp64.value() >= 1 : is_suspect) {
            at.raise("", info, fp64.known() ? likely : possible, {card}, Remedy::single_precision)
                .facts.number("fp64_active_percent", fp64.scaled(100))
                .number("single_to_double_ratio", ratio);
        }
    }
}

const Cause slow_fp64("slow-fp64", Cause::any_period, find_slow_fp64);

} // namespace
} // namespace gpuscope::causes
