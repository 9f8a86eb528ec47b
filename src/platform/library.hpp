#pragma once

#include <string>
#include <vector>

#include <tl/expected.hpp>

namespace gpuscope {

/// A library that is loaded at run time. It is never unloaded, because a thread may be stuck inside it.
class SharedLibrary {
public:
    /// Loads the first of these names or paths that can be loaded. The error is the loader's message for the first.
    static tl::expected<SharedLibrary, std::string> open(const std::vector<std::string>& candidates);

    /// Null if this release lacks it.
    template <class Function> [[nodiscard]] Function* find(const char* name) const {
        return reinterpret_cast<Function*>(symbol(name));
    }

    /// The file behind all symbolic links.
    [[nodiscard]] std::string path() const;

private:
    explicit SharedLibrary(void* handle) : handle_(handle) {}
    [[nodiscard]] void* symbol(const char* name) const;

    void* handle_;
};

} // namespace gpuscope
