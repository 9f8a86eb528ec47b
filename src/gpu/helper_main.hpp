#pragma once

#include "gpu/backend.hpp"

namespace gpuscope::gpu {

/// The main function of the helper process, which is the only one that loads the back end's driver. See protocol.hpp.
[[noreturn]] void helper_main(const Backend& backend);

} // namespace gpuscope::gpu
