#pragma once

// The injected library uses this too, so it needs nothing but the standard library.

#include <cstddef>
#include <span>
#include <string>

namespace gpuscope {

/// The bytes that the CUDA driver gives for a GPU, as NVML writes them.
inline std::string uuid_text(std::span<const char, 16> bytes) {
    std::string text = "GPU";
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        const auto byte = static_cast<unsigned char>(bytes[i]);
        text += i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "";
        text += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
    return text;
}

} // namespace gpuscope
