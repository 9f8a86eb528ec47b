#pragma once

#include "model/recording.hpp"
#include "platform/host_root.hpp"

namespace gpuscope {

/// Sets what is needed to reproduce a result: the machine, and where `pid` is not 0 its directory, its CPUs and the
/// few variables that we keep. With `inherited` those are our own, which the process got from the same parent.
void read_provenance(const HostRoot& root, int pid, bool inherited, RecordingInfo& info);

} // namespace gpuscope
