#pragma once

// Secrets in source code. The rules for command lines would hide most of `tokens = tokenizer(text)`, so these look only
// at string literals and comments.

#include <string>
#include <string_view>

#include "model/frame.hpp"

namespace gpuscope {

/// Writes a NUL over each byte of a secret, so that all lines and columns stay where they are.
void blank_secrets(std::string& source, Language language);
/// With *** for each run of NULs.
std::string with_blanks_masked(std::string_view source);
/// Both of these.
std::string masked_source(std::string source, Language language);

} // namespace gpuscope
