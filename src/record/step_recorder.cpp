#include "record/step_recorder.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "record/marks/line.hpp"

namespace gpuscope::record {

StepRecorder::StepRecorder(const std::string& marks_path, Instant start, int main_pid, const JobTree* tree)
    : reader_(marks_path, marks::longest_line), start_(start), main_writer_(marks::process_writer(main_pid)),
      tree_(tree) {}

void StepRecorder::take(std::optional<Mark> mark, Instant limit) {
    if (mark) {
        mark->time = std::clamp(mark->time, start_, std::max(limit, start_));
        if (mark->writer == main_writer_) {
            mark->writer.clear();
        }
        if (const auto pid = marks::pid_of_writer(mark->writer); pid && tree_ != nullptr && !living_.contains(*pid)) {
            unmet_.insert(*pid);
        }
    }
    ignored_ += mark && tracker_.add(std::move(*mark)) ? 0 : 1;
}

bool StepRecorder::read(Instant limit) {
    return reader_.read_lines([&](std::string_view line, Anchor arrival) {
        if (!framework_memory.take(line, arrival.instant)) {
            marked_at_ = arrival.instant;
            take(marks::parse_line(line, arrival), limit);
        }
    });
}

void StepRecorder::follow_processes(Instant time) {
    std::erase_if(unmet_, [&](int pid) {
        const bool gone = !tree_->lives(pid) && (pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH));
        // One that was never seen lived too briefly, or lives in a container, where its PID is another's.
        if (tree_->lives(pid) || (gone && !tree_->spans_pid_namespaces())) {
            living_.insert(pid);
        }
        return gone || tree_->lives(pid);
    });
    if (reader_.offset() < reader_.size()) {
        return; // Their last marks come first.
    }
    std::erase_if(living_, [&](int pid) {
        const bool ended = !tree_->lives(pid);
        if (ended) {
            tracker_.end_writer(marks::process_writer(pid), time);
        }
        return ended;
    });
}

void StepRecorder::finish(Instant time) {
    reader_.finish_lines([&](std::string_view line, Anchor arrival) { take(marks::parse_line(line, arrival), time); });
    tracker_.end_all(time);
}

std::vector<Step> StepRecorder::cut(Instant time) {
    start_ = time;
    return tracker_.cut(time);
}

} // namespace gpuscope::record
