#pragma once

#include "host/placement.hpp"
#include "model/process.hpp"

namespace gpuscope {

/// The JupyterHub user that the process runs for; empty if there is none. `process` has its account and its container's
/// names already. What the hub named the service, pod or container counts first. The process's own JUPYTERHUB_USER
/// counts only if no such name or personal account speaks against it.
std::string jupyterhub_user_of(const ProcessIdentity& process, const Placement& placement);

} // namespace gpuscope
