#include "stacks/python/tear_check.hpp"

#include <algorithm>

namespace gpuscope::stacks::python {
namespace {

constexpr std::size_t most_calls_remembered = 16'384;
constexpr int highest_trust = 5; ///< At each level, a call is trusted for four times as many looks.

/// How many more walks in a row must show a call, by the evidence for it. In the worst loop, a walk repeats a tear one
/// time in four without evidence, one time in seven between living frames, and very rarely within one page.
constexpr auto walks_to_confirm = std::to_array<int>({8, 3, 1, 1, 0});

std::uint64_t mixed(std::uint64_t first, std::uint64_t second) {
    const std::uint64_t product = first * 0x9E3779B97F4A7C15U;
    return (product ^ (product >> 32U)) + second;
}

/// The instruction that called a frame.
std::uint64_t site_key(std::span<const RawFrame> frames, std::size_t index) {
    return index == 0 ? 0 : mixed(frames[index - 1].code, frames[index - 1].instruction);
}

std::uint64_t call_key(std::span<const RawFrame> frames, std::size_t index) {
    return mixed(site_key(frames, index), frames[index].code);
}

/// How many frames two stacks begin with that were called alike.
std::size_t frames_in_common(std::span<const RawFrame> one, std::span<const RawFrame> other) {
    std::size_t count = 0;
    while (count < std::min(one.size(), other.size()) && one[count].address == other[count].address &&
           call_key(one, count) == call_key(other, count)) {
        ++count;
    }
    return count;
}

} // namespace

bool TearCheck::is_trusted(std::span<const RawFrame> frames, std::size_t index) {
    const RawFrame& frame = frames[index];
    Trust& trust = calls_[call_key(frames, index)];
    // Even the copy of one page can tear, but hardly twice in a row at one instruction.
    if (frame.evidence == RawFrame::Evidence::held &&
        std::exchange(last_held_[site_key(frames, index)], frame.code) == frame.code) {
        trust.looks_left = std::max<std::uint16_t>(trust.looks_left, 4);
    }
    if (trust.last_look != look_ && trust.looks_left > 0) {
        trust.last_look = look_;
        --trust.looks_left;
    }
    return trust.last_look == look_ || frame.evidence == RawFrame::Evidence::certain;
}

void TearCheck::note(std::span<const RawFrame> frames, std::size_t index, bool confirmed) {
    Trust& trust = calls_[call_key(frames, index)];
    trust.level = static_cast<std::uint8_t>(std::clamp(trust.level + (confirmed ? 1 : -1), 0, highest_trust));
    if (confirmed) {
        trust.looks_left = static_cast<std::uint16_t>(1U << (2U * trust.level));
    }
}

std::size_t TearCheck::sound_frames(std::span<const RawFrame> frames, const Walk& walk_again) {
    if (calls_.size() > most_calls_remembered) {
        *this = {};
    }
    ++look_;
    std::vector<std::size_t> doubted;
    for (std::size_t index = 0; index < frames.size(); ++index) {
        if (!is_trusted(frames, index)) {
            doubted.push_back(index);
        }
    }
    std::size_t sound = frames.size();
    for (int walks = 1; !doubted.empty(); ++walks) {
        const std::size_t start = std::max<std::size_t>(doubted.front(), 1) - 1;
        const auto again = walk_again(doubted.front() == 0 ? 0 : frames[start].address);
        const std::size_t unchanged = start + (again ? frames_in_common(frames.subspan(start), *again) : 0);
        std::erase_if(doubted, [&](std::size_t index) {
            const bool is_seen = index < unchanged;
            if (is_seen && walks < walks_to_confirm.at(static_cast<std::size_t>(frames[index].evidence))) {
                return false;
            }
            note(frames, index, is_seen);
            sound = is_seen ? sound : std::min(sound, index);
            return true;
        });
    }
    return sound;
}

} // namespace gpuscope::stacks::python
