#pragma once

#include <optional>

#include "gpu/nvml/api.hpp"
#include "platform/file.hpp"

namespace gpuscope::nvml {

/// In bytes.
struct Memory {
    Reading used;
    Reading free;
    Reading reserved;
    Reading total;
};

/// Of a GPU or a MIG slice.
Memory read_memory(const Api& api, nvmlDevice_t device);

/// On Grace a GPU's memory is a NUMA node, which Linux also uses to cache files. The driver counts that cache as used,
/// although it belongs to no program and Linux can drop it.
class FileCache {
public:
    FileCache(const Api& api, nvmlDevice_t device);

    [[nodiscard]] Memory counted_as_free(Memory memory) const;

private:
    std::optional<PolledFile> meminfo_; ///< none for any other GPU
};

} // namespace gpuscope::nvml
