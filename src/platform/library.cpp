#include "platform/library.hpp"

#include <array>
#include <climits>
#include <cstdlib>

#include <dlfcn.h>
#include <link.h>

namespace gpuscope {

tl::expected<SharedLibrary, std::string> SharedLibrary::open(const std::vector<std::string>& candidates) {
    std::string error;
    for (const std::string& candidate : candidates) {
        if (void* handle = dlopen(candidate.c_str(), RTLD_LAZY)) {
            return SharedLibrary(handle);
        }
        const char* const message = dlerror();
        error = error.empty() ? message : error;
    }
    return tl::unexpected(error);
}

void* SharedLibrary::symbol(const char* name) const {
    return dlsym(handle_, name);
}

std::string SharedLibrary::path() const {
    link_map* map = nullptr;
    std::array<char, PATH_MAX> resolved{};
    if (dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0 ||
        realpath(map->l_name, resolved.data()) == nullptr) {
        return "";
    }
    return resolved.data();
}

} // namespace gpuscope
