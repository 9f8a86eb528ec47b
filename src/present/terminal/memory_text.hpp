#pragma once

#include <optional>
#include <vector>

#include "model/sample.hpp"
#include "present/document/text_lines.hpp"

namespace gpuscope {

/// "Where did my memory go?": each card's memory by holder, and what can explain the part that has none.
/// There must be a card.
void write_unattributed_causes(TextLines& out, const std::vector<const GpuSample*>& gpus);

/// The same for any number of cards, and who has a device open. `holders` is none while /proc has not been searched.
void write_unattributed(TextLines& out, const std::vector<const GpuSample*>& gpus,
                        const std::optional<std::vector<DeviceHolder>>& holders);

} // namespace gpuscope
