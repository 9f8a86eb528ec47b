#pragma once

// Ways to read a Profile that its views share.

#include "diagnosis/lines/profile.hpp"

namespace gpuscope {

/// One of the kinds of time that a profile shares out among stacks.
struct GpuTime {
    std::string_view id; ///< in JSON
    double StackTime::* seconds;

    [[nodiscard]] constexpr bool is_busy() const { return seconds == &StackTime::busy_seconds; }
};

inline constexpr auto gpu_times = std::to_array<GpuTime>({
    {"idle", &StackTime::idle_seconds},
    {"busy", &StackTime::busy_seconds},
    {"startup", &StackTime::startup_seconds},
});

/// Where a profile has the seconds of a category. The GPU runs no kernel for a copy, so that counts as idle.
constexpr const GpuTime& gpu_time_of(Category category) {
    const Use use = info_of(category).use;
    return gpu_times[use == Use::working || category == Category::collective ? 1 : use >= Use::startup ? 2 : 0];
}

/// The outermost first. A worker's frames follow those that waited for it, with a null between them. A forked
/// worker loses the frames that it has inherited.
std::vector<const Frame*> joined_frames(const StackTable& table, const StackTime& time);

} // namespace gpuscope
