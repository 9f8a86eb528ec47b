#include "server/serve.hpp"

#include "platform/environment.hpp"
#include "platform/signals.hpp"

namespace gpuscope::server {
namespace {

Result<void> run_loop(Source& source, const SignalQueue& signals, const std::function<Result<void>()>& announce) {
    for (bool announced = false;;) {
        if (!announced && source.ready()) {
            announced = true;
            RETURN_IF_FAILED(announce());
        }
        PollSet poll;
        poll.watch(signals.fd());
        source.watch(poll);
        poll.wait();
        // Under nohup it outlives its terminal.
        if (const auto signal = poll.ready(signals.fd()) ? signals.take() : std::nullopt;
            signal && (signal != SIGHUP || !is_ignored(SIGHUP))) {
            return {};
        }
        RETURN_IF_FAILED(source.advance(poll));
    }
}

} // namespace

Result<void> serve(const ServeOptions& options) {
    const SignalQueue signals{SIGINT, SIGTERM, SIGHUP}; // Before any thread, so that none takes them.
    const auto listening = HttpServer::listen(options.listen, safety_headers());
    RETURN_IF_FAILED(listening);
    HttpServer& http = **listening;
    std::vector<std::string> names = options.allowed_hosts;
    names.insert(names.end(), {hostname(), options.listen.host});

    // Both hold replies, so they end before the server does, and the workers before their source.
    const auto opened = options.open_source();
    RETURN_IF_FAILED(opened);
    const std::unique_ptr<Source>& source = *opened;
    Routes routes(Guard(options.token, http.address(), names), options.metrics, *source);
    http.start([&](const Request& request, const std::shared_ptr<Reply>& reply) { routes.handle(request, reply); });
    Result<void> result = run_loop(*source, signals, [&] { return options.announce(http.address()); });
    http.stop();
    source->stop();
    return result;
}

} // namespace gpuscope::server
