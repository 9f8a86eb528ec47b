#pragma once

// Reads the recordings of a job's tasks as one.

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "model/recording.hpp"
#include "platform/file.hpp"

namespace gpuscope::tasks {

/// Recordings, each with its name.
using Parts = std::vector<std::pair<std::string, std::unique_ptr<Recording>>>;

/// What a user has named.
struct Collection {
    Parts parts;
    bool from_folder = false;
    std::vector<std::pair<std::string, Failure>> unreadable; ///< in a folder
    std::set<FileId> seen;

    /// False for a file that has come before, as by the link to a rotation's newest part.
    bool is_new(const std::string& path);
    /// Opens the recordings in it.
    Result<void> add_folder(const std::string& folder);
};

/// They are of one machine, and the second begins after the first has ended.
bool follows(const RecordingInfo& before, const RecordingInfo& after);

/// The GPUs of a recording that is one file. Their readings mean nothing.
Result<std::vector<GpuSample>> gpus_of(Recording& recording);

/// The tasks of one job are merged, and recordings of one host that follow each other are joined.
Result<std::unique_ptr<Recording>> combine(Collection collection);

/// Recordings of one machine that follow each other, such as the parts of a rotation, as one. Each comes with its name.
Result<std::unique_ptr<Recording>> joined(std::vector<std::pair<std::string, std::unique_ptr<Recording>>> parts);

} // namespace gpuscope::tasks
