#pragma once

// Commands and step names are masked where they enter the model: when they are read from /proc, from a mark, from a log
// or from a recording. Nothing after that sees the original. docs/reference/privacy.md lists what is recognised.

#include <string>
#include <string_view>
#include <vector>

namespace gpuscope {

/// `text` with *** in the place of each password, token or key. It may be a script, a URL, JSON, or a program's
/// arguments with a NUL after each. Text that was masked before may be given again.
std::string masked(std::string_view text);
/// For text that may have been cut at `limit` bytes, before it is masked. A URL that is cut before its @ would not show
/// that it has a password, so it is left out.
std::string_view without_cut_url(std::string_view text, std::size_t limit);
/// As `masked`, for a step's name. Steps that differ only in a masked part become one, so "low_pass=40" stays.
std::string masked_step(std::string_view name);
/// For each character of `text`, whether `masked_step` hides it.
std::vector<bool> secret_characters(std::string_view text);

} // namespace gpuscope
