#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/failure.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope::cli {

/// No lines yet, and as wide as standard output.
TextLines output_lines();

/// Both write to standard output, and give `exit_ok`.
Result<int> print(std::string_view text);
Result<int> print(const TextLines& out);

/// One line on standard error.
void complain(std::string_view message);

/// The exit status for a --fail-* option. If there is a reason to fail, it is said.
int gate_status(std::string_view option, const std::optional<std::string>& reason);

} // namespace gpuscope::cli
