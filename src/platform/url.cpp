#include "platform/url.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuscope {

Result<Url> Url::parse(std::string_view text) {
    if (text.find_first_of("@?#") != std::string_view::npos) {
        return fail("The URL contains a user name, a password or a query, which other users of this machine can see.",
                    "Remove that part, and give secrets in a file or an environment variable.");
    }
    const std::size_t scheme_end = text.find("://");
    const std::string scheme = scheme_end == std::string_view::npos ? "http" : lower_case(text.substr(0, scheme_end));
    text.remove_prefix(scheme_end == std::string_view::npos ? 0 : scheme_end + 3);
    std::string_view server = text.substr(0, text.find('/'));
    const std::string_view path = text.substr(server.size());
    for (const std::string_view default_port = scheme == "https" ? ":443" : ":80"; server.ends_with(default_port);) {
        server.remove_suffix(default_port.size());
    }
    if ((scheme != "http" && scheme != "https") || server.empty() ||
        std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
        return fail("That is not an http or https URL.", "Give one such as http://monitor:9090.");
    }
    return Url{scheme + "://" + lower_case(server), std::string(path.substr(0, path.find_last_not_of('/') + 1))};
}

bool Url::is_loopback() const {
    const std::string server = origin.substr(origin.find("//") + 2) + ':';
    return server.starts_with("localhost:") || server.starts_with("[::1]:") ||
           (server.starts_with("127.") && server.find_first_not_of("0123456789.:") == std::string::npos);
}

} // namespace gpuscope
