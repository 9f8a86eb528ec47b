#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/failure.hpp"

namespace gpuscope::remote {

inline constexpr std::size_t most_hosts = 256;

/// Adds the hosts of a list such as "a,b,node[01-16]", or of the file that "@hosts.txt" names. Each is added once. No
/// name that it gives can be taken for an option, or means anything to a shell.
Result<void> add_hosts(std::string_view list, std::vector<std::string>& hosts);

} // namespace gpuscope::remote
