#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace gpuscope {

/// One line of `record --control`: a JSON object, all ASCII, with its line break.
std::string control_line(std::string_view event, std::initializer_list<std::pair<const char*, std::string_view>> texts);

} // namespace gpuscope
