#pragma once

#include "model/selection.hpp"
#include "remote/options.hpp"
#include "server/source.hpp"

namespace gpuscope::server {

/// Several machines, live over SSH. A request with `host=NAME` is answered as that machine's own server would.
std::unique_ptr<Source> hosts_source(const remote::Options& options, const Selection& selection);

} // namespace gpuscope::server
