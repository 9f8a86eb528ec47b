#pragma once

#include <memory>
#include <string>

#include "model/recording.hpp"
#include "store/open.hpp"

namespace gpuscope::store {

/// It may still be growing, or have been cut off.
Result<std::unique_ptr<Recording>> open_recording(const std::string& path, Damage damage = Damage::refuse);

} // namespace gpuscope::store
