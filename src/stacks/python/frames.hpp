#pragma once

#include "stacks/python/layout.hpp"

namespace gpuscope::stacks::python {

/// One frame, as it was when it was read. The thread runs on, so its caller may have been read at another moment.
struct RawFrame {
    Address address = 0;
    Address code = 0;
    std::uint64_t instruction = 0; ///< an offset before Python 3.11, and then an address

    /// What the copy says about whether the frame before this one really called it. The best comes last.
    enum class Evidence : std::uint8_t {
        none,    ///< It may have returned: a frame stays in memory after that.
        alive,   ///< It had not returned.
        beside,  ///< Besides, its caller came with the same copy of a page.
        certain, ///< It is known to have no caller.
    } evidence = Evidence::none;
};

/// The frames of a thread state, the outermost first. It goes no further out than the frame at `outermost`, if it meets
/// that. None if the pointers led astray.
std::optional<std::vector<RawFrame>> walk_frames(const ReadMemory& read, const Layout& layout, Address thread_state,
                                                 Address outermost = 0);

/// How many frames two stacks begin with that were called alike.
std::size_t frames_in_common(std::span<const RawFrame> one, std::span<const RawFrame> other);

} // namespace gpuscope::stacks::python
