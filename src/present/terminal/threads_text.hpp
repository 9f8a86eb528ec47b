#pragma once

#include <span>

#include "model/thread_use.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// A table of the first few, under a heading. Nothing if there are none.
void write_thread_uses(TextLines& out, std::span<const ThreadUse> threads);

} // namespace gpuscope
