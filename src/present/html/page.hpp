#pragma once

// The page that web/ builds, which is part of the executable.

#include <string>
#include <string_view>

namespace gpuscope {

/// `data` is JSON without a '<', as all of ours is.
std::string page_html(std::string_view data);
/// Its content security policy.
std::string_view page_policy();
/// Whether the text is such a page, of any version.
bool is_page(std::string_view text);

} // namespace gpuscope
