#pragma once

#include "present/document/shown_hosts.hpp"

namespace gpuscope {

/// For `snapshot --hosts --json` and api/hosts. `time` is the Unix time.
std::string hosts_json(std::span<const ShownHost> hosts, Duration time);
/// For the page, on one line. Until the user has chosen, the GPUs have rows if they are few.
std::string hosts_document_json(std::span<const ShownHost> hosts, std::optional<bool> with_gpus);

} // namespace gpuscope
