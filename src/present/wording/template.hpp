#pragma once

// Fills a sentence's template with facts.
//
//   {name}          the fact, written as its type and the end of its name ask: _seconds, _bytes, _percent and so on
//   {name:remedy}   of a list of faults, the first one's remedy
//   {?name}         nothing, but the fact must be there
//   {!name}         nothing, but the fact must be absent
//   [...]           a part that is left out unless all that it asks for holds. Parts may lie within each other.
//
// A fact's text is never read as a template.

#include "diagnosis/facts.hpp"

namespace gpuscope::wording {

/// A fact that is missing outside any part is written as "unknown".
std::string fill(std::string_view pattern, const Facts& facts);

} // namespace gpuscope::wording
