#pragma once

#include "model/selection.hpp"
#include "remote/options.hpp"
#include "tui/appearance.hpp"

namespace gpuscope::tui {

/// Shows several hosts on one screen, from which each can be opened in the usual monitor. It runs until the user quits
/// or the terminal goes away.
Result<void> run_hosts_monitor(const remote::Options& hosts, const Selection& selection, const Appearance& appearance);

} // namespace gpuscope::tui
