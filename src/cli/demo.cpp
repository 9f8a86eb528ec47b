#include <algorithm>

#include "base/text.hpp"
#include "cli/display.hpp"
#include "cli/output.hpp"

namespace gpuscope::cli {
namespace {

struct DemoArguments {
    std::string name{demos().front().name};
    bool list = false;
    Display display;
};

Option demo_option(std::string& target) {
    return {"NAME", "NAME", formatted("One of {}. The default is {}", join(demos(), ", ", &Demo::name), target),
            [&target](std::string_view name) -> Result<void> {
                target = name.substr(name.starts_with("demo:") ? name.find(':') + 1 : 0);
                return {};
            }};
}

Result<int> list_demos() {
    TextLines out = output_lines();
    int width = 0;
    for (const Demo& demo : demos()) {
        width = std::max(width, static_cast<int>(demo.name.size()));
    }
    for (const Demo& demo : demos()) {
        out.paragraph({std::string(demo.description)}, {{padded(demo.name, width + 2), Tone::strong}});
    }
    return print(out);
}

} // namespace

Command demo_command() {
    const auto options = std::make_shared<DemoArguments>();
    const Option list = flag("-l,--list", "List the examples and what each shows", options->list);
    const auto run = [options] {
        return options->list ? list_demos() : run_view({.files = {"demo:" + options->name}}, options->display);
    };
    return {"demo", together({{demo_option(options->name), list}, display_options(options->display)}), run};
}

} // namespace gpuscope::cli
