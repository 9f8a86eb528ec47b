#include "cli/view.hpp"

#include "cli/report.hpp"
#include "tui/replay.hpp"

namespace gpuscope::cli {
namespace {

struct ViewArguments {
    Input input;
    Display display;
};

} // namespace

Result<int> run_view(const Input& input, const Display& display) {
    if (!prepare_display(display)) {
        return print_report(input);
    }
    return open_input(input)
        .and_then([&](const std::unique_ptr<Recording>& recording) {
            const RecordingInfo& info = recording->info();
            return tui::run_replay({*recording, input.from_in(info), input.to_in(info)}, input.name(),
                                   display.appearance);
        })
        .map([] { return exit_ok; });
}

Command view_command() {
    const auto options = std::make_shared<ViewArguments>();
    Command command{"view", "Replay a recording or a log in the monitor", input_options(options->input),
                    [options] { return run_view(options->input, options->display); }};
    add_display_options(command.options, options->display);
    return command;
}

} // namespace gpuscope::cli
