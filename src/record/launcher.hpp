#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gpuscope::record {

/// What a recording of this command should be called: its script, or else its program.
std::string job_name(const std::vector<std::string>& command);

/// A sentence for the user if the command only asks a daemon to do the work, which is then no descendant of ours.
std::optional<std::string> runs_elsewhere(const std::vector<std::string>& command);

/// Whether it starts a container that is a child of ours, and sees only some of our folders.
bool runs_apptainer(const std::vector<std::string>& command);

} // namespace gpuscope::record
