#include <algorithm>

#include "base/text.hpp"
#include "cli/common.hpp"
#include "cli/fleet.hpp"
#include "cli/hosts.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "platform/file.hpp"
#include "server/file_source.hpp"
#include "server/fleet_source.hpp"
#include "server/guard.hpp"
#include "server/hosts_source.hpp"
#include "server/live_source.hpp"
#include "server/serve.hpp"

namespace gpuscope::cli {
namespace {

using server::Address;

struct ServeArguments {
    Input input;
    FleetInput fleet;
    Scope scope;
    server::ServeOptions serve;
    prometheus::Options metrics{.host = hostname()};
    std::string token_file;
    std::string metrics_token_file;
    std::string live_option;    ///< the last that was given of those that only a live server has
    std::string metrics_option; ///< of those for /metrics
    std::string log_option;     ///< and of those for logs
};

Result<std::string> token_from(std::string_view place, std::string_view text) {
    return server::checked_token(text).map_error(
        [&](const Failure& failure) { return Failure{formatted("{}: {}", place, failure.cause), failure.remedy}; });
}

Result<std::string> token_in_file(const std::string& path, std::string_view option) {
    const auto text = read_file(path);
    return text ? token_from(path, *text)
                : fail(formatted("{} cannot be read.", path),
                       formatted("Give {} a regular file that holds the token.", option));
}

/// It is never an argument, because every user of the machine can read those.
Result<std::string> token_of(const ServeArguments& options) {
    if (!options.token_file.empty()) {
        return token_in_file(options.token_file, "--token-file");
    }
    const std::string given = environment_variable("GPUSCOPE_TOKEN").value_or("");
    return given.empty() ? server::make_token() : token_from("GPUSCOPE_TOKEN", given);
}

/// Empty if /metrics needs none. It is not the page's, which opens command lines too.
Result<std::string> metrics_token_of(const ServeArguments& options) {
    if (!options.metrics_token_file.empty()) {
        return token_in_file(options.metrics_token_file, "--metrics-token-file");
    }
    // Whoever gives the only route a token means it to be asked for.
    return options.serve.metrics.only && !options.token_file.empty() ? token_of(options) : std::string();
}

std::string called(const Address& bound) {
    return Address{bound.is_wildcard() ? hostname() : bound.host, bound.port}.text();
}

Result<void> announce_metrics(const Address& bound) {
    return print(formatted("http://{}/metrics\n", called(bound))).map([&](int) {
        if (bound.is_loopback()) {
            complain(
                formatted("Only this machine can reach that address. To allow other machines, add --listen 0.0.0.0:{}.",
                          bound.port));
        }
    });
}

Result<void> announce(const Address& bound, const std::string& token) {
    return print(formatted("http://{}/?token={}\n", called(bound), token)).map([&](int) {
        complain("Open that URL in a browser. Press Ctrl-C to stop the server.");
        complain(
            bound.is_loopback()
                ? formatted("To open it from another machine, first run this on that machine: ssh -N -L {}:{} {}",
                            bound.port, bound.text(), hostname())
                : "Other machines can reach the server, and the token is sent unencrypted. An SSH tunnel is safer.");
    });
}

Result<int> run_serve(const ServeArguments& options) {
    allow_many_open_files();
    server::ServeOptions serve = options.serve;
    const auto token = token_of(options);
    const auto metrics_token = metrics_token_of(options);
    RETURN_IF_FAILED(token);
    RETURN_IF_FAILED(metrics_token);
    serve.token = *token;
    serve.metrics.token = *metrics_token;
    serve.announce = [&](const Address& bound) {
        return serve.metrics.only ? announce_metrics(bound) : announce(bound, *token);
    };
    if (const FleetInput& fleet = options.fleet; fleet.wanted()) {
        serve.open_source = [&] { return server::fleet_source(fleet.access, fleet.question.since); };
        RETURN_IF_FAILED(check_access(fleet.access));
        RETURN_IF_FAILED(prometheus::try_access(fleet.access));
    } else if (const Input& input = options.input; !input.files.empty()) {
        const auto open = [&input] { return open_readers(input, server::fewest_readers, server::enough_readers); };
        serve.open_source = [&input, open] { return server::file_source({input.name(), input.files, open}); };
    } else if (!options.scope.hosts.empty()) {
        serve.open_source = [&] {
            return server::hosts_source(remote_options(options.scope), options.scope.selection);
        };
    } else {
        serve.open_source = [&] {
            return server::live_source(options.scope.sampler, options.scope.selection, options.metrics,
                                       serve.metrics.only);
        };
    }
    return server::serve(serve).map([] { return exit_ok; });
}

std::vector<Option> server_options(ServeArguments& options) {
    Option files = arguments("FILE", "A recording, a job's folder, a log, or demo:NAME (default: this machine, live)",
                             options.input.files);
    files.required = false;
    Option interval = interval_option(options.scope);
    interval.help += ". Also used for a log without timestamps";
    interval.set = [set = interval.set, &options](const std::string& text) {
        return set(text).map([&] { options.input.log.interval = options.scope.sampler.interval; });
    };
    return {files,
            parsed_option("-l,--listen", "HOST:PORT",
                          "The address, or just the port (default: 127.0.0.1:9477). Port 0 picks any free port",
                          options.serve.listen, Address::parse),
            {"--allow-host", "NAME", "Also accept requests for this host name, such as a proxy's. May be repeated",
             [&options](const std::string& text) -> Result<void> {
                 if (options.serve.allowed_hosts.emplace_back(server::host_of(text)).empty()) {
                     return fail(formatted("'{}' is not a host name.", text), "Give a name such as hub.example.org.");
                 }
                 return {};
             }},
            text_option("--token-file", "FILE",
                        "Read the access token from this file (default: GPUSCOPE_TOKEN, or else a random token)",
                        options.token_file),
            interval};
}

std::vector<Option> metrics_options(ServeArguments& options) {
    return {
        flag("--metrics-only", "Serve only /metrics, without the page", options.serve.metrics.only),
        {"--dcgm-names", "[=VERSION]",
         "Add dcgm-exporter's names to /metrics. VERSION is 4.8 (the default), 4.9 or both",
         [&options](const std::string& text) -> Result<void> {
             prometheus::DcgmVersions& versions = options.metrics.dcgm_names;
             versions = {.older = text.empty() || text == "4.8" || text == "both",
                         .newer = text == "4.9" || text == "both"};
             return versions.older || versions.newer
                        ? Result<void>()
                        : fail(formatted("'{}' is not a set of dcgm-exporter's names.", text),
                               "Write --dcgm-names=4.8, =4.9 or =both.");
         }},
        {"--process-metrics", "COUNT", "Add series to /metrics for the COUNT processes that use the most GPU memory",
         [&options](const std::string& text) -> Result<void> {
             constexpr std::size_t most = 1000;
             options.metrics.most_processes = parse_number<std::size_t>(text).value_or(most + 1);
             if (options.metrics.most_processes > most) {
                 return fail(formatted("'{}' is not a number from 0 to {}.", text, most), "Give a number such as 32.");
             }
             return {};
         }},
        text_option("--host-label", "NAME", "This machine's name in /metrics (default: its host name)",
                    options.metrics.host, Failure{"The name is empty.", "Give a name such as node17."}),
        // An unset variable in a script must not leave it open.
        text_option(
            "--metrics-token-file", "FILE", "Require the token in this file for /metrics (default: no token is needed)",
            options.metrics_token_file, Failure{"The file's name is empty.", "Give a file that holds the token."})};
}

Result<void> check_serve(const ServeArguments& options) {
    if (options.fleet.wanted() && (!options.live_option.empty() || options.input.log.interval)) {
        return fail(formatted("{} applies only to live machines, and cannot be combined with --prometheus.",
                              options.live_option.empty() ? "--interval" : options.live_option),
                    "Leave one out.");
    }
    if (!options.input.files.empty() && !options.live_option.empty()) {
        return fail(
            formatted("{} applies only to live machines, and cannot be combined with a FILE.", options.live_option),
            "Leave one out.");
    }
    if (!options.scope.hosts.empty() && !options.metrics_option.empty()) {
        return fail(formatted("{} cannot be combined with --hosts, which serves no /metrics.", options.metrics_option),
                    "For Prometheus, run `gpuscope serve --metrics-only` on each host.");
    }
    if (options.input.files.empty() && !options.log_option.empty()) {
        return fail(formatted("{} applies only to a log.", options.log_option),
                    "Give a log as FILE, or leave the option out.");
    }
    return check_fleet_options(options.fleet, options.input);
}

} // namespace

Command serve_command() {
    const auto options = std::make_shared<ServeArguments>();
    Command command{
        .name = "serve",
        .options = server_options(*options),
        .run = [options] { return run_serve(*options); },
        .check = [options] { return check_serve(*options).and_then([&] { return check_scope(options->scope); }); }};
    for (const auto make : {hosts_option, gpu_option, visible_option, user_option, pid_option, container_option,
                            pod_option, namespace_option, no_gpm_option, wake_option, timeout_option}) {
        command.options.push_back(noted(make(options->scope), options->live_option));
        command.options.back().group = "Options for showing this machine, or several";
    }
    for (const Option& option : under_heading("Options for /metrics", metrics_options(*options))) {
        command.options.push_back(noted(noted(option, options->metrics_option), options->live_option));
    }
    std::ranges::move(fleet_options(options->fleet), std::back_inserter(command.options));
    for (const Option& option : log_options(options->input.log)) {
        if (option.names != "--interval") {
            command.options.push_back(noted(option, options->log_option));
        }
    }
    return command;
}

} // namespace gpuscope::cli
