#include "remote/stream.hpp"

#include <memory>

#include <unistd.h>

#include "cli/common.hpp"
#include "cli/output.hpp"
#include "sampler/sampler.hpp"

namespace gpuscope::cli {
namespace {

struct StreamArguments {
    Scope scope;
    bool once = false;
    bool counters = false;
};

Result<int> run_stream(const StreamArguments& options) {
    remote::StreamWriter writer;
    RETURN_IF_FAILED(print(remote::StreamWriter::opening()));
    if (options.once) { // It asks all that `pick` asks, because it must tell whether a GPU is free.
        return print(writer.text_of(
            take_snapshot(options.scope.sampler, {.counters = options.counters, .properties = true, .cuda = true})));
    }
    Sampler sampler(options.scope.sampler, {.continuous = true, .energy_period = 5min, .xids = true});
    sampler.keep_described();
    for (;;) {
        PollSet poll;
        poll.watch_hangup(STDOUT_FILENO); // It ends with the connection, however long the interval is.
        sampler.watch(poll);
        poll.wait();
        if (poll.hung_up(STDOUT_FILENO)) {
            return exit_ok;
        }
        if (sampler.advance(poll)) {
            RETURN_IF_FAILED(print(writer.text_of(sampler.sample())));
        }
    }
}

Result<void> check_stream_format(const std::string& text) {
    if (parse_number<int>(text) != remote::stream_format) {
        return fail(formatted("This release cannot write format '{}'.", text),
                    formatted("Give {}, or update gpuscope.", remote::stream_format));
    }
    return {};
}

} // namespace

Command stream_command() {
    const auto options = std::make_shared<StreamArguments>();
    Scope& scope = options->scope;
    return {"stream",
            {{"--format", "N", "The version of the format (default: 1)", check_stream_format},
             flag("--once", "Write one sample, and exit", options->once),
             flag("--counters", "With --once, also measure SM activity, PCIe traffic and CPU use", options->counters),
             interval_option(scope),
             no_gpm_option(scope),
             wake_option(scope),
             timeout_option(scope)},
            [options] { return run_stream(*options); }};
}

} // namespace gpuscope::cli
