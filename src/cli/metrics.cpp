#include "cli/command.hpp"
#include "cli/output.hpp"
#include "present/terminal/metrics_text.hpp"

namespace gpuscope::cli {

Command metrics_command() {
    return {"metrics", "List the metrics and what they mean", {}, [] { return print(metrics_markdown()); }};
}

} // namespace gpuscope::cli
