#pragma once

#include <string>

namespace gpuscope {

/// The metric tables as Markdown. This is the text of docs/reference/metrics.md.
std::string metrics_markdown();

} // namespace gpuscope
