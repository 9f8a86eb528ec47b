#pragma once

#include <map>
#include <mutex>

#include "stacks/origin.hpp"

namespace gpuscope::stacks {

/// Reads the files that frames name, and keeps some megabytes of them. Any thread may call it. A file system that hangs
/// holds up only the thread that asked for one of its files.
class SourceFiles {
public:
    /// Null if it is no regular text file, is very large, or has changed since the process's program began.
    std::shared_ptr<const SourceText> find(const Origin& origin, const Frame& frame);

private:
    /// Between these two Unix times, the file had this text.
    struct Version {
        Duration written{};
        Duration read{};
        std::shared_ptr<const SourceText> text;
    };

    std::mutex mutex_;
    std::map<std::string, Version> files_;
    std::size_t bytes_ = 0;
};

} // namespace gpuscope::stacks
