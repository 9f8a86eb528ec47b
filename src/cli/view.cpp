
#include "cli/display.hpp"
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
        return show_report(input);
    }
    const auto recording = open_input(input);
    RETURN_IF_FAILED(recording);
    const RecordingInfo& info = (*recording)->info();
    const Excerpt excerpt{**recording, input.from_in(info), input.to_in(info)};
    return tui::run_replay(excerpt, input.name(), display.appearance,
                           {.files = input.files, .from = input.from, .to = input.to})
        .map([] { return exit_ok; });
}

Command view_command() {
    const auto options = std::make_shared<ViewArguments>();
    return {"view", together({input_options(options->input), display_options(options->display)}),
            [options] { return run_view(options->input, options->display); }};
}

} // namespace gpuscope::cli
