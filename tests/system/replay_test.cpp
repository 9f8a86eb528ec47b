#include <csignal>

#include "base/text.hpp"
#include "product.hpp"

namespace gpuscope::test {
namespace {

class Viewer : public Monitor {
protected:
    Viewer() {
        use_real_proc();
        play(R"({"gpus": [{"utilization": 73}]})");
        sandbox.write("/work/.keep", "");
    }

    /// In the folder /work. The terminal stays, with what the program left on it.
    void start(const Words& arguments) {
        Words command{"new-session",
                      "-d",
                      "-x",
                      "150",
                      "-y",
                      "45",
                      "-c",
                      sandbox.path("/work"),
                      "sh",
                      "-c",
                      R"("$@"; echo "status $?"; read -r _)",
                      "sh",
                      program};
        command.insert(command.end(), arguments.begin(), arguments.end());
        tmux(command);
    }

    void record_job() const {
        const std::string script = R"("$0" mark load; sleep 1; "$0" mark train; sleep 1; exit 3)";
        ASSERT_EQ(run({"run", "-o", file, "--", "sh", "-c", script, program}).status, 3);
    }

    /// Those that the monitor has made.
    [[nodiscard]] Words recordings() const {
        Words paths;
        for (const std::string& name : list_directory(sandbox.path("/work")).value_or(Words())) {
            if (name.ends_with(".gpuscope")) {
                paths.push_back(sandbox.path("/work/" + name));
            }
        }
        return paths;
    }

    std::string file = sandbox.path("/job.gpuscope");
};

TEST_F(Viewer, ReplaysAJobToItsEndWithoutTheDriver) {
    record_job();
    sandbox.remove("/calls");
    start({"view", file});
    EXPECT_TRUE(shows("REPLAY  job.gpuscope.*Utilisation 73%.*└load.*└train.*END .*exit status 3"));
    press({"N"});
    EXPECT_TRUE(shows("PAUSED [^\n]* train"));
    press({"d"});
    EXPECT_TRUE(shows("REPLAY  job.gpuscope.*About this recording.*load.*train"));
    press({"q"});
    EXPECT_TRUE(shows("status 0"));
    EXPECT_FALSE(exists(sandbox.path("/calls")));
}

TEST_F(Viewer, SaysWhatLimitsTheJobWhereverItIsSought) {
    start({"demo", "starved"});
    ASSERT_TRUE(shows("REPLAY"));
    press({"G"});
    EXPECT_TRUE(shows("w host-cpu"));
    press({"w"});
    EXPECT_TRUE(shows("The job.*[Ww]aited for the CPU"));
    press({"w", "g"});
    EXPECT_TRUE(shows("w (unknown|idle)"));
}

TEST_F(Viewer, FollowsARecorderUntilItFinishes) {
    Child recorder(launch({"record", "-o", file, "--interval", "100ms"}));
    ASSERT_TRUE(eventually([&] { return exists(file); }));
    start({"view", file});
    EXPECT_TRUE(shows("Following the recorder"));
    play(R"({"gpus": [{"utilization": 41}]})");
    EXPECT_TRUE(shows("Utilisation 41%"));
    kill(recorder.pid(), SIGINT);
    EXPECT_TRUE(shows("END .*The recording is complete"));
}

TEST_F(Viewer, WithoutATerminalItPrintsTheReport) {
    record_job();
    EXPECT_EQ(output({"view", file}), output({"report", file}));
}

TEST_F(Viewer, AnUnknownDemoListsThoseThatThereAre) {
    const Child::Ending ending = run({"demo", "nonesuch"});
    EXPECT_EQ(ending.status, 1);
    EXPECT_THAT(ending.err, AllOf(HasSubstr("nonesuch"), HasSubstr("spin, starved")));
    EXPECT_THAT(output({"demo", "--list"}), HasSubstr("data loader"));
}

TEST_F(Viewer, AKeyRecordsTheMachineAndQuittingFinishesIt) {
    start({"--interval", "100ms", "--readonly"});
    ASSERT_TRUE(shows("R record"));
    press({"R"});
    ASSERT_TRUE(shows("REC  [^ ]*gpuscope"));
    press({"R"});
    ASSERT_TRUE(shows("Recorded [^ ]*gpuscope"));
    EXPECT_THAT(screen(), Not(HasSubstr("REC ")));
    press({"R"});
    ASSERT_TRUE(shows("REC  [^ ]*gpuscope"));
    press({"q"});
    ASSERT_TRUE(shows("full report: gpuscope report.*full report: gpuscope report.*status 0"));
    ASSERT_EQ(recordings().size(), 2U);
    for (const std::string& path : recordings()) {
        EXPECT_EQ(json({"report", path})["complete"], true);
    }
}

TEST_F(Viewer, ARecordingThatCannotStartIsSaidAndTheMonitorGoesOn) {
    play(R"({"gpus": [], "faults": {"nvmlInit": "no_permission"}})");
    start({"--interval", "100ms"});
    ASSERT_TRUE(shows("no permission"));
    sandbox.remove("/work");
    press({"R"});
    ASSERT_TRUE(shows("cannot be written"));
    play(R"({"gpus": [{"utilization": 73}]})"); // The message must outlast the coming of the GPUs.
    EXPECT_TRUE(shows("Utilisation 73%.*cannot be written"));
    EXPECT_THAT(screen(), Not(HasSubstr("REC ")));
}

} // namespace
} // namespace gpuscope::test
