#include "cli/command.hpp"
#include "cli/output.hpp"
#include "present/terminal/causes_text.hpp"

namespace gpuscope::cli {

Command causes_command() {
    return {"causes", {}, [] { return print(causes_markdown()); }};
}

} // namespace gpuscope::cli
