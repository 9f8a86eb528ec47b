#include "stacks/python/tear_check.hpp"

#include <algorithm>

namespace gpuscope::stacks::python {
namespace {

constexpr std::size_t most_calls_remembered = 16'384;
constexpr int most_walks = 12;
constexpr std::size_t callers_walked_again = 6; ///< PyTorch has three shared ones between two modules.

/// For how many looks a call is trusted, by its level. One confirmation may be luck, so it is worth little.
constexpr auto looks_trusted = std::to_array<std::uint16_t>({0, 1, 16, 128, 1024, 1024});

/// How many more walks in a row must show a call, by the evidence for it. In the worst loop, a walk repeats a tear one
/// time in four without evidence, one time in seven between living frames, and very rarely within one page.
constexpr auto walks_to_confirm = std::to_array<int>({8, 3, 1, 0});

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

} // namespace

bool TearCheck::Trust::note(bool confirmed) {
    constexpr int highest = looks_trusted.size() - 1;
    level = static_cast<std::uint8_t>(std::clamp(level + (confirmed ? 1 : -1), 0, highest));
    looks_left = looks_trusted.at(level);
    return level > 0;
}

std::vector<TearCheck::Doubt> TearCheck::doubts_about(std::span<const RawFrame> frames) {
    std::vector<Doubt> doubts;
    std::uint64_t path = 0;
    for (std::size_t index = 0; index < frames.size(); ++index) {
        const RawFrame& frame = frames[index];
        // Past this depth a stack is mostly recursion, and its calls are not told apart by their depth.
        path = mixed(index < 256 ? path : 0, call_key(frames, index));
        Trust& trust = calls_[path];
        // Even the copy of one page can tear, but hardly twice in a row at one instruction.
        if (frame.evidence >= RawFrame::Evidence::beside &&
            std::exchange(last_callees_[site_key(frames, index)], frame.code) == frame.code) {
            trust.looks_left = std::max<std::uint16_t>(trust.looks_left, 4);
        }
        if (trust.looks_left > 0) {
            --trust.looks_left;
        } else if (frame.evidence != RawFrame::Evidence::certain) {
            doubts.push_back({index, &trust});
        }
    }
    return doubts;
}

std::size_t TearCheck::sound_frames(std::span<const RawFrame> frames, const Walk& walk_again) {
    if (calls_.size() + last_callees_.size() > most_calls_remembered) {
        *this = {};
    }
    std::vector<Doubt> doubts = doubts_about(frames);
    std::size_t sound = frames.size();
    int walks = 0; // that did not go astray
    for (int attempt = 0; !doubts.empty() && attempt < most_walks; ++attempt) {
        const std::size_t start = doubts.front().index - std::min(doubts.front().index, callers_walked_again);
        const auto again = walk_again(start == 0 ? 0 : frames[start].address);
        if (!again) {
            continue;
        }
        ++walks;
        const std::size_t unchanged = start + frames_in_common(frames.subspan(start), *again);
        std::erase_if(doubts, [&](const Doubt& doubt) {
            const bool is_seen = doubt.index < unchanged;
            if (is_seen && walks < walks_to_confirm.at(static_cast<std::size_t>(frames[doubt.index].evidence))) {
                return false;
            }
            if (!doubt.trust->note(is_seen)) {
                sound = std::min(sound, doubt.index);
            }
            return true;
        });
    }
    return doubts.empty() ? sound : std::min(sound, doubts.front().index);
}

} // namespace gpuscope::stacks::python
