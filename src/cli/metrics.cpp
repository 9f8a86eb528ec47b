#include "cli/command.hpp"
#include "cli/output.hpp"
#include "present/export/column_types.hpp"
#include "present/terminal/metrics_text.hpp"

namespace gpuscope::cli {

Command metrics_command() {
    const auto types = std::make_shared<bool>(false);
    return {"metrics",
            {flag("--column-types", "Print the types of the columns in exported tables instead, as JSON", *types)},
            [types] { return print(*types ? exports::column_types_json() : metrics_markdown()); }};
}

} // namespace gpuscope::cli
