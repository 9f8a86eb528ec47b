#include "health/xid.hpp"

#include <algorithm>
#include <array>

#include "health/faults.hpp"

namespace gpuscope::health {
namespace {

// deploy/alerts.yml has the same lists, and a test compares them.

/// 45 is logged whenever the driver cleans up after a killed program. 162 to 165 are news of power smoothing.
constexpr auto harmless_xids = std::to_array<std::uint64_t>(
    {37, 38, 44, 45, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 153, 157, 160, 161, 162, 163, 164, 165});
constexpr auto program_xids = std::to_array<std::uint64_t>({11, 13, 25, 31, 32, 43, 69, 80});
/// Mostly errors of the copy and video engines. 144 to 150 are NVLink's: where one is fatal, the driver also asks for
/// a recovery action.
constexpr auto restart_xids =
    std::to_array<std::uint64_t>({8,   39,  40,  41,  60,  68,  70,  71,  72,  75,  76,  77,  82,  83,  84,  85,
                                  86,  88,  89,  94,  96,  97,  98,  99,  100, 101, 102, 103, 104, 105, 126, 127,
                                  128, 129, 130, 131, 132, 133, 134, 135, 139, 144, 145, 146, 147, 148, 149, 150});

} // namespace

XidKind xid_kind(std::uint64_t code) {
    if (std::ranges::binary_search(harmless_xids, code)) {
        return XidKind::harmless;
    }
    if (std::ranges::binary_search(program_xids, code)) {
        return XidKind::program;
    }
    return std::ranges::binary_search(restart_xids, code) ? XidKind::restart : XidKind::hardware;
}

std::string xid_remedy(XidKind kind) {
    switch (kind) {
    case XidKind::program:
        return "Run the program under `compute-sanitizer`, or with CUDA_LAUNCH_BLOCKING=1, to find the kernel.";
    case XidKind::restart:
        return "Start the program again. If the error comes back, give the admins the output of "
               "`nvidia-bug-report.sh`.";
    case XidKind::hardware:
        return std::string("Give the admins the output of `nvidia-bug-report.sh`. ").append(reset_remedy);
    case XidKind::harmless:
        break;
    }
    return "";
}

} // namespace gpuscope::health
