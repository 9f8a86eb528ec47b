#pragma once

#include <span>

#include "diagnosis/diagnosis.hpp"
#include "present/document/document.hpp"

namespace gpuscope {

Tone severity_tone(Severity severity);
/// Its id, with a question mark if it is only possible.
Span verdict_span(const Assessment& assessment);
/// "Removing the wait for the CPU could save …". Empty if no wait is worth removing.
std::string gain_text(const Assessment& assessment);

/// A label in the margin, and a paragraph beside it.
void write_labelled(Document& document, std::string_view label, const Span& text);
/// The verdict, its evidence, the time budget and the advice. `beside` is said with the budget.
void write_assessment(Document& document, const Assessment& assessment, const std::string& beside = "");
/// Each after a blank line, unless it comes first.
void write_findings(Document& document, std::span<const Finding> findings);

} // namespace gpuscope
