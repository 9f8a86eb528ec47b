#include "server/routes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "present/html/page.hpp"
#include "server/answers.hpp"

namespace gpuscope::server {
namespace {

void submit(Workers& workers, std::string_view name, Answer (*answer)(const ApiRequest&), const ApiRequest& question) {
    const auto job = [answer, question] {
        if (question.reply->gone()) {
            return;
        }
        const auto part = question.source.part(question.target);
        Answer answered =
            part ? answer({*part ? **part : question.source, question.target, question.reply}) : part.error();
        if (!answered || *answered) {
            question.reply->send(answered ? std::move(**answered)
                                          : error_response(Status::bad_request, answered.error()));
        }
    };
    if (!workers.submit(job)) {
        question.reply->send(
            error_response(Status::unavailable, {formatted("The server is busy with other requests like {}.", name),
                                                 "Try again when they have ended."}));
    }
}

} // namespace

void Routes::scrape(const Request& request, Target target, const std::shared_ptr<Reply>& reply) {
    if (auto refusal = guard_.scrape_refusal(request, target, metrics_.token)) {
        reply->send(std::move(*refusal));
    } else {
        submit(scrapes_, "/metrics", answer_metrics, {source_, std::move(target), reply});
    }
}

void Routes::handle(const Request& request, const std::shared_ptr<Reply>& reply) {
    struct Route {
        std::string_view name;
        Workers Routes::* workers;
        Answer (*answer)(const ApiRequest&);
    };
    static constexpr auto routes = std::to_array<Route>({
        {"meta", &Routes::quick_, answer_meta},
        {"snapshot", &Routes::quick_, answer_snapshot},
        {"events", &Routes::quick_, answer_events},
        {"info", &Routes::descriptions_, answer_info},
        {"doctor", &Routes::descriptions_, answer_doctor},
        {"series", &Routes::plots_, answer_series},
        {"report", &Routes::reports_, answer_report},
        {"fleet", &Routes::reports_, answer_fleet},
        {"hosts", &Routes::quick_, answer_hosts},
        {"csv", &Routes::downloads_, answer_csv},
    });

    Target target = Target::parse(request.target);
    if (target.path.ends_with("/metrics") && !target.path.ends_with("/api/metrics")) {
        scrape(request, std::move(target), reply);
        return;
    }
    if (metrics_.only) {
        reply->send(
            error_response(Status::not_found, {"This server was started with --metrics-only.", "Get /metrics."}));
        return;
    }
    const std::size_t name_at = target.path.rfind('/') + 1;
    const std::string name = target.path.substr(name_at);
    const bool wants_page = name.empty() || !target.path.substr(0, name_at).ends_with("/api/");
    auto refusal = guard_.refusal(request, target);
    // The page holds no data. A browser that is refused gets it too, so that it can say what to do.
    if (wants_page && (!refusal || (refusal->status == Status::forbidden && contains(request.accept, "text/html")))) {
        reply->send({.status = refusal ? Status::forbidden : Status::ok,
                     .type = "text/html; charset=utf-8",
                     .body = page_html("null")});
        return;
    }
    if (refusal) {
        reply->send(std::move(*refusal));
        return;
    }
    const auto* const route = std::ranges::find(routes, name, &Route::name);
    if (route == routes.end()) {
        reply->send(error_response(Status::not_found, {formatted("There is no api/{}.", name),
                                                       formatted("There are: {}.", join(routes, ", ", &Route::name))}));
        return;
    }
    submit(this->*route->workers, "api/" + name, route->answer, {source_, std::move(target), reply});
}

} // namespace gpuscope::server
