#include "host/map_reader.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "platform/clock.hpp"

namespace gpuscope {
namespace {

constexpr Duration shortest_period = 900ms;
constexpr Duration longest_map_period = 2min;
constexpr Duration close_period = 4s;
constexpr int most_open_map_reads = 64;

std::atomic<int> open_map_reads = 0;

} // namespace

void MapReader::notice(const ProcStat& stat, bool on_gpu) {
    if (std::exchange(stack_address_, stat.stack_address) != stat.stack_address) { // It runs another program.
        map_ = {};
        outdated_ = answer_.open();
        read_at_.reset();
    }
    if (on_gpu && !std::exchange(on_gpu_, true)) {
        read_at_.reset();
    }
    resized_ = std::exchange(virtual_bytes_, stat.virtual_bytes) != stat.virtual_bytes || resized_;
}

bool MapReader::due(Instant time, bool closely) const {
    if (answer_.open() || open_map_reads >= most_open_map_reads) {
        return false;
    }
    if (!read_at_) {
        return true;
    }
    // A library cannot be loaded without the address space growing. Managed memory can go into a reserved part of it.
    const Duration age = time - *read_at_;
    return (resized_ && age >= std::clamp(*read_at_ - news_at_, shortest_period, longest_map_period)) ||
           (closely && age >= close_period && map_.managed_bytes.reason() != Reason::no_permission);
}

void MapReader::start(Instant time) {
    worth_a_wait_ = true;
    news_at_ = read_at_ ? news_at_ : time;
    read_at_ = time;
    resized_ = false;
    ++open_map_reads;
    answer_ = Pending<MemoryMap>([path = path_] {
        MemoryMap map = read_memory_map(path);
        --open_map_reads;
        return map;
    });
}

const MemoryMap& MapReader::get(Instant deadline) {
    auto fresh = answer_.take(std::exchange(worth_a_wait_, false) ? deadline - now() : 0s);
    if (fresh && !std::exchange(outdated_, false)) {
        if (fresh->frameworks != map_.frameworks) { // It may be in the middle of its imports.
            news_at_ = read_at_.value_or(news_at_);
        }
        map_ = std::move(*fresh);
    }
    return map_;
}

std::shared_ptr<MapReader> MapReaders::of(const HostRoot& root, ProcessKey key) const {
    std::shared_ptr<MapReader> reader = (*readers_)[key].lock();
    if (!reader) {
        reader = std::make_shared<MapReader>(root.process(key.pid, "maps"));
        (*readers_)[key] = reader;
        if (std::has_single_bit(readers_->size())) { // Not each time, which would make many processes quadratic.
            std::erase_if(*readers_, [](const auto& each) { return each.second.expired(); });
        }
    }
    return reader;
}

} // namespace gpuscope
