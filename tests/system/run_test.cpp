#include <csignal>

#include <sys/wait.h>

#include "base/text.hpp"
#include "process_tree.hpp"
#include "system/child_named.hpp"
#include "system/recording.hpp"

// `run` as a parent: the job must not notice it.

namespace gpuscope::test {
namespace {

class Run : public Recorded {
protected:
    [[nodiscard]] Child::Ending shell(const std::string& script) const {
        return Child({.command = {"bash", "-c", script}, .environment = environment}).finish(60s).value();
    }
    /// Prints each signal that it gets, and ends on SIGALRM.
    const std::string listener = R"(for s in INT TERM HUP USR1 USR2; do trap "echo $s" $s; done; trap exit ALRM
                                    mkfifo $S/pipe; exec 5<>$S/pipe; echo ready; while :; do read -t 0.01 -u 5; done)";
};

TEST_F(Run, PassesStreamsArgumentsAndStatus) {
    const auto ending = shell(R"(head -c 300000 /dev/urandom >$S/in
        gpuscope run -q -o $S/job.gpuscope -- sh -c 'cat; printf "%s|" "$@" >&2; exit 7' sh '[a,b]' ++ -- '' --help <$S/in >$S/out
        echo $?; cmp $S/in $S/out)");
    EXPECT_EQ(ending.status, 0);
    EXPECT_EQ(ending.out, "7\n");
    EXPECT_EQ(ending.err, "[a,b]|++|--||--help|");
    EXPECT_EQ(report()["exit_code"], 7);
    EXPECT_EQ(report()["complete"], true);
}

TEST_F(Run, TheJobInheritsOnlyTheMarksFile) {
    environment["look"] =
        "grep -e ^SigBlk -e ^SigIgn /proc/self/status; ls /proc/self/fd; ulimit -n; env | grep -v ^_=";
    const auto ending = shell(R"(trap '' USR1; exec 7</dev/null
        sh -c "$look" >$S/bare; gpuscope run -q -o $S sh -c "$look" >$S/ours; diff $S/bare $S/ours | grep '^[<>]')");
    ASSERT_THAT(ending.out, testing::MatchesRegex("> GPUSCOPE_MARKS=/[^\n]*\n"));
    EXPECT_FALSE(exists(std::string(trim(ending.out.substr(ending.out.find('/'))))));
}

TEST_F(Run, DiesOfTheJobsSignal) {
    Child job(launch(running("kill -SEGV $$")));
    siginfo_t info{};
    ASSERT_EQ(waitid(P_PID, static_cast<id_t>(job.pid()), &info, WEXITED | WNOWAIT), 0);
    EXPECT_EQ(info.si_code, CLD_KILLED);
    EXPECT_EQ(info.si_status, SIGSEGV);
    EXPECT_EQ(report()["signal"], SIGSEGV);
    EXPECT_EQ(report()["exit_code"], 128 + SIGSEGV);
}

TEST_F(Run, SaysWhyACommandCannotStart) {
    const auto missing = run({"run", "-o", file, "--", "no-such-program"});
    EXPECT_EQ(missing.status, 127);
    EXPECT_THAT(missing.err, HasSubstr("no-such-program: command not found"));
    EXPECT_THAT(run({"run", "--", "python train.py"}).err, HasSubstr("Remove the quotes"));
    EXPECT_EQ(run({"run", "-o", file, "--", sandbox.path("/scenario.json")}).status, 126);
    EXPECT_EQ(run({"run", "-o", file}).status, 2);
    EXPECT_FALSE(exists(file));
}

TEST_F(Run, EachSignalReachesTheJobOnceHoweverItIsSent) {
    Child job(launch(running(listener)));
    ASSERT_TRUE(job.read_until("ready\n", 30s));
    ASSERT_TRUE(report_comes(has_readings));
    const std::map<int, std::string> names{
        {SIGINT, "INT\n"}, {SIGTERM, "TERM\n"}, {SIGHUP, "HUP\n"}, {SIGUSR1, "USR1\n"}, {SIGUSR2, "USR2\n"}};
    for (const auto& [signal, name] : names) {
        // To `run` alone, to its group, and to every process, as Slurm does.
        const std::vector<std::vector<int>> ways{{job.pid()}, {-job.pid()}, bench::process_tree(job.pid())};
        for (const std::vector<int>& targets : ways) {
            for (const int pid : targets) {
                kill(pid, signal);
            }
            const std::string first = job.read(30s);
            EXPECT_EQ(first + job.read(150ms), name) << "sent to " << targets.size() << " from " << targets.front();
        }
    }
    kill(job.pid(), SIGALRM);
    EXPECT_EQ(job.finish(30s).value().out, "");
    EXPECT_EQ(report()["complete"], true);
    EXPECT_THAT(report()["events"], IsEmpty());
}

TEST_F(Run, TheJobKeepsItsTerminalAndJobControl) {
    sandbox.write("/job.sh", "trap 'echo got-$((40+2))' INT; test -t 0 -a -t 1 && echo on-a-terminal\n"
                             "until [ \"$line\" = bye ]; do read line; echo \"read $line.\"; done; exit 3");
    environment["PS1"] = "prompt> ";
    Child shell({.command = {"bash", "--norc", "-i"}, .environment = environment, .terminal = true});
    shell.type("gpuscope run -o $S/job.gpuscope -- bash $S/job.sh\n");
    ASSERT_TRUE(shell.read_until("on-a-terminal", 30s));
    ASSERT_TRUE(report_comes(has_readings));
    shell.type("\x1a");
    ASSERT_TRUE(shell.read_until("Stopped", 30s));
    shell.type("fg\n");
    ASSERT_TRUE(shell.read_until("job.sh", 30s));
    shell.type("one\n");
    ASSERT_TRUE(shell.read_until("read one.", 30s));
    shell.type("\x03");
    shell.type("two\n");
    ASSERT_TRUE(shell.read_until("got-42", 30s));
    shell.type("bye\n");
    EXPECT_THAT(shell.read_until("gpuscope report", 30s).value_or(""),
                AllOf(HasSubstr("The job failed"), Not(HasSubstr("got-42"))));
    EXPECT_EQ(report()["exit_code"], 3);
}

TEST_F(Run, NeverOverwritesWithoutForce) {
    sandbox.write("/job.gpuscope", "precious");
    const auto ending = run(running("true"));
    EXPECT_EQ(ending.status, 0);
    EXPECT_THAT(ending.err,
                AllOf(HasSubstr("exists"), HasSubstr("gpuscope report " + sandbox.path("/job-2.gpuscope"))));
    EXPECT_EQ(read_value(file), "precious");
    EXPECT_EQ(recorded("true", {"--force"})["complete"], true);
    EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms(0600));
}

