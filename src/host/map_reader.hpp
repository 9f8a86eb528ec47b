#pragma once

#include <map>
#include <memory>
#include <optional>

#include "host/memory_map.hpp"
#include "host/proc_stat.hpp"
#include "model/process.hpp"
#include "platform/background.hpp"

namespace gpuscope {

/// Keeps one process's memory map up to date, in the background. A framework's takes milliseconds to read, so that is
/// done soon after something has happened to the process, and then ever more rarely.
class MapReader {
public:
    explicit MapReader(std::string path) : path_(std::move(path)) {}

    /// Before each `due`.
    void notice(const ProcStat& stat, bool on_gpu);
    /// `closely` is for following its managed memory.
    [[nodiscard]] bool due(Instant time, bool closely = false) const;
    void start(Instant time);
    /// The latest. The first call after `start` waits until `deadline`: after that, it may be stuck.
    const MemoryMap& get(Instant deadline = {});

private:
    std::string path_;
    MemoryMap map_;
    Pending<MemoryMap> answer_;
    bool worth_a_wait_ = false;
    bool outdated_ = false; ///< the open question may be answered for an earlier program
    bool on_gpu_ = false;
    bool resized_ = false; ///< since the last read
    std::uint64_t virtual_bytes_ = 0;
    std::uint64_t stack_address_ = 0;
    std::optional<Instant> read_at_; ///< none while a read is due at once
    Instant news_at_;
};

/// Gives all who follow a process the same reader. Copies share their readers.
class MapReaders {
public:
    [[nodiscard]] std::shared_ptr<MapReader> of(const HostRoot& root, ProcessKey key) const;

private:
    using Readers = std::map<ProcessKey, std::weak_ptr<MapReader>>;
    std::shared_ptr<Readers> readers_ = std::make_shared<Readers>();
};

} // namespace gpuscope
