#pragma once

#include <set>

#include "host/job_tree.hpp"
#include "model/step.hpp"
#include "platform/tail.hpp"
#include "record/framework_memory.hpp"
#include "record/marks/file.hpp"

namespace gpuscope::record {

/// Takes a job's marks as they arrive, and keeps its steps.
class StepRecorder {
public:
    /// `tree` is null without a job. Marks by `main_pid` count as those of bare lines.
    StepRecorder(const std::string& marks_path, Instant start, int main_pid, const JobTree* tree);

    [[nodiscard]] const Tail& reader() const { return reader_; }
    /// Reads some marks. None counts as later than `limit`. True if there are more.
    bool read(Instant limit = never);
    /// If the job has removed the marks file, as by clearing its temporary folder, makes it again. True if it had.
    bool restore_file() { return reader_.restore_if_removed(); }
    /// Ends the steps of the processes that have ended. The tree must be fresh.
    void follow_processes(Instant time);
    void finish(Instant time);
    /// For a recording that goes on in a new file.
    std::vector<Step> cut(Instant time);
    std::vector<Step> take_changes() { return tracker_.take_changes(); }

    /// When the last mark came.
    [[nodiscard]] Instant marked_at() const { return marked_at_; }
    [[nodiscard]] std::int64_t ignored() const { return ignored_; }

    FrameworkMemory framework_memory; ///< It comes through the same file.

private:
    void take(std::optional<Mark> mark, Instant limit);

    Tail reader_;
    Instant start_;
    std::string main_writer_;
    const JobTree* tree_;
    StepTracker tracker_;
    std::set<int> unmet_; ///< writers that the tree has not shown yet
    std::set<int> living_;
    Instant marked_at_;
    std::int64_t ignored_ = 0;
};

} // namespace gpuscope::record
