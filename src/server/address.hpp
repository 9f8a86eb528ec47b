#pragma once

#include <cstdint>
#include <string>

#include "base/failure.hpp"

namespace gpuscope::server {

struct Address {
    std::string host = "127.0.0.1"; ///< a name or a number, without brackets
    std::uint16_t port = 9477;

    /// HOST:PORT, [IPV6]:PORT, or a port alone, which is on loopback.
    static Result<Address> parse(std::string_view text);

    /// As in a URL.
    [[nodiscard]] std::string text() const;
    [[nodiscard]] bool is_loopback() const;
    /// It stands for every address of this machine.
    [[nodiscard]] bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
};

/// The host of "HOST", "HOST:PORT" or "[IPV6]:PORT", in lower case; empty if the text is none of these.
std::string host_of(std::string_view authority);
bool is_ip_address(const std::string& host);

Failure cannot_listen(const Address& address, int error);

inline constexpr const char* local_address_remedy = "Give --listen an address of this machine, such as 127.0.0.1:9477.";

} // namespace gpuscope::server
