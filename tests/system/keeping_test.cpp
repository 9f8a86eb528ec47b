#include <csignal>

#include "base/text.hpp"
#include "store/database.hpp"
#include "system/child_named.hpp"
#include "system/recording.hpp"

// A recording and its steps are kept whole, whatever the job does to its folders and whatever runs short.

namespace gpuscope::test {
namespace {

class Keeping : public Recorded {
protected:
    Keeping() {
        for (const char* folder : {"/out", "/work", "/tmp"}) {
            std::filesystem::create_directory(sandbox.path(folder));
        }
        file = sandbox.path("/out/job.gpuscope");
        environment["TMPDIR"] = sandbox.path("/tmp");
    }

    /// Runs the script from the folder `work`, once the recording has readings. `before` is for the shell that starts
    /// it.
    Child::Ending run_later(const std::string& script, const std::string& before = ":",
                            const Words& wrapper = {}) const {
        bench::Launch how =
            launch(running("gpuscope mark first; await go; " + script + "; gpuscope mark last; exit 4"));
        how.command.insert(how.command.begin(), {"/bin/sh", "-c", before + R"(; cd $S/work; exec "$@")", "sh"});
        how.command.insert(how.command.begin(), wrapper.begin(), wrapper.end());
        Child job(how);
        EXPECT_TRUE(report_comes(has_readings));
        sandbox.write("/go", "");
        return job.finish(120s).value();
    }
    void expect_whole() const {
        const Json result = report();
        EXPECT_EQ(result["complete"], true);
        EXPECT_EQ(result["exit_code"], 4);
        EXPECT_THAT(steps_of(result), ElementsAre(testing::Key("first"), testing::Key("last")));
    }
};

TEST_F(Keeping, AFolderThatTheJobRemovesIsMadeAgainOnlyAfterItsEnd) {
    const auto ending = run_later("rm -r $S/out; await work/job.gpuscope; test -e $S/out && echo made");
    EXPECT_EQ(ending.out, "");
    EXPECT_THAT(ending.err, HasSubstr("back in " + file));
    expect_whole();
    EXPECT_THAT(list_directory(sandbox.path("/work")).value(), IsEmpty());
}

TEST_F(Keeping, AFileThatTheJobEmptiesIsBegunAgainAndTheLossIsTold) {
    const auto ending = run_later(": >$S/out/job.gpuscope; until [ -s $S/out/job.gpuscope ]; do sleep 0.05; done");
    EXPECT_THAT(ending.err, HasSubstr("Another program emptied"));
    const Json result = report();
    EXPECT_EQ(result["exit_code"], 4);
    EXPECT_THAT(result["notes"].dump(), HasSubstr("is lost"));
    EXPECT_TRUE(steps_of(result).contains("last"));
}

TEST_F(Keeping, ARecordingFollowsItsFolderToANewName) {
    const auto ending = run_later("mv $S/out $S/final");
    file = sandbox.path("/final/job.gpuscope");
    EXPECT_THAT(ending.err, HasSubstr("continues in " + file));
    expect_whole();
}

TEST_F(Keeping, OnADiskThatStaysFullTheRecordingGoesElsewhereAndLeavesALink) {
    environment["LD_PRELOAD"] = FAKE_DRIVER_FOLDER "/libmishaps.so";
    environment["GPUSCOPE_MISHAPS"] = std::filesystem::canonical(sandbox.path("/out"));
    const std::string spare = sandbox.path("/work/job.gpuscope");
    // At the job's end it does not wait for room.
    for (const char* wait : {"await work/job.gpuscope", ":"}) {
        EXPECT_THAT(run_later(formatted("touch $S/out/full; {}", wait)).err, HasSubstr("continues in " + spare));
        EXPECT_EQ(read_link(file), spare);
        expect_whole();
        for (const char* name : {"/go", "/out/full", "/out/job.gpuscope", "/work/job.gpuscope"}) {
            sandbox.remove(name);
        }
    }
}

TEST_F(Keeping, ARecordingThatStartsOnAFullDiskLeavesALinkToo) {
    environment["LD_PRELOAD"] = FAKE_DRIVER_FOLDER "/libmishaps.so";
    environment["GPUSCOPE_MISHAPS"] = std::filesystem::canonical(sandbox.path("/out"));
    sandbox.write("/out/full", "");
    run_later(":");
    EXPECT_EQ(read_link(file), sandbox.path("/work/job.gpuscope"));
    expect_whole();
}

TEST_F(Keeping, TheMarksFileIsInTmpdirAndStaysSmall) {
    const auto ending = run_later(R"sh(dirname $GPUSCOPE_MARKS; yes first | head -n 100000 >>$GPUSCOPE_MARKS
                                     until [ $(du -k $GPUSCOPE_MARKS | cut -f1) -le 64 ]; do sleep 0.1; done)sh");
    EXPECT_EQ(ending.out, sandbox.path("/tmp\n"));
    expect_whole();
}

TEST_F(Keeping, AMarksFileThatTheJobRemovesIsMadeAgain) {
    const auto ending = run_later("rm $TMPDIR/*; until [ -e $GPUSCOPE_MARKS ]; do sleep 0.02; done");
    EXPECT_THAT(ending.err, HasSubstr("marks to was removed"));
    expect_whole();
}

TEST_F(Keeping, MarksAvoidAFullFolderAndTheirLossIsTold) {
    const Words alone{"/usr/bin/unshare", "--map-root-user", "--mount"};
    const std::string mount = "mount -t tmpfs -o size=64k none $TMPDIR";
    if (Child({.command = {alone[0], alone[1], alone[2], "/bin/sh", "-c", mount}, .environment = environment})
            .finish(60s)
            .value()
            .status != 0) {
        GTEST_SKIP() << "This user may not make namespaces.";
    }
    run_later(":", mount + "; cat /dev/zero >$TMPDIR/fill 2>&-", alone);
    expect_whole();

    sandbox.remove("/go");
    sandbox.remove("/out/job.gpuscope");
    const auto ending = run_later("cat /dev/zero >$TMPDIR/fill 2>&-; yes first | head -n 100000 >>$GPUSCOPE_MARKS",
                                  "mount -t tmpfs -o size=100m none $TMPDIR", alone);
    EXPECT_THAT(report()["notes"].dump(), HasSubstr("Steps may be missing")) << ending.err;
}

TEST_F(Keeping, AJobOfMoreProcessesThanWeMayOpenFilesIsCounted) {
    const auto ending = run_later(R"sh(for i in $(seq 100); do sleep 60 & done
        until gpuscope report --json $S/out/job.gpuscope | tr -d ' \n' | grep -Eq '"process_count":[^}]*"max":10[0-9]'; do sleep 0.5; done
        kill $(jobs -p))sh",
                                  "ulimit -n 128");
    EXPECT_THAT(ending.err, Not(HasSubstr("cannot be written")));
    expect_whole();
}

TEST_F(Keeping, TheDeathOfOurOwnHelperIsANoteAndNoErrorOfTheGpu) {
    Child job(launch(running("await done; exit 4", {"--gpu", "0"})));
    ASSERT_TRUE(report_comes(has_readings));
    kill(child_named(job.pid(), "gpuscope-nvml"), SIGKILL);
    ASSERT_TRUE(report_comes([](Json now) { return contains(now["notes"].dump(), "helper process"); }));
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().status, 4);
    EXPECT_THAT(report()["notes"].dump(), HasSubstr("have a gap"));
    EXPECT_THAT(report()["events"], IsEmpty());
    EXPECT_EQ(run({"report", "--fail-on", "gpu-error", file}).status, 0);

