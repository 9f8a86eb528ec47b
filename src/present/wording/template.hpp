#pragma once

// Fills a sentence's template with facts.
//
//   {name}          the fact, written as its type and the end of its name ask: _seconds, _bytes, _percent and so on
//   {name:remedy}   of a list of faults, the first one's remedy
//   {?name}         nothing, but the fact must be there
//   {!name}         nothing, but the fact must be absent
//   [...]           a part that is left out unless all that it asks for holds. Parts may lie within each other.
//
// A template is written for NVIDIA, and model/vendor_terms.cpp puts it into another vendor's words. Where that is not
// enough, a part can ask for a vendor as for a fact: {?amd}, {!nvidia}.
//
// A fact's text is never read as a template, and is never rewritten.

#include "diagnosis/facts.hpp"

namespace gpuscope::wording {

/// A fact that is missing outside any part is written as "unknown".
std::string fill(std::string_view pattern, const Facts& facts, Vendor vendor = Vendor::nvidia);

} // namespace gpuscope::wording
