#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/sample.hpp"

namespace gpuscope {

enum class HostStatus : std::uint8_t { connecting, up, slow, down };

constexpr std::string_view status_id(HostStatus status) {
    return std::to_array<std::string_view>({"connecting", "up", "slow", "down"}).at(static_cast<std::size_t>(status));
}

/// The program on a host that reads its GPUs.
enum class HostSource : std::uint8_t { unknown, gpuscope, nvidia_smi };

/// A machine that is watched over SSH.
struct RemoteHost {
    std::string name; ///< as it is given to ssh
    HostStatus status = HostStatus::connecting;
    HostSource source = HostSource::unknown;
    bool has_unusable_gpuscope = false; ///< It is too old, or does not start, so nvidia-smi is read.
    /// Its times are on this machine's clock. Unless the host is up, it has no readings, and its failure says why.
    Sample sample;
};

} // namespace gpuscope
