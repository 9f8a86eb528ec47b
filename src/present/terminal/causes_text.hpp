#pragma once

#include <string>

namespace gpuscope {

/// The tables of causes as Markdown. This is the text of docs/reference/causes.md.
std::string causes_markdown();

} // namespace gpuscope
