#pragma once

#include "model/selection.hpp"
#include "sampler/options.hpp"
#include "server/source.hpp"

namespace gpuscope::server {

/// This machine. Only the schedule asks the driver, so no request can.
std::unique_ptr<Source> live_source(const SamplerOptions& sampler, const Selection& selection);

} // namespace gpuscope::server
