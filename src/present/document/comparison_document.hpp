#pragma once

#include "compare/comparison.hpp"
#include "present/document/blocks.hpp"

namespace gpuscope {

/// The inputs, as the user named them.
struct ComparedFiles {
    std::string before;
    std::string after;
    std::vector<std::string> all; ///< where a side has several runs: BEFORE's and then AFTER's. Those above are shown.

    /// Of a run of a side.
    [[nodiscard]] const std::string& of(const Comparison& comparison, Side side, std::size_t run) const {
        if (all.empty()) {
            return side == Side::before ? before : after;
        }
        return all.at(run + (side == Side::before ? 0 : comparison.before.timings.size()));
    }
};

namespace doc {

Document comparison_document(const Comparison& comparison, const ComparedFiles& files);

} // namespace doc
} // namespace gpuscope
