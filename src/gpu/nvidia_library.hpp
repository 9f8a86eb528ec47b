#pragma once

#include "platform/host_root.hpp"
#include "platform/library.hpp"

namespace gpuscope {

/// Looks on the ordinary search path, and then where WSL, container runtimes and NixOS put NVIDIA's driver.
inline tl::expected<SharedLibrary, std::string> open_nvidia_library(const std::string& name) {
    const HostRoot root = HostRoot::from_environment();
    return SharedLibrary::open({name, root / "/usr/lib/wsl/lib/" + name, root / "/usr/local/nvidia/lib64/" + name,
                                root / "/run/opengl-driver/lib/" + name});
}

} // namespace gpuscope
