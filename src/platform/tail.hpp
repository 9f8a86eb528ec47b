#pragma once

#include <functional>
#include <string>

#include "platform/file.hpp"
#include "platform/poll_set.hpp"

namespace gpuscope {

/// Reads the lines that others append to a file, and gives back the room of those it has read. It is one part of an
/// event loop.
class Tail {
public:
    /// Gets a line that is not blank, without its line break, and the time at which it was read.
    using Take = std::function<void(std::string_view, Anchor)>;

    /// Longer lines are cut.
    Tail(const std::string& path, std::size_t longest_line);

    void watch(PollSet& poll) const;
    /// Whether there may be lines to read.
    [[nodiscard]] bool due(const PollSet& poll) const;
    /// Reads a bounded amount. True if there is more.
    bool read_lines(const Take& take);
    /// Takes a last line that has no line break.
    void finish_lines(const Take& take);
    /// Whether lines may have been lost because the disk was full.
    [[nodiscard]] bool ran_out_of_room() const { return ran_out_of_room_; }
    /// Once all is read of a file that has been removed, goes on with a new one of its name. True if it was removed.
    bool restore_if_removed();
    /// How much has been written.
    [[nodiscard]] off_t size() const;
    [[nodiscard]] off_t offset() const { return offset_; }

private:
    void watch_while_quiet();
    void keep_room();

    std::string path_;
    std::size_t longest_line_;
    Descriptor file_;
    Descriptor changes_;
    int watch_; ///< of `changes_`, or -1 while lines keep coming
    off_t offset_ = 0;
    off_t freed_ = 0;
    off_t reserved_ = 0; ///< the disk has room for the file up to here
    bool ran_out_of_room_ = false;
    std::string unfinished_;
    std::string last_bytes_; ///< before `offset_`
    Instant look_at_;        ///< the next look, if it is not left to a change
};

} // namespace gpuscope