TEST_F(Run, TasksThatWantOneNameAreToldOfFolders) {
    sandbox.write("/job.gpuscope", "another task's");
    EXPECT_THAT(run(running("true")).err, Not(HasSubstr("folder")));
    environment["RANK"] = "1";
    environment["WORLD_SIZE"] = "2";
    EXPECT_THAT(run(running("true")).err, HasSubstr("If -o ends with a /"));
}

TEST_F(Run, AJobWhoseFileCannotBeMadeIsRecordedElsewhere) {
    const auto ending = shell("cd $S; gpuscope run -o no/job.gpuscope -- sh -c 'gpuscope mark a; echo done; exit 5'");
    EXPECT_EQ(ending.status, 5);
    EXPECT_EQ(ending.out, "done\n");
    EXPECT_THAT(ending.err, AllOf(HasSubstr("cannot be written: No such file"), HasSubstr("goes to " + file)));
    EXPECT_EQ(report()["exit_code"], 5);
}

TEST_F(Run, TheJobGoesOnWithoutAPlaceToRecord) {
    file = "/dev/null";
    const auto ending = run(running("gpuscope mark a && echo b >>$GPUSCOPE_MARKS && echo done; exit 5"));
    EXPECT_EQ(ending.status, 5);
    EXPECT_EQ(ending.out, "done\n");
    EXPECT_THAT(ending.err, HasSubstr("/dev/null is not a regular file"));
}

