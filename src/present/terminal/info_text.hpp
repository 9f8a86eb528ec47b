#pragma once

#include <optional>
#include <string>

#include "model/device_variables.hpp"
#include "model/sample.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// One GPU's properties: the basic ones, or all.
void write_properties(TextLines& out, const GpuSample& gpu, const Sample& sample, const DeviceVariables& variables,
                      bool all);

/// Every metric of the GPU, with the reason for each that is unknown.
void write_readings(TextLines& out, const GpuSample& gpu);

/// Each GPU's PCIe link, and how it reaches each of the others.
void write_topology(TextLines& out, const Sample& sample);

} // namespace gpuscope
