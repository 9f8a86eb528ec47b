#pragma once

// The kernel's small files under /sys.

#include <string>
#include <string_view>
#include <vector>

#include "model/reading.hpp"

namespace gpuscope::sysfs {

/// The file's text without surrounding white space; empty if it cannot be read.
std::string text(const std::string& path);
/// The number that the file begins with, or why there is none.
Reading number(const std::string& path);
/// The paths of a folder's entries whose names begin with `prefix`, with "card2" before "card10".
std::vector<std::string> entries(const std::string& folder, std::string_view prefix = "");
/// `first` if it is known or has failed, and `second` if the driver does not have it.
inline Reading either(Reading first, Reading second) {
    return first.reason() == Reason::unsupported ? second : first;
}

} // namespace gpuscope::sysfs
