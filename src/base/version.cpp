#include "base/version.hpp"

namespace gpuscope {

const char* version() {
    return GPUSCOPE_VERSION;
}

} // namespace gpuscope
