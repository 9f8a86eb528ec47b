#pragma once

#include <span>

#include "model/thread_use.hpp"

namespace gpuscope {

/// A report's document, with these as its key `threads`.
std::string with_threads(std::string_view report_document, std::span<const ThreadUse> threads);

} // namespace gpuscope
