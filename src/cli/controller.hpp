#pragma once

#include <map>
#include <optional>
#include <string>

#include "record/recorder.hpp"

namespace gpuscope::cli {

/// The program that started `record --control`, such as the R or Python package. It reads events from our standard
/// output, and stops us through our standard input or by dying. docs/reference/json.md has the events.
class Controller {
public:
    Controller();

    void watch(PollSet& poll) const;
    /// Prints the start event once the driver has answered. Returns false when the recording should end.
    bool advance(const PollSet& poll, record::Recorder& recorder, const std::string& marks_path);

    /// Includes the exit status that the parent sent on standard input, if it sent one.
    [[nodiscard]] record::Ending ending(Instant time) const;

    /// Asks the parent to put these into its own environment, so that it is traced.
    static void ask_for(const std::map<std::string, std::string>& variables);
    static void warn(const std::string& message);
    static void report_end(const Result<std::string>& path);

private:
    int parent_;
    Instant start_deadline_;
    bool reported_start_ = false;
    std::optional<int> status_;
};

} // namespace gpuscope::cli
