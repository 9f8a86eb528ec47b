#include "server/address.hpp"

#include <algorithm>
#include <cerrno>

#include <arpa/inet.h>

#include "base/text.hpp"
#include "platform/file.hpp"

namespace gpuscope::server {

Result<Address> Address::parse(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    const bool has_host = colon != std::string_view::npos && colon > 0;
    const auto port = parse_number<std::uint16_t>(text.substr(colon + 1));
    const std::string host = has_host ? host_of(text) : Address().host;
    if (!port || host.empty()) {
        return fail(formatted("'{}' is not an address to listen on.", text),
                    "Give an address such as 127.0.0.1:9477, [::1]:9477 or 9477. Port 0 picks any free port.");
    }
    return Address{host == "localhost" ? Address().host : host, *port};
}

std::string Address::text() const {
    return contains(host, ":") ? formatted("[{}]:{}", host, port) : formatted("{}:{}", host, port);
}

bool Address::is_loopback() const {
    return host == "::1" || (host.starts_with("127.") && is_ip_address(host));
}

std::string host_of(std::string_view authority) {
    const bool bracketed = authority.starts_with('[');
    const std::size_t end = std::min(authority.find(bracketed ? ']' : ':'), authority.size());
    if (bracketed && end == authority.size()) {
        return {};
    }
    const std::string host = lower_case(bracketed ? authority.substr(1, end - 1) : authority.substr(0, end));
    const std::string_view rest = authority.substr(bracketed ? end + 1 : end);
    const bool well_formed =
        bracketed ? is_ip_address(host)
                  : host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == std::string::npos;
    const bool has_port = rest.starts_with(':') && parse_number<std::uint16_t>(rest.substr(1));
    return well_formed && (rest.empty() || has_port) ? host : std::string();
}

bool is_ip_address(const std::string& host) {
    in6_addr address{};
    return inet_pton(AF_INET, host.c_str(), &address) == 1 || inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

Failure cannot_listen(const Address& address, int error) {
    if (error == EADDRINUSE) {
        return {formatted("Port {} of {} is already in use, perhaps by another `gpuscope serve`.", address.port,
                          address.host),
                formatted("Give --listen another port, or take any free one with --listen {}.",
                          Address{address.host, 0}.text())};
    }
    return {formatted("gpuscope cannot listen on {}: {}.", address.text(), error_text(error)),
            error == EACCES ? "Give --listen a port above 1023." : local_address_remedy};
}

} // namespace gpuscope::server
