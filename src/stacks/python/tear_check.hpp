#pragma once

#include <unordered_map>

#include "stacks/python/frames.hpp"

namespace gpuscope::stacks::python {

/// Finds where a stack was torn: where a frame and its caller were read at moments between which the caller moved on.
///
/// Reading a stack twice and comparing would not do. In a tight loop two reads are often torn alike, and hardly ever
/// whole and equal. So the calls are judged one by one from the outside in, and those that proved real are trusted for
/// a while.
class TearCheck {
public:
    /// Walks the thread's frames again, up to the frame at an address.
    using Walk = std::function<std::optional<std::vector<RawFrame>>(Address outermost)>;

    /// How many of the outermost frames are a stack that the thread really had. Cutting the rest off leaves its time
    /// with the line that called it, whereas dropping the sample would move that time to code that makes fewer calls.
    std::size_t sound_frames(std::span<const RawFrame> frames, const Walk& walk_again);

private:
    /// Of a call, by the whole stack that leads to it.
    struct Trust {
        std::uint16_t looks_left = 0;
        std::uint8_t level = 0; ///< rises when a call is confirmed, and falls when it is not

        /// Returns whether it is still trusted.
        bool note(bool confirmed);
    };

    struct Doubt {
        std::size_t index = 0; ///< of the frame that was called
        Trust* trust = nullptr;
    };

    std::vector<Doubt> doubts_about(std::span<const RawFrame> frames);

    std::unordered_map<std::uint64_t, Trust> calls_;
    std::unordered_map<std::uint64_t, Address> last_callees_; ///< the code that each instruction last called
};

} // namespace gpuscope::stacks::python
