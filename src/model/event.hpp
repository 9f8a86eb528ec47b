#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace gpuscope {

enum class EventKind : std::uint8_t { xid, lost, stale, recovered };

/// Something that happened to a GPU at one moment.
struct Event {
    Instant time;
    int gpu_index = 0;
    EventKind kind = EventKind::xid;
    std::uint64_t xid = 0;
    std::optional<int> gpu_instance; ///< under MIG, the one that an Xid came from, if the driver knows

    bool operator==(const Event&) const = default;
};

/// The kind's name in JSON and in recordings.
std::string_view event_id(EventKind kind);

/// What happened, and for an Xid what it means.
std::string event_text(const Event& event);

} // namespace gpuscope
