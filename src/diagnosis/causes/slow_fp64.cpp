#include "diagnosis/causes/rule.hpp"

namespace gpuscope::findings {

void slow_fp64(const Case& at, Findings& found) {
    for (const std::size_t card : at.setting.counted()) {
        const Load& load = at.evidence.gpu(card);
        const double ratio = at.setting.cards[card].single_to_double_ratio.value_or(0);
        const Frameworks loaded = at.setting.frameworks_on({card});
        const Reading fp64 = load.while_busy(Signal::fp64);
        if (ratio < threshold::slow_fp64_ratio || load.budget.share(Use::working) < threshold::loaded ||
            load.budget[Use::working] < threshold::lasting_seconds) {
            continue;
        }
        // Without counters: a language whose numbers are doubles, in kernels that hardly touch memory.
        const bool suspect =
            (loaded.has(Framework::matlab) || loaded.has(Framework::r) || loaded.has(Framework::cupy)) &&
            load[Signal::memory_busy].value_or(1) < threshold::small_unit;
        if (fp64.known() ? fp64.value() < threshold::loaded : !suspect) {
            continue;
        }
        found.push_back(at.complete(
            {.id = "slow-fp64",
             .confidence = fp64.known() ? Confidence::likely : Confidence::possible,
             .title = "This card is slow at double precision",
             .evidence = formatted(
                 "{} is at least {} times slower in double precision than in single. {}", at.name(card), ratio,
                 fp64.known()
                     ? formatted("Its FP64 units ran at {} of their peak.", phrase::percent(fp64.value()))
                     : formatted("It has no counters to show which is used, but {} uses doubles unless told otherwise.",
                                 framework_name(loaded))),
             .figures = {{"fp64_active_percent", fp64.scaled(100)}, {"single_to_double_ratio", ratio}}},
            {card}, Topic::single_precision));
    }
}

} // namespace gpuscope::findings
