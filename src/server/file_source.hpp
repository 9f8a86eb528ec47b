#pragma once

#include "server/recorded_source.hpp"

namespace gpuscope::server {

struct ServedFiles {
    std::string name;
    std::vector<std::string> paths; ///< recordings, logs, or the folder of a job
    /// Opens them as they are now, as `recorded_source` needs them.
    std::function<Result<std::vector<std::unique_ptr<Recording>>>()> open;
};

/// Serves what is at the paths now. It opens them again when a file is replaced, a log grows, or a task joins a job's
/// folder. A file that was removed is still served. It fails if they cannot be opened at first.
Result<std::unique_ptr<Source>> file_source(ServedFiles files);

} // namespace gpuscope::server
