#pragma once

#include <string>

#include "model/team.hpp"
#include "record/plan.hpp"

// The names of recordings.

namespace gpuscope::record {

/// What a launcher has told this process.
Assignment own_assignment();
/// How often `run` reads, unless it is told: less often where many tasks share the host.
Duration usual_interval();
/// `-o` with its placeholders filled in, such as %j for the job's id.
std::string filled_in(std::string_view pattern);
/// What `-o` names, if that is a folder; otherwise empty.
std::string output_folder(const Plan& plan);
/// Makes the folders of the recording, if `-o` ends in a slash or has a placeholder.
void make_folders(const Plan& plan);

/// The file that the plan asks for, or one such as train-20260131-093000.gpuscope.
std::string output_path(const Plan& plan);

/// The part of a rotation that begins at this time: night.20260131T093000Z.gpuscope.
std::string part_path(const std::string& path, Duration unix_time);
/// Makes `path` a symbolic link to the newest part, unless something else has that name.
void point_at_part(const std::string& path, const std::string& part);
/// Removes the oldest parts, and nothing that is not named as one. `part` is being written and stays.
void prune_parts(const std::string& path, const std::string& part, const Rotation& rotation, Duration unix_time);

} // namespace gpuscope::record
