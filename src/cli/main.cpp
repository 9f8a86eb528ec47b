#include <string_view>

#include "cli/command.hpp"
#include "cli/glance.hpp"
#include "cli/hang_check.hpp"
#include "cli/report.hpp"
#include "cli/why.hpp"
#include "glance/stall_watch.hpp"
#include "gpu/backend.hpp"
#include "gpu/cuda/copier.hpp"
#include "gpu/cuda/helper_main.hpp"
#include "platform/environment.hpp"
#include "platform/helper.hpp"
#include "record/hang_watch.hpp"
#include "record/recorder_process.hpp"
#include "record/signal_listener.hpp"
#include "tui/line_finder.hpp"

int main(int argc, char** argv) {
    using namespace gpuscope;
    const std::string_view role = argc > 0 ? argv[0] : "";
    for (const gpu::Backend& backend : gpu::backends()) {
        if (role == backend.helper_role) {
            gpu::helper_main(backend);
        }
    }
    if (role == cuda::helper_role) {
        cuda::helper_main();
    }
    if (role == cuda::copier_role) {
        cuda::copier_main();
    }
    if (role == record::signal_listener_role) {
        record::signal_listener_main();
    }
    adopt_locale();
    if (role == record::recorder_role) {
        record::recorder_main(cli::summary_text);
    }
    if (role == record::hang_check_role) {
        cli::hang_check_main();
    }
    if (role == glance::stall_role) {
        cli::stall_main();
    }
    if (role == tui::lines_role) {
        cli::lines_main();
    }
    const cli::Command monitor = cli::monitor_command();
    std::vector<cli::Command> commands{
        cli::run_command(),    cli::why_command(),    cli::report_command(), cli::compare_command(),
        cli::demo_command(),   cli::record_command(), cli::mark_command(),   cli::view_command(),
        cli::serve_command(),  cli::export_command(), cli::import_command(), cli::snapshot_command(),
        cli::pick_command(),   cli::info_command(),   cli::doctor_command(), cli::bandwidth_command(),
        cli::stream_command(), cli::causes_command(), cli::metrics_command()};
    commands.push_back(cli::manual_command(monitor, commands));
    commands.push_back(cli::completion_command(monitor, commands));
    const int status = cli::dispatch(argc, argv, monitor, commands);
    finish_helpers();
    return status;
}
