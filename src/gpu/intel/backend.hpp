#pragma once

#include "gpu/backend.hpp"

namespace gpuscope::intel {

bool is_present(const HostRoot& root);
gpu::Driver load_driver();

inline constexpr gpu::Backend backend{.helper_role = "gpuscope-intel",
                                      .vendor = Vendor::intel,
                                      .hang_remedy =
                                          "Look for i915 or xe lines in `dmesg`: the machine may need a reboot.",
                                      .crash_remedy = "If that happens again, look for i915 or xe lines in `dmesg`.",
                                      .is_present = is_present,
                                      .load = load_driver};

} // namespace gpuscope::intel
