#include <memory>

#include "cli/display.hpp"
#include "cli/hosts.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"
#include "cli/snapshot.hpp"
#include "tui/hosts_monitor.hpp"
#include "tui/monitor.hpp"

namespace gpuscope::cli {
namespace {

struct MonitorArguments {
    Scope scope;
    Display display;
    bool readonly = false;
};

void tell(const record::News& news) {
    if (news.kind == record::News::Kind::finished) {
        print_next_steps(news.text, "");
    } else {
        complain(news.text);
    }
}

Result<int> run_monitor(const MonitorArguments& options) {
    if (!prepare_display(options.display)) {
        return run_snapshot({.scope = options.scope});
    }
    if (!options.scope.hosts.empty()) {
        return tui::run_hosts_monitor(remote_options(options.scope), options.scope.selection,
                                      options.display.appearance)
            .map([] { return exit_ok; });
    }
    return tui::run_monitor({.sampler = options.scope.sampler,
                             .selection = options.scope.selection,
                             .appearance = options.display.appearance,
                             .readonly = options.readonly,
                             .tell = tell})
        .map([] { return exit_ok; });
}

} // namespace

Command monitor_command() {
    const auto options = std::make_shared<MonitorArguments>();
    Scope& scope = options->scope;
    const Option readonly = flag("--readonly", "Disable the keys that send signals to processes", options->readonly);
    const std::vector<Option> all{
        hosts_option(scope),     gpu_option(scope),  visible_option(scope),   user_option(scope),     pid_option(scope),
        container_option(scope), pod_option(scope),  namespace_option(scope), interval_option(scope), readonly,
        no_gpm_option(scope),    wake_option(scope), timeout_option(scope)};
    return {"gpuscope", together({all, display_options(options->display)}), [options] { return run_monitor(*options); },
            nullptr, [options] { return check_scope(options->scope); }};
}

} // namespace gpuscope::cli
