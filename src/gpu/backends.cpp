#include "gpu/amd/backend.hpp"
#include "gpu/backend.hpp"
#include "gpu/intel/backend.hpp"
#include "gpu/nvml/backend.hpp"
#include "gpu/tegra/backend.hpp"

namespace gpuscope::gpu {

std::span<const Backend> backends() {
    static constexpr std::array all{nvml::backend, tegra::backend, amd::backend, intel::backend};
    return all;
}

} // namespace gpuscope::gpu
