#pragma once

#include "compare/comparison.hpp"
#include "present/document/blocks.hpp"

namespace gpuscope {

/// The inputs, as the user named them.
struct ComparedFiles {
    std::string before;
    std::string after;
};

namespace doc {

Document comparison_document(const Comparison& comparison, const ComparedFiles& files);

} // namespace doc
} // namespace gpuscope
