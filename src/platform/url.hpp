#pragma once

#include <string>
#include <string_view>

#include "base/failure.hpp"

namespace gpuscope {

/// The address of an HTTP service. It never holds a secret, so messages may show it.
/// libcurl checks the host and the port when it connects. Its URL functions are newer than RHEL 8, and are not used.
struct Url {
    std::string origin; ///< such as http://monitor:9090: in lower case, and without a default port
    std::string path;   ///< without a slash at its end

    /// The default scheme is http. A password or a query is refused, and the failure does not repeat the text.
    static Result<Url> parse(std::string_view text);

    [[nodiscard]] std::string text() const { return origin + path; }
    [[nodiscard]] bool is_https() const { return origin.starts_with("https:"); }
    [[nodiscard]] bool is_loopback() const;
};

} // namespace gpuscope
