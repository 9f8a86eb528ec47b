#pragma once

#include "model/selection.hpp"
#include "present/prometheus/prometheus_text.hpp"
#include "sampler/options.hpp"
#include "server/source.hpp"

namespace gpuscope::server {

/// This machine. The driver is read on a fixed schedule, and never because of a request. With `metrics_only` it keeps
/// no history.
std::unique_ptr<Source> live_source(const SamplerOptions& sampler, const Selection& selection,
                                    prometheus::Options metrics, bool metrics_only);

} // namespace gpuscope::server
