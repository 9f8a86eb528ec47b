#include "stacks/python/frames.hpp"

#include <algorithm>
#include <bit>

namespace gpuscope::stacks::python {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t deepest_walk = 100'000;
constexpr Address reference_tags = 3; ///< From Python 3.14, the low bits of a reference are flags.

/// Copies whole pages, and keeps the last few. From Python 3.11 a thread's frames lie side by side, so one read gets
/// dozens of them, as they were at nearly one moment.
class PageCopies {
public:
    explicit PageCopies(const ReadMemory& read) : read_(read) {}

    /// From an address to the end of its page. Empty if that cannot be read.
    std::span<const std::byte> from(Address address) {
        const Address start = address - address % page_bytes;
        auto slot = static_cast<std::size_t>(std::ranges::find(starts_, start) - starts_.begin());
        if (slot == kept) {
            slot = reads_++ % kept;
            starts_[slot] = read_(start, (*pages_)[slot]) == page_bytes ? start : 0;
        }
        return starts_[slot] == 0 ? std::span<const std::byte>() : std::span((*pages_)[slot]).subspan(address - start);
    }

private:
    static constexpr std::size_t kept = 8;
    using Pages = std::array<std::array<std::byte, page_bytes>, kept>;

    const ReadMemory& read_;
    std::unique_ptr<Pages> pages_ = std::make_unique_for_overwrite<Pages>();
    std::array<Address, kept> starts_{};
    std::size_t reads_ = 0;
};

struct WalkedFrame : RawFrame {
    Address caller = 0;
    Address function = 0;
    Address stack_top = 0; ///< while it is in a call to Python code: where on its value stack the callable was
    bool is_shim = false;  ///< It stands for a call from C, and has no code of the program.
};

class FrameWalker {
public:
    using enum RawFrame::Evidence;

    FrameWalker(const ReadMemory& read, const Layout& layout) : layout_(layout), pages_(read) {}

    std::optional<std::vector<RawFrame>> walk(Address address, Address outermost) {
        std::vector<WalkedFrame> frames; // the innermost first
        frames.reserve(64);
        bool ends_in_shim = false;
        Address milestone = 0; // A circle comes back to it.
        for (std::size_t steps = 1; address != 0; ++steps) {
            auto frame = frame_at(address);
            if (!frame || address == milestone || steps > deepest_walk) {
                return std::nullopt;
            }
            milestone = std::has_single_bit(steps) ? address : milestone;
            ends_in_shim = frame->is_shim;
            if (!frame->is_shim && frame->code == 0) { // It has returned, and so has all that it called.
                frames.clear();
            } else if (!frame->is_shim) {
                add_caller(frames, *frame);
                if (address == outermost) {
                    return std::vector<RawFrame>(frames.rbegin(), frames.rend());
                }
            }
            address = frame->caller;
        }
        // A generator that has yielded has no caller either. From 3.12, every whole stack ends in a shim.
        if (!frames.empty() && layout_.minor != 11) {
            if (layout_.minor < 11 ? frames.back().evidence == none : !ends_in_shim) {
                return std::nullopt;
            }
            frames.back().evidence = certain;
        }
        return std::vector<RawFrame>(frames.rbegin(), frames.rend());
    }

private:
    std::optional<WalkedFrame> frame_at(Address address) {
        std::array<std::byte, 256> joined; // for a frame that lies on two pages
        std::span<const std::byte> bytes = pages_.from(address);
        if (!bytes.empty() && bytes.size() < layout_.frame_end && layout_.frame_end <= joined.size()) {
            const std::size_t size = bytes.size();
            std::ranges::copy(bytes, joined.begin());
            auto rest = pages_.from(address + size);
            rest = rest.first(std::min(rest.size(), layout_.frame_end - size));
            std::ranges::copy(rest, joined.begin() + static_cast<std::ptrdiff_t>(size));
            bytes = std::span(joined).first(size + rest.size());
        }
        if (bytes.size() < layout_.frame_end || address % sizeof(Address) != 0) {
            return std::nullopt;
        }
        WalkedFrame frame;
        frame.address = address;
        frame.code = field(bytes, layout_.frame_code) & ~reference_tags;
        frame.caller = field(bytes, layout_.frame_caller);
        if (layout_.minor < 11) {
            frame.instruction = field<std::uint32_t>(bytes, layout_.frame_instruction);
            const std::uint8_t executing = layout_.minor == 9 ? 1 : 0;
            frame.evidence = field<std::uint8_t>(bytes, layout_.frame_state) == executing ? alive : none;
            return frame;
        }
        enum Owner : std::uint8_t { thread, generator, frame_object, first_shim, last_shim };
        const auto owner = field<std::uint8_t>(bytes, layout_.frame_owner);
        if (owner == frame_object || owner > last_shim) {
            return std::nullopt;
        }
        frame.is_shim = owner >= first_shim;
        frame.instruction = field(bytes, layout_.frame_instruction);
        frame.function = field(bytes, layout_.frame_function) & ~reference_tags;
        // A frame that runs keeps its stack pointer in a register. From 3.14, one that has returned has no code.
        if (layout_.minor >= 14) {
            frame.stack_top = field(bytes, layout_.frame_state);
        } else if (const auto depth = field<std::int32_t>(bytes, layout_.frame_state); depth >= 0) {
            frame.stack_top = address + layout_.frame_end + static_cast<Address>(depth) * sizeof(Address);
        }
        const bool is_alive = owner == generator ? frame.caller != 0 || frame.stack_top == 0
                                                 : (layout_.minor >= 14 ? frame.code != 0 : frame.stack_top == 0);
        frame.evidence = is_alive ? alive : none;
        return frame;
    }

