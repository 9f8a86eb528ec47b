#pragma once

#include <string>
#include <vector>

#include "store/writer.hpp"

namespace gpuscope::store {

/// Names for a recording that cannot be at `path`, best first: in the working directory, the home folder, and the
/// folders for temporary files.
std::vector<std::string> spare_paths(const std::string& path);
/// Links `path` to the recording at `spare`, if it can, so that a report of its folder still finds it.
void leave_link(const std::string& path, const std::string& spare);

/// Keeps a growing recording in a place where it can be written, whatever happens to its folder or its disk.
class Relocator {
public:
    explicit Relocator(Writer& writer);

    /// Before each commit. False if the file has been removed and no folder takes it.
    /// A folder that is gone is made again only at the `last` one: before that, the job may want to make it itself.
    bool restore_if_gone(bool last);
    /// Takes the file to the next spare place, and leaves a link to it behind. False if there is none.
    bool move_away(const std::string& cause);

    /// A message for the user about each move so far.
    [[nodiscard]] const std::vector<std::string>& moves() const { return moves_; }

private:
    bool copy_to_spare();
    void move_back();

    Writer& writer_;
    std::string original_path_;       ///< its first name, from the root
    std::vector<std::string> spares_; ///< that have not been tried
    bool should_move_back_ = false;
    std::vector<std::string> moves_;
};

} // namespace gpuscope::store
