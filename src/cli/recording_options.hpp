#pragma once

#include "cli/common.hpp"
#include "record/plan.hpp"

namespace gpuscope::cli {

/// What `run` and `record` share.
struct RecordingOptions {
    Scope scope;
    record::Plan plan;
    bool quiet = false;

    /// With the scope's options in it, starting now.
    [[nodiscard]] record::Plan planned() const;
};

std::vector<Option> recording_options(RecordingOptions& options, Duration interval, std::string gpu_help);

/// The width and the colour of standard error, for the summary.
int error_columns();
bool error_colour();

} // namespace gpuscope::cli
