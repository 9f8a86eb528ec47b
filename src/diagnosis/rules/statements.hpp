#pragma once

// What a few lines of the user's code do with their variables. It reads words, and parses nothing.

#include <string>

#include "knowledge/rule.hpp"
#include "model/frame.hpp"

namespace gpuscope::rules {

std::string without_spaces(std::string_view code);

/// It is `any` for a loop over a job's batches or epochs.
knowledge::Loop kind_of_loop(std::string_view header, const std::vector<std::string_view>& body);
/// Whether the call that is running takes arrays that nothing else nearby mentions, as in `mask.to(device)`, besides
/// any that its own line assigns, as in `state = step(state, data)`.
bool takes_same_array(const Frame& frame, std::string_view nearby);
/// Whether the line is like `all = torch.cat([all, new])`.
bool grows_array(std::string_view line);
/// Whether the array that the line downloads is one that another line of `nearby` uploads.
bool is_uploaded_again(std::string_view line, std::string_view nearby);

} // namespace gpuscope::rules
