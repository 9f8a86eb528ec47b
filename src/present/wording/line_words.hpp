#pragma once

// How places in a program, and what they cost, are written.

#include <set>

#include "diagnosis/lines/gpu_time.hpp"

namespace gpuscope {

/// Short names for the files of one job. No two of its files get the same.
class FileNames {
public:
    FileNames() = default;
    /// `directory` is the job's. The table may be null.
    FileNames(std::string directory, const StackTable* table);
    FileNames(std::string directory, const std::shared_ptr<const Profile>& profile)
        : FileNames(std::move(directory), profile ? profile->table.get() : nullptr) {}

    /// From the job's directory, or from the folder that its library is installed in. A long one loses its start.
    [[nodiscard]] std::string file(const Frame& frame) const;
    /// "train.py:27" or "Cell 3, line 4". Without a file it is the function, or else the library.
    [[nodiscard]] std::string place(const Frame& frame) const;

private:
    std::string directory_;
    std::set<std::string> reversed_paths_; ///< so that paths with the same end are neighbours
};

namespace wording {

/// What stands between a stack that waits and the stack of the worker that it waits for.
inline constexpr std::string_view worker_frame = "waits for a worker";

/// "GPU idle".
std::string_view label(const GpuTime& time);
/// "The GPU was idle for 5.5 s at train.py:27, inside sklearn.metrics.roc_auc_score."
std::string headline(const Hotspot& hotspot, const FileNames& names, bool without_gpu = false);
/// Sentences on what its thread did, and on who waited for it. Empty if it simply ran in the main thread.
std::string circumstances(const Hotspot& hotspot, const FileNames& names);

} // namespace wording
} // namespace gpuscope
