#pragma once

namespace gpuscope::nvml {

/// The whole life of the helper process, the only one that loads NVML. See protocol.hpp.
[[noreturn]] void helper_main();

} // namespace gpuscope::nvml
