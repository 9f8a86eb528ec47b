#pragma once

#include <cstdint>

#include "model/notice.hpp"

namespace gpuscope::health {

/// What an Xid error asks for, after the "immediate action" of NVIDIA's Xid catalogue.
enum class XidKind : std::uint8_t {
    harmless, ///< nothing: programs go on, and their results are sound
    program,  ///< a program faulted by its own doing, and has lost its work on the GPU
    restart,  ///< a program has lost its work through no fault of its own; the GPU goes on
    hardware, ///< the GPU needs a reset or a repair; so does any code that is not known
};

XidKind xid_kind(std::uint64_t code);

constexpr Severity severity_of(XidKind kind) {
    return kind == XidKind::harmless   ? Severity::info
           : kind == XidKind::hardware ? Severity::critical
                                       : Severity::warning;
}

std::string xid_remedy(XidKind kind);

} // namespace gpuscope::health
