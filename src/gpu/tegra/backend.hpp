#pragma once

#include "gpu/backend.hpp"

namespace gpuscope::tegra {

bool is_present(const HostRoot& root);
gpu::Driver load_driver();

inline constexpr gpu::Backend backend{.helper_role = "gpuscope-tegra",
                                      .vendor = Vendor::nvidia,
                                      .hang_remedy = "Look for nvgpu lines in `dmesg`: the machine may need a reboot.",
                                      .crash_remedy = "If that happens again, look for nvgpu lines in `dmesg`.",
                                      .is_present = is_present,
                                      .load = load_driver};

} // namespace gpuscope::tegra
