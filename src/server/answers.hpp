#pragma once

// One function for each route of docs/reference/api.md. They run on workers.

#include "server/source.hpp"

namespace gpuscope::server {

struct ApiRequest {
    Source& source;
    Target target;
    std::shared_ptr<Reply> reply;
};

/// The response to send, or none if a stream has been sent. A failure is that of a parameter.
using Answer = Result<std::optional<Response>>;

Answer answer_meta(const ApiRequest& question);
Answer answer_snapshot(const ApiRequest& question);
Answer answer_events(const ApiRequest& question);
Answer answer_info(const ApiRequest& question);
Answer answer_doctor(const ApiRequest& question);
Answer answer_series(const ApiRequest& question);
Answer answer_report(const ApiRequest& question);
Answer answer_fleet(const ApiRequest& question);
Answer answer_hosts(const ApiRequest& question);
Answer answer_csv(const ApiRequest& question);
Answer answer_metrics(const ApiRequest& question);

} // namespace gpuscope::server
