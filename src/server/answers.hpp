#pragma once

// One function for each route of docs/api.md. They run on workers, and each sends one response.

#include "server/source.hpp"

namespace gpuscope::server {

struct ApiRequest {
    Source& source;
    Target target;
    std::shared_ptr<Reply> reply;
};

void answer_meta(const ApiRequest& question);
void answer_snapshot(const ApiRequest& question);
void answer_events(const ApiRequest& question);
void answer_info(const ApiRequest& question);
void answer_doctor(const ApiRequest& question);
void answer_series(const ApiRequest& question);
void answer_report(const ApiRequest& question);
void answer_fleet(const ApiRequest& question);
void answer_csv(const ApiRequest& question);
void answer_metrics(const ApiRequest& question);

} // namespace gpuscope::server
