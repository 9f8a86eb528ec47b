#pragma once

// The seconds of a ledger, shared out among stacks. Hotspots and the tables of causes both begin with these.

#include "diagnosis/lines/blame.hpp"
#include "diagnosis/lines/naming.hpp"

namespace gpuscope::lines {

/// Seconds of the GPU that fall on one stack.
struct Cost {
    Site site;
    std::uint32_t thread = 0;
    std::size_t lane = 0;
    Category category = Category::host_code;
    Basis basis = Basis::sampled;
    ThreadState state = ThreadState::unknown;
    double seconds = 0;
    const Charge* charge = nullptr; ///< if it was sampled
    const CallSum* calls = nullptr; ///< if it was traced

    /// A job waits for its slowest rank, and a trace and samples see the same time. So only costs of one source add up.
    [[nodiscard]] std::pair<std::size_t, bool> source() const { return {lane, calls != nullptr}; }
};

/// The time in which the GPU did not work. A stack that is not to blame has no seconds. The result points into `blame`.
std::vector<Cost> sampled_costs(const Blame& blame, const Ledger& ledger, Verdict verdict);
/// The time of copies, set-up and collectives, and without samples that of launches too.
std::vector<Cost> traced_costs(const Blame& blame, const Ledger& ledger);
/// Shares out `seconds` among the calls that launched kernels.
std::vector<Cost> kernel_costs(const Blame& blame, const Ledger& ledger, Category category, double seconds);

using LineKey = std::tuple<std::string_view, int, std::string_view>;

/// A comprehension or a lambda is a function of its own, on the same line.
inline LineKey line_key(const Frame& frame) {
    return {frame.file, frame.line, frame.line > 0 ? std::string_view() : frame.function};
}

/// The key that has the greatest sum of seconds, and that sum. There must be an item.
template <class Items, class KeyOf> auto heaviest(const Items& items, KeyOf key_of) {
    std::map<std::decay_t<std::invoke_result_t<KeyOf&, typename Items::const_reference>>, double> sums;
    for (const auto& item : items) {
        sums[std::invoke(key_of, item)] += item.seconds;
    }
    return *std::ranges::max_element(sums, {}, [](const auto& each) { return each.second; });
}

} // namespace gpuscope::lines
