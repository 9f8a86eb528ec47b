#pragma once

#include <unordered_map>

#include "stacks/python/frames.hpp"

namespace gpuscope::stacks::python {

/// Finds where a stack was torn: where a frame and its caller were read at moments between which the caller moved on.
///
/// Reading a stack twice and comparing would not do. In a tight loop two reads are often torn alike, and hardly ever
/// whole and equal. So each call is judged by itself, and calls that proved real are trusted for a while.
class TearCheck {
public:
    /// Walks the thread's frames again, up to the frame at an address.
    using Walk = std::function<std::optional<std::vector<RawFrame>>(Address outermost)>;

    /// How many of the outermost frames are a stack that the thread really had. Cutting the rest off leaves its time
    /// with the line that called it, whereas dropping the sample would move that time to code that makes fewer calls.
    std::size_t sound_frames(std::span<const RawFrame> frames, const Walk& walk_again);

private:
    /// Of the calls from one instruction to one code object.
    struct Trust {
        std::uint32_t last_look = 0; ///< in which it was trusted
        std::uint16_t looks_left = 0;
        std::uint8_t level = 0; ///< rises when a call is confirmed, and falls when it is not
    };

    bool is_trusted(std::span<const RawFrame> frames, std::size_t index);
    void note(std::span<const RawFrame> frames, std::size_t index, bool confirmed);

    std::unordered_map<std::uint64_t, Trust> calls_;
    std::unordered_map<std::uint64_t, Address> last_held_; ///< the code that each instruction last called
    std::uint32_t look_ = 0;
};

} // namespace gpuscope::stacks::python
