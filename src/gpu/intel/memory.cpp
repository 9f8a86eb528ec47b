// The calls are those of the kernel's i915_drm.h and xe_drm.h, which are newer than the headers that we build with.

#include "gpu/intel/memory.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <vector>

#include <fcntl.h>
#include <sys/ioctl.h>

#include "platform/file.hpp"

namespace gpuscope::intel {
namespace {

struct XeQuery {
    std::uint64_t extensions = 0;
    std::uint32_t query = 1; // the regions of memory
    std::uint32_t size = 0;
    std::uint64_t data = 0;
    std::array<std::uint64_t, 2> reserved{};
};

struct I915Item {
    std::uint64_t query = 4; // the regions of memory
    std::int32_t size = 0;
    std::uint32_t flags = 0;
    std::uint64_t data = 0;
};

struct I915Query {
    std::uint32_t item_count = 1;
    std::uint32_t flags = 0;
    std::uint64_t items = 0;
};

/// Both drivers answer with a header and then a list of these.
struct Region {
    std::uint16_t memory_class = 0; ///< 1 is the card's own
    std::uint16_t instance = 0;
    std::uint32_t page_size = 0;
    std::uint64_t total_bytes = 0;
    std::uint64_t part_bytes = 0; ///< xe gives the used part, and i915 the free one
    std::array<std::uint64_t, 8> rest{};
};

/// Each driver is asked twice: for the size of its answer, and then for the answer.
std::vector<char> ask_for_regions(int node, bool is_xe) {
    XeQuery xe;
    I915Item item;
    I915Query i915{.items = std::bit_cast<std::uint64_t>(&item)};
    const auto ask = [&] {
        return (is_xe ? ioctl(node, _IOWR('d', 0x40, XeQuery), &xe)
                      : ioctl(node, _IOWR('d', 0x79, I915Query), &i915)) == 0 &&
               item.size >= 0;
    };
    if (!ask()) {
        return {};
    }
    std::vector<char> answer(is_xe ? xe.size : static_cast<std::size_t>(item.size));
    xe.data = item.data = std::bit_cast<std::uint64_t>(answer.data());
    return ask() ? answer : std::vector<char>();
}

} // namespace

CardMemory query_memory(const std::string& render_node, bool is_xe) {
    const Descriptor node(open(render_node.c_str(), O_RDONLY | O_CLOEXEC));
    const std::vector<char> answer = node.valid() ? ask_for_regions(node.get(), is_xe) : std::vector<char>();
    std::uint64_t total = 0;
    std::uint64_t used = 0;
    for (std::size_t at = is_xe ? 8 : 16; at + sizeof(Region) <= answer.size(); at += sizeof(Region)) {
        Region region;
        std::memcpy(&region, &answer[at], sizeof region);
        if (region.memory_class == 1) {
            total += region.total_bytes;
            used += is_xe ? region.part_bytes : region.total_bytes - region.part_bytes;
        }
    }
    // Without CAP_PERFMON, i915 and early versions of xe say that nothing is used. The driver always uses some.
    const auto known = [](std::uint64_t bytes) {
        return bytes > 0 ? Reading(static_cast<double>(bytes)) : Reason::no_permission;
    };
    return {known(used), known(total)};
}

} // namespace gpuscope::intel