TEST_F(Run, TheJobGoesOnWhenTheDiskFills) {
    environment["GPUSCOPE_FAKE_LOG"] = std::nullopt;
    const auto ending = shell(R"(ulimit -f 200; gpuscope run -o $S/job.gpuscope -- bash -c '
        sleep 1.5; yes x | head -n 50000 >>$GPUSCOPE_MARKS; echo done; exit 4')");
    EXPECT_EQ(ending.status, 4);
    EXPECT_EQ(ending.out, "done\n");
    EXPECT_THAT(ending.err, HasSubstr("job.gpuscope could not be finished"));
    EXPECT_EQ(report()["complete"], false);
}

TEST_F(Run, TheJobGoesOnWhenTheRecorderIsKilled) {
    Child job(
        launch(running("await done; yes x | head -n 300000 >>$GPUSCOPE_MARKS; gpuscope mark y && echo alive; exit 6")));
    ASSERT_TRUE(report_comes(has_readings));
    const int recorder = child_named(job.pid(), "gpuscope-record");
    ASSERT_GT(recorder, 0);
    kill(recorder, SIGKILL);
    sandbox.write("/done", "");
    const auto ending = job.finish(30s).value();
    EXPECT_EQ(ending.status, 6);
    EXPECT_EQ(ending.out, "alive\n");
    EXPECT_THAT(ending.err, HasSubstr("crashed or was killed"));
    EXPECT_EQ(report()["complete"], false);
    EXPECT_TRUE(report()["exit_code"].is_null());
}

TEST_F(Run, D2_AHungDriverHoldsUpNeitherTheStartNorTheEnd) {
    play(R"({"gpus": [{}], "faults": {"nvmlInit": "hang"}})");
    const auto ending = run(running("echo hello; exit 9"));
    EXPECT_EQ(ending.status, 9);
    EXPECT_EQ(ending.out, "hello\n");
    EXPECT_THAT(ending.err, HasSubstr("had not answered"));
    EXPECT_EQ(report()["complete"], true);
}

TEST_F(Run, ForceSparesTheJobsOwnScript) {
    sandbox.write("/job.sh", "true\n");
    const std::string script = sandbox.path("/job.sh");
    EXPECT_THAT(run({"run", "--force", "-o", script, "--", "sh", script}).err, HasSubstr("Give -o another name"));
    EXPECT_EQ(read_file(script), "true\n");
}

TEST_F(Run, D3_WithoutADriverItRecordsTheHost) {
    play(R"({"gpus": [], "faults": {"nvmlInit": "driver_not_loaded"}})");
    const Json result = recorded("sleep 0.3");
    EXPECT_THAT(result["gpus"], IsEmpty());
    EXPECT_THAT(result["notes"].dump(), HasSubstr("not loaded"));
    EXPECT_GT(result["host"]["metrics"]["memory_total_bytes"]["max"], 0);
}

TEST_F(Run, WorksAsTheFirstProcess) {
    const std::string unshare = "unshare --user --map-root-user --pid --fork --mount-proc ";
    if (shell(unshare + "true").status != 0) {
        GTEST_SKIP() << "This user may not make namespaces.";
    }
    const auto ending = shell(unshare + R"(gpuscope run -o $S/job.gpuscope -- bash -c '
        trap "kill -KILL $$" TERM; (sleep 0.01 &); sleep 0.5; ! grep -l "^State:.Z" /proc/*/status || exit 1
        kill -TERM $PPID; [ $PPID = 1 ] && while :; do sleep 0.02; done')");
    EXPECT_EQ(ending.status, 128 + SIGKILL) << ending.err;
    EXPECT_EQ(report()["subject"], "command");
}

TEST_F(Run, SaysThatADaemonsContainerIsNotFollowed) {
    sandbox.link("/docker", "/bin/true");
    const auto ending = run({"run", "-o", file, "--", sandbox.path("/docker"), "run", "image"});
    EXPECT_THAT(ending.err, HasSubstr("The whole machine is recorded"));
    EXPECT_EQ(report()["subject"], "machine");
    EXPECT_EQ(report()["exit_code"], 0);
}

} // namespace
} // namespace gpuscope::test
