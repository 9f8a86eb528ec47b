#include "model/stacks.hpp"

#include <algorithm>

namespace gpuscope {
namespace {

template <class Item>
std::uint32_t interned(const Item& item, std::map<Item, std::uint32_t>& numbers, std::vector<Item>& items) {
    const auto [entry, is_new] = numbers.try_emplace(item, static_cast<std::uint32_t>(items.size()));
    if (is_new) {
        items.push_back(item);
    }
    return entry->second;
}

} // namespace

std::vector<const Frame*> StackTable::frames_of(StackId stack) const {
    std::vector<const Frame*> found;
    for (; stack != 0; stack = nodes[stack].caller) {
        found.push_back(&frames[nodes[stack].frame]);
    }
    std::ranges::reverse(found);
    return found;
}

std::uint32_t StackInterner::frame(const Frame& frame) {
    return interned(frame, frames_, table.frames);
}

std::uint32_t StackInterner::thread(const SampledThread& thread) {
    return interned(thread, threads_, table.threads);
}

StackId StackInterner::stack(StackId caller, std::uint32_t frame) {
    return interned({caller, frame}, nodes_, table.nodes);
}

StackId StackInterner::stack(std::span<const Frame> frames) {
    StackId id = 0;
    for (const Frame& each : frames) {
        id = stack(id, frame(each));
    }
    return id;
}

} // namespace gpuscope
