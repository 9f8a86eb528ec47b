#pragma once

#include <string>

#include "compare/comparison.hpp"
#include "present/document/document.hpp"

namespace gpuscope {

/// The inputs, as the user named them.
struct ComparedFiles {
    std::string before;
    std::string after;
};

/// Whether AFTER is faster and cheaper, and by how much.
std::string comparison_summary(const Comparison& comparison);

void write_comparison(Document& document, const Comparison& comparison, const ComparedFiles& files);

} // namespace gpuscope
