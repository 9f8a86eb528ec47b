#include "platform/url.hpp"

#include <algorithm>

#include <arpa/inet.h>

#include "base/text.hpp"

namespace gpuscope {
namespace {

bool is_plain(char c, std::string_view others) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           others.find(c) != std::string_view::npos;
}

bool all_plain(std::string_view text, std::string_view others) {
    return std::ranges::all_of(text, [&](char c) { return is_plain(c, others); });
}

std::uint16_t usual_port(bool secure) {
    return secure ? 443 : 80;
}

} // namespace

Result<Url> Url::parse(std::string_view text) {
    if (text.find_first_of("@?#") != std::string_view::npos) {
        return fail("The URL has a user, a password or a query, which every user of this machine could read.",
                    "Leave that out: secrets come from a file or the environment.");
    }
    const std::size_t scheme_end = text.find("://");
    const std::string scheme = scheme_end == std::string_view::npos ? "http" : lower_case(text.substr(0, scheme_end));
    text.remove_prefix(scheme_end == std::string_view::npos ? 0 : scheme_end + 3);
    std::string_view host = text.substr(0, text.find('/'));
    std::string_view path = text.substr(host.size());
    path = path.substr(0, path.find_last_not_of('/') + 1);

    std::optional<std::uint16_t> port = usual_port(scheme == "https");
    if (const std::size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
        port = parse_number<std::uint16_t>(host.substr(colon + 1));
        host = host.substr(0, colon);
    }
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    host = bracketed ? host.substr(1, host.size() - 2) : host;
    if ((scheme != "http" && scheme != "https") || port.value_or(0) == 0 || host.empty() ||
        !all_plain(host, bracketed ? ":." : "-._") || !all_plain(path, "-._~%/:+,=")) {
        return fail("That is not the URL of an HTTP server.", "Write one such as http://monitor:9090.");
    }
    return Url{scheme == "https", lower_case(host), *port, std::string(path)};
}

std::string Url::authority() const {
    return (contains(host, ":") ? "[" + host + "]" : host) +
           (port == usual_port(secure) ? "" : ":" + std::to_string(port));
}

std::string Url::text() const {
    return (secure ? "https://" : "http://") + authority() + path;
}

bool Url::is_loopback() const {
    in_addr address{};
    return host == "localhost" || host == "::1" ||
           (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1);
}

std::string percent_encoded(std::string_view text) {
    std::string encoded;
    for (const char c : text) {
        encoded += is_plain(c, "-._~") ? std::string(1, c) : formatted("%{:02X}", static_cast<unsigned char>(c));
    }
    return encoded;
}

std::string basic_authorization(std::string_view user, std::string_view password) {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const std::string pair = std::string(user) + ':' + std::string(password);
    std::string value = "Basic ";
    for (std::size_t at = 0; at < pair.size(); at += 3) {
        const std::size_t size = std::min<std::size_t>(3, pair.size() - at);
        unsigned group = 0;
        for (std::size_t i = 0; i < 3; ++i) {
            group = (group << 8U) | (i < size ? static_cast<unsigned char>(pair[at + i]) : 0U);
        }
        for (std::size_t i = 0; i < 4; ++i) {
            value += i <= size ? digits[(group >> (18 - (6 * i))) & 63U] : '=';
        }
    }
    return value;
}

} // namespace gpuscope
