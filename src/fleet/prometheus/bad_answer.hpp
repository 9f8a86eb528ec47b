#pragma once

// Explains an answer that is not the result of a query: Prometheus refused, or the URL leads to something else.

#include <optional>
#include <string>
#include <string_view>

#include "fleet/prometheus/reply.hpp"
#include "platform/http_client.hpp"

namespace gpuscope::prometheus {

/// A server's own words, fit to be shown. A proxy may repeat the request's headers in them.
std::string server_text(std::string text, std::string_view authorization);

/// `reply` is the response's body, if that has the form of Prometheus's API.
Failure explain_answer(const HttpResponse& response, const std::optional<Reply>& reply, const HttpOptions& options);

} // namespace gpuscope::prometheus
