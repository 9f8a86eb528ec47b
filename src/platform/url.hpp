#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/failure.hpp"

namespace gpuscope {

/// Where an HTTP service is. It never holds a secret, so messages may show it.
struct Url {
    bool secure = false;
    std::string host; ///< in lower case, without brackets
    std::uint16_t port = 0;
    std::string path; ///< without a slash at its end

    /// Without a scheme it is http. A password or a query is refused, and the failure does not repeat the text.
    static Result<Url> parse(std::string_view text);

    /// As in a Host header.
    [[nodiscard]] std::string authority() const;
    [[nodiscard]] std::string text() const;
    [[nodiscard]] bool is_loopback() const;
    [[nodiscard]] bool same_origin(const Url& other) const {
        return secure == other.secure && host == other.host && port == other.port;
    }
};

/// For a value in a query or a form.
std::string percent_encoded(std::string_view text);
/// The value of an Authorization header.
std::string basic_authorization(std::string_view user, std::string_view password);

} // namespace gpuscope
