#pragma once

#include "diagnosis/setting.hpp"

namespace gpuscope {

/// What limits the job, or without one the GPUs that were in use.
Assessment assess(const evidence::Evidence& evidence, const Setting& setting);
/// What limits one GPU.
Assessment assess(const evidence::Evidence& evidence, const Setting& setting, std::size_t card);

/// One process drives these GPUs, and together they are busy for about one GPU's time.
bool take_turns(const evidence::Evidence& evidence, const Setting& setting, const std::vector<std::size_t>& team);

} // namespace gpuscope
