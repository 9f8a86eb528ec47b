#include "gpu/backend.hpp"
#include "gpu/nvml/backend.hpp"

namespace gpuscope::gpu {

std::span<const Backend> backends() {
    static constexpr std::array all{nvml::backend};
    return all;
}

} // namespace gpuscope::gpu
