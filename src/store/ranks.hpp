#pragma once

#include <map>

#include "model/recording.hpp"
#include "store/open.hpp"

namespace gpuscope::store {

/// The ranks of a recording's processes, by PID. Early files have them only with their stacks.
std::map<int, int> read_ranks(const Database& database, Damage damage);

/// Sets Device::ranks, in the recording of a job.
void find_ranks_on_gpus(const Database& database, const RecordingInfo& info, Damage damage,
                        const std::map<int, int>& ranks, std::vector<GpuSample>& gpus);

} // namespace gpuscope::store
