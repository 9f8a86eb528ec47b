#pragma once

// The parts of a snapshot. They are in json.cpp.

#include "model/sample.hpp"
#include "present/json/json_values.hpp"

namespace gpuscope {

/// All but its GPUs.
json::Json machine_json(const Sample& sample);
json::Json gpu_json(const GpuSample& gpu, const Sample& sample);

} // namespace gpuscope