    [[nodiscard]] bool lies_beside(const WalkedFrame& caller, Address callee) const {
        return layout_.minor >= 11 && caller.address < callee &&
               caller.address / page_bytes == (callee + layout_.frame_end - 1) / page_bytes;
    }

    /// A call leaves the function in one of two slots above the caller's stack.
    bool is_calling(const WalkedFrame& caller, const WalkedFrame& callee) {
        if (callee.caller != caller.address || caller.stack_top < caller.address || caller.stack_top > callee.address) {
            return false;
        }
        const auto slots = pages_.from(caller.stack_top);
        return (field(slots, 0) & ~reference_tags) == callee.function ||
               (field(slots, sizeof(Address)) & ~reference_tags) == callee.function;
    }

    /// The frame that follows this one in its page, if it is calling that.
    std::optional<WalkedFrame> callee_of(const WalkedFrame& caller) {
        constexpr Address largest_value_stack = 256;
        for (Address address = caller.stack_top;
             address - caller.stack_top < largest_value_stack && lies_beside(caller, address);
             address += sizeof(Address)) {
            if (field(pages_.from(address), layout_.frame_caller) == caller.address) {
                if (auto callee = frame_at(address);
                    callee && !callee->is_shim && callee->code != 0 && is_calling(caller, *callee)) {
                    return callee;
                }
            }
        }
        return std::nullopt;
    }

    void add_caller(std::vector<WalkedFrame>& frames, WalkedFrame caller) {
        // The page was copied a microsecond after the pointer to the innermost frame, which is long enough for dozens
        // of calls. So where the page shows that other calls were under way, it is believed.
        const auto has_live_callee = [&] {
            return !frames.empty() && frames.back().evidence != none && lies_beside(caller, frames.back().address);
        };
        if (!has_live_callee()) {
            std::vector<WalkedFrame> callees;
            for (auto callee = callee_of(caller); callee; callee = callee_of(*callee)) {
                callees.push_back(*callee);
            }
            while (!callees.empty() && callees.back().evidence == none) {
                callees.pop_back();
            }
            if (!callees.empty()) {
                frames.assign(callees.rbegin(), callees.rend());
                std::ranges::for_each(frames, [](WalkedFrame& frame) { frame.evidence = beside; });
            }
        }
        if (has_live_callee()) {
            frames.back().evidence = beside;
            caller.evidence = alive;
        }
        frames.push_back(caller);
    }

    const Layout& layout_;
    PageCopies pages_;
};

} // namespace

std::optional<std::vector<RawFrame>> walk_frames(const ReadMemory& read, const Layout& layout, Address thread_state,
                                                 Address outermost) {
    FrameWalker walker(read, layout);
    Address holder = thread_state + layout.thread_frame;
    if (layout.minor == 11 || layout.minor == 12) { // They keep the pointer on the C stack while Python code runs.
        holder = read_value(read, holder).value_or(0) + layout.cframe_frame;
    }
    const auto innermost = read_value(read, holder);
    if (!innermost) {
        return std::nullopt;
    }
    auto frames = walker.walk(*innermost, outermost);
    // A thread that runs no Python code points to nothing, or into its own state. Other zeros are leftovers.
    const bool may_be_empty = (*innermost == 0 ? holder : *innermost) - thread_state < page_bytes;
    return frames && (may_be_empty || !frames->empty()) ? std::move(frames) : std::nullopt;
}

std::size_t frames_in_common(std::span<const RawFrame> one, std::span<const RawFrame> other) {
    std::size_t count = 0;
    while (count < std::min(one.size(), other.size()) && one[count].code == other[count].code &&
           (count == 0 || one[count - 1].instruction == other[count - 1].instruction)) {
        ++count;
    }
    return count;
}

} // namespace gpuscope::stacks::python
