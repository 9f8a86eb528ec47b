#pragma once

// `snapshot --hosts`.

#include "present/document/shown_hosts.hpp"

namespace gpuscope {

/// Tables of the hosts with their GPUs, of the processes and of the users, and then what is wrong.
void write_hosts(TextLines& out, std::span<const ShownHost> hosts, bool counters);

/// One line for each GPU, and for each host that shows none.
void write_brief_hosts(TextLines& out, std::span<const ShownHost> hosts);

} // namespace gpuscope
