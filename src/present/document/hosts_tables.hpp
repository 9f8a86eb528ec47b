#pragma once

// Several hosts as tables, for the monitor, `snapshot` and the page.

#include "present/document/shown_hosts.hpp"

namespace gpuscope::doc {

/// "40 hosts (2 down) · 37 of 304 GPUs free".
std::string hosts_headline(std::span<const ShownHost> hosts);

/// A row for each host, whose first cell links to it. With `with_gpus`, a host of several GPUs has a row for each under
/// it, whose first cell has its index as its value.
Table hosts_table(std::span<const ShownHost> hosts, bool with_gpus);
/// Of that table with its GPUs.
int count_rows(std::span<const ShownHost> hosts);
Table users_table(std::span<const ShownHost> hosts);
/// Its first two cells have the host's link and the GPU's index.
Table processes_table(std::span<const ShownHost> hosts);

/// What is wrong with the host or missing from its readings, with the remedy. Empty if all is well.
std::string host_trouble(const RemoteHost& host);
/// The same for all. Hosts with the same trouble share a note.
std::vector<Note> hosts_notes(std::span<const ShownHost> hosts);

/// All of the above, for the page.
Document hosts_document(std::span<const ShownHost> hosts, bool with_gpus);

} // namespace gpuscope::doc
