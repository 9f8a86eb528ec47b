#pragma once

#include <optional>
#include <string>

#include "diagnosis/ledger/ledger.hpp"
#include "model/frame.hpp"

namespace gpuscope {

/// One turn of a job's main loop. diagnosis/iterations/ finds it.
struct Iteration {
    enum class Source : std::uint8_t { marks, kernels, stacks, counter };

    double seconds = 0; ///< the mean, without a warm-up
    double count = 0;
    Basis basis = Basis::sampled;
    Source source = Source::stacks;
    Reading spread_seconds = Reason::not_recorded; ///< the standard deviation
    double margin_seconds = 0;                     ///< The true mean is this close to `seconds`, 19 times in 20.
    std::string name;                              ///< of the marks, with "#" for each number in it
    std::optional<Frame> loop;                     ///< its first line, where the stacks show it
    std::size_t depth = 0;                         ///< how many other loops that one lies in

    [[nodiscard]] bool has_estimated_count() const { return source == Source::stacks || source == Source::counter; }
};

} // namespace gpuscope
