#pragma once

#include <string>
#include <string_view>

namespace gpuscope {

/// A C++ function's name as its source has it, or unchanged if it cannot be demangled.
std::string demangled(const std::string& name);
/// "void solver::step<float>(int) const" becomes "solver::step".
std::string bare_function_name(std::string_view signature);

} // namespace gpuscope
