#include "store/reader.hpp"
#include "support/recordings.hpp"
#include "system/recording.hpp"

// Whether a job waits for a person, on a real terminal.

namespace gpuscope::test {
namespace {

class Prompts : public Recorded {
protected:
    Child interactive_shell() {
        environment["PS1"] = "prompt> ";
        environment["TERM"] = "xterm";
        return Child({.command = {"bash", "--norc", "-i"}, .environment = environment, .terminal = true});
    }
    /// Waits until the growing recording ends with this reading.
    [[nodiscard]] bool comes(double percent) const {
        return eventually([&] {
            const auto recording = store::open_recording(file);
            const std::vector<Sample> samples = recording ? samples_of(**recording) : std::vector<Sample>();
            return !samples.empty() && samples.back().job.readings["prompt_percent"] == percent;
        });
    }

    std::string wait_for_done = "until [ -e $S/done ]; do sleep 0.05; done";
};

TEST_F(Prompts, ALineEditorWaitsOnlyAtItsPromptAndLosesNoKey) {
    const Child shell = interactive_shell();
    Child recorder(launch({"record", "--pid", std::to_string(shell.pid()), "-o", file}));
    shell.type("echo $((40+");
    ASSERT_TRUE(comes(100));
    shell.type("2))-typed; " + wait_for_done + "\n");
    EXPECT_TRUE(shell.read_until("42-typed", 30s));
    EXPECT_TRUE(comes(0));
    sandbox.write("/done", "");
    EXPECT_TRUE(comes(100));
    shell.type("exit\n");
    EXPECT_EQ(recorder.finish(60s).value().status, 0);
}

TEST_F(Prompts, APlainReadOfTheTerminalWaitsToo) {
    if (!exists("/proc/self/wchan")) {
        GTEST_SKIP() << "THIS KERNEL HAS NO wchan";
    }
    sandbox.write("/job.sh", wait_for_done + "; read line; echo \"read $line.\"");
    const Child shell = interactive_shell();
    shell.type("gpuscope run -o $S/job.gpuscope -- bash $S/job.sh\n");
    ASSERT_TRUE(comes(0));
    sandbox.write("/done", "");
    EXPECT_TRUE(comes(100));
    shell.type("one\n");
    EXPECT_THAT(shell.read_until("gpuscope report", 30s).value_or(""), HasSubstr("read one."));
}

TEST_F(Prompts, TheShellsPromptIsNotThatOfAJobInTheBackground) {
    sandbox.write("/job.sh", wait_for_done);
    const Child shell = interactive_shell();
    shell.type("gpuscope run -o $S/job.gpuscope -- bash $S/job.sh &\n");
    EXPECT_TRUE(report_comes([](Json now) { return now["duration_seconds"] > 1.5; }));
    sandbox.write("/done", "");
    ASSERT_TRUE(shell.read_until("gpuscope report", 30s));
    EXPECT_EQ(report()["job"]["metrics"]["prompt_percent"]["max"], 0);
}

TEST_F(Prompts, WithoutATerminalItIsUnknown) {
    EXPECT_FALSE(recorded("sleep 0.3")["job"]["metrics"]["prompt_percent"]["max"].is_number());
}

} // namespace
} // namespace gpuscope::test