    // Early releases stored it as a lost GPU.
    store::Database(file, store::Database::Access::write, 10s).execute(R"(
        UPDATE gpu_states SET state = json_set(state, '$.status', 'lost', '$.problem', 'the driver cannot be reached') WHERE state LIKE '%cannot reach%';
        INSERT INTO events SELECT key / 256000.0 - 0.01, 0, 'lost', NULL, NULL FROM gpu_states WHERE state LIKE '%be reached%';
        ALTER TABLE events DROP COLUMN gpu_instance)");
    ASSERT_EQ(store::Database(file, store::Database::Access::read, 10s).integer("SELECT count(*) FROM events"), 1);
    EXPECT_THAT(report()["events"], IsEmpty());
    EXPECT_EQ(run({"report", "--fail-on", "gpu-error", file}).status, 0);
}

TEST_F(Keeping, AFaultFromJustBeforeTheJobsEndIsRecorded) {
    run_later(R"(play '{"gpus": [{"recovery_action": 1}]}')");
    EXPECT_THAT(report()["findings"].dump(), HasSubstr("needs a reset"));
}

TEST_F(Keeping, SeparateRunsInOneFolderAreNotReadAsOne) {
    const std::string folder = sandbox.path("/out/");
    EXPECT_EQ(run({"run", "-o", folder + "a.gpuscope", "--", "false"}).status, 1);
    EXPECT_EQ(run({"run", "-o", folder + "b.gpuscope", "--", "true"}).status, 0);
    for (const Words& named :
         {Words{"report", folder}, Words{"report", folder + "a.gpuscope", folder + "b.gpuscope"}}) {
        const auto ending = run(named);
        EXPECT_EQ(ending.status, 1);
        EXPECT_THAT(ending.err, AllOf(HasSubstr("2 separate runs"), HasSubstr(folder + "b.gpuscope")));
    }
}

} // namespace
} // namespace gpuscope::test
