#pragma once

#include <vector>

#include "compare/comparison.hpp"

namespace gpuscope {

/// Why two runs may not be comparable, the most severe reason first.
std::vector<Caveat> find_caveats(const Comparison& comparison);

} // namespace gpuscope
