#pragma once

// Sentences and rules are written once, for NVIDIA. The table in vendor_terms.cpp has the other vendors' words.

#include <string>
#include <string_view>

#include "model/vendor.hpp"

namespace gpuscope {

/// `text` must be gpuscope's own. A user's code, names and messages are never rewritten.
std::string in_terms_of(Vendor vendor, std::string_view text);

} // namespace gpuscope
