#include "product.hpp"

#include "base/text.hpp"

namespace gpuscope::test {
namespace {

Child::Ending finish(const bench::Launch& launch) {
    return Child(launch).finish(60s).value_or(Child::Ending{.status = -1, .err = "it did not end"});
}

} // namespace

Product::Product()
    : environment{{"LD_LIBRARY_PATH", FAKE_DRIVER_FOLDER "/current"},
                  {"GPUSCOPE_FAKE_SCENARIO", sandbox.path("/scenario.json")},
                  {"GPUSCOPE_FAKE_LOG", sandbox.path("/calls")},
                  {"GPUSCOPE_HOST_ROOT", sandbox.path("")},
                  {"LC_ALL", "C.UTF-8"},
                  {"TERM", "xterm-256color"}} {
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                             "ZE_AFFINITY_MASK", "GPUSCOPE_VENDORS", "NO_COLOR", "COLORFGBG", "TMUX",
                             "KUBERNETES_SERVICE_HOST", "APPTAINER_CONTAINER", "SINGULARITY_CONTAINER"}) {
        environment[name] = std::nullopt;
    }
    play(R"({"gpus": [{}]})");
}

bench::Launch Product::launch(const Words& arguments, bool terminal) const {
    Words command{program};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return {.command = command, .environment = environment, .terminal = terminal};
}

Child::Ending Product::run(const Words& arguments) const {
    return finish(launch(arguments));
}

std::string Product::output(const Words& arguments) const {
    const Child::Ending ending = run(arguments);
    EXPECT_EQ(ending.status, 0) << ending.err;
    return ending.out;
}

Json Product::json(Words arguments) const {
    arguments.emplace_back("--json");
    return Json::parse(output(arguments));
}

Monitor::~Monitor() {
    tmux({"kill-server"});
}

std::string Monitor::tmux(const Words& arguments) const {
    Words command{TMUX_PROGRAM, "-u", "-f", "/dev/null", "-S", sandbox.path("/tmux")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return finish({.command = command, .environment = environment}).out;
}

void Monitor::open(const Words& arguments, int columns, int rows) {
    Words command{"new-session", "-d",         "-x",   std::to_string(columns), "-y", std::to_string(rows),
                  program,       "--interval", "100ms"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    tmux(command);
}

void Monitor::press(const Words& keys) const {
    for (const std::string& key : keys) {
        tmux({"send-keys", key});
    }
}

testing::AssertionResult Monitor::shows(const std::string& pattern) const {
    std::string seen;
    if (eventually([&] { return testing::Value(seen = screen(), testing::ContainsRegex(pattern)); })) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "no " << pattern << " on\n" << seen;
}

std::vector<int> Monitor::processes() const {
    return bench::process_tree(parse_number<int>(trim(tmux({"display-message", "-p", "#{pane_pid}"}))).value());
}

} // namespace gpuscope::test
