#pragma once

#include "diagnosis/rules/rule_facts.hpp"

namespace gpuscope::causes {

/// Sets the one fact that chooses a memory finding's fix.
inline void name_framework(Finding& finding) {
    finding.facts.flag(rules::main_framework(finding.frameworks).value_or("cuda"));
}

} // namespace gpuscope::causes
