#pragma once

namespace gpuscope {

/// Such as 0.1.0.
const char* version();

} // namespace gpuscope
