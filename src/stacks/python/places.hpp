#pragma once

#include <unordered_map>

#include "stacks/python/frames.hpp"

namespace gpuscope::stacks::python {

/// Names frames by their code objects, and remembers a bounded number of them.
class Places {
public:
    Places(const ReadMemory& read, const Layout& layout, Address code_type)
        : read_(read), layout_(layout), code_type_(code_type) {}

    /// The places of the outermost frames, up to the first whose code makes no sense or is new to us. New code is
    /// remembered for the next call: it may have been freed while it was read. A frame that has not started has null.
    std::vector<std::shared_ptr<const Place>> of(std::span<const RawFrame> frames);

private:
    /// How likely a code object is to be freed.
    enum class Life : std::uint8_t { short_lived, program, library };

    struct Code {
        std::size_t struct_hash = 0;
        std::size_t text_hash = 0;
        // The looks that first saw it, and that last compared its struct and its texts with the memory.
        std::uint64_t first_look = 0, struct_look = 0, text_look = 0;
        Life life = Life::short_lived;
        /// By RawFrame::instruction. Null for those that run before the function has started.
        std::unordered_map<std::uint64_t, std::shared_ptr<const Place>> places;
    };

    /// Whether a check that was last made in some look may be left out of this one.
    [[nodiscard]] bool may_skip(const Code& code, std::uint64_t last_look, std::uint64_t most_looks) const;
    /// Reads a frame's code object, and remembers its place. Null if it makes no sense.
    const Code* read_code(const RawFrame& frame);

    const ReadMemory& read_;
    const Layout& layout_;
    Address code_type_;
    std::unordered_map<Address, Code> codes_;
    std::size_t bytes_ = 0;
    std::uint64_t look_ = 0;
};

} // namespace gpuscope::stacks::python
