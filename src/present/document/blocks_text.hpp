#pragma once

// Lays a document out for a terminal.

#include <span>

#include "present/document/blocks.hpp"

namespace gpuscope {

struct TextOptions {
    bool all = false;                                       ///< with the extra rows, and the parts of each section
    std::string_view lists_all = "`gpuscope report --all`"; ///< named under a table that has more rows; empty for none
};

void write_blocks(TextLines& out, std::span<const doc::Block> blocks, TextOptions options = {});
void write_document(TextLines& out, const doc::Document& document, TextOptions options = {});

/// "train.py:27  loss = step(batch)" after `lead`, cut to one line. Nothing if it has no place.
void write_quote(TextLines& out, const doc::Quote& quote, Line lead);

/// "The GPU waits for CPU work (host-cpu, likely). Each iteration took 26.7 ms."
Span headline_span(const doc::Answer& answer);

} // namespace gpuscope
