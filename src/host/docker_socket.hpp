#pragma once

#include <string>
#include <string_view>

#include "base/time.hpp"

namespace gpuscope {

/// Asks the Docker daemon at the socket `path` for the name of the container with this whole id. Empty if we may not
/// ask, or if no name comes within `timeout`.
std::string ask_docker_for_name(const std::string& path, std::string_view id, Duration timeout);

} // namespace gpuscope
