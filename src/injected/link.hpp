#pragma once

#include "injected/sums.hpp"

namespace gpuscope::injected {

/// The two files of record/trace/wire.hpp. They are opened for each use: a job may close all its descriptors.
class Link {
public:
    Link();

    void send(const std::string& lines);
    /// Waits until the recorder has told of all marks so far, and adds them.
    void fetch_marks(ValueHistory& marks, Latch& exiting);
    /// Whether the recording is over, or the recorder has been silent for long.
    [[nodiscard]] bool dead() const { return dead_; }

private:
    /// Gives the time up to which they are known.
    Nanos read_edges(ValueHistory& marks);

    std::string sums_path_;
    std::string edges_path_;
    std::string identity_;
    std::string name_;
    std::string unsent_;
    std::uint64_t edges_read_ = 0;
    int unanswered_ = 0;
    bool dead_ = false;
};

} // namespace gpuscope::injected
