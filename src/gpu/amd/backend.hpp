#pragma once

#include "gpu/backend.hpp"

namespace gpuscope::amd {

bool is_present(const HostRoot& root);
gpu::Driver load_driver();

inline constexpr gpu::Backend backend{.helper_role = "gpuscope-amd",
                                      .vendor = Vendor::amd,
                                      .hang_remedy = "Look for amdgpu lines in `dmesg`: the machine may need a reboot.",
                                      .crash_remedy = "If that happens again, look for amdgpu lines in `dmesg`.",
                                      .is_present = is_present,
                                      .load = load_driver};

} // namespace gpuscope::amd
