#pragma once

// What a recording leaves to the other tasks and jobs on its host.

#include "model/recording.hpp"

namespace gpuscope::record {

/// The GPUs to read only rarely. In a crowd of tasks, one on each host reads all its GPUs. The others read their own,
/// and glance at the rest.
std::vector<int> left_to_others(const Sample& sample);

/// A recording gets passed around, and other people's command lines are none of its readers' business.
void forget_outsiders(const RecordingInfo& info, Sample& sample);

} // namespace gpuscope::record
