#pragma once

#include <string_view>

#include "stacks/python/interpreter.hpp"

namespace gpuscope::stacks::python {

/// The lines and columns of an instruction, from a code object's table in the format of Python 3.`minor`. `index`
/// counts units of two bytes, and is -1 before the first instruction. The line is 0 for an instruction that the table
/// gives none.
Place locate(int minor, std::string_view table, int first_line, std::int64_t index);

} // namespace gpuscope::stacks::python
