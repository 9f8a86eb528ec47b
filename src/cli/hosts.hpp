#pragma once

// --hosts, which the monitor, `snapshot`, `pick` and `serve` share.

#include "cli/common.hpp"
#include "remote/options.hpp"

namespace gpuscope::cli {

Option hosts_option(Scope& scope);

/// Checks the options of a command that has --hosts. Without any host, it looks up the users of --user here.
Result<void> check_scope(Scope& scope);

remote::Options remote_options(const Scope& scope);

} // namespace gpuscope::cli
