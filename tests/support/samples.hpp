#pragma once

#include <ostream>

#include "base/units.hpp"
#include "model/sample.hpp"

namespace gpuscope {

/// For GoogleTest's messages.
std::ostream& operator<<(std::ostream& out, Reading reading);

namespace test {

inline constexpr Instant start(1000s);

/// An idle GPU with 80 GiB.
GpuSample make_gpu(int index);
Process make_process(int pid, const std::string& name, double memory_gib, std::vector<Ancestor> ancestors = {});
Sample make_sample(int gpu_count);
void add_slices(GpuSample& gpu, int count);
/// Changes a copy of the GPU's properties.
Properties& properties_of(GpuSample& gpu);

} // namespace test
} // namespace gpuscope
