#include <csignal>

#include "base/text.hpp"
#include "store/database.hpp"
#include "system/recording.hpp"

// Nothing that gpuscope shows or stores has a secret, or the arguments of a process outside the job.

namespace gpuscope::test {
namespace {

class Privacy : public Recorded {
protected:
    /// All that can be got out of the recording.
    [[nodiscard]] std::string every_view() const {
        std::string text = output({"report", "--all", file}) + output({"report", "--json", file}) +
                           output({"report", "--html", "-", file}) + output({"export", "--format", "perfetto", file}) +
                           output({"export", "--format", "json", file});
        const std::string copy = sandbox.path("/copy.gpuscope");
        EXPECT_EQ(run({"import", "--force", "-o", copy, file}).status, 0);
        return text + read_file(copy, std::size_t{1} << 30U).value();
    }
    [[nodiscard]] std::string stored() const { return read_file(file, std::size_t{1} << 30U).value(); }
    void change(const std::string& sql) const {
        store::Database(file, store::Database::Access::write, 10s).execute(sql);
    }

    /// Records a job on GPU 0 beside a process that is not the job's.
    void record_beside_a_stranger(const std::string& script) {
        const Child stranger({.command = {"/bin/sh", "-c", "sleep 60; :", "/data/patient17.csv"}});
        stranger_pid = stranger.pid();
        recorded_until(
            formatted(
                R"(play "{{\"gpus\": [{{\"processes\": [{{\"pid\": $$, \"memory_mib\": 9}}, {{\"pid\": {}, \"memory_mib\": 9}}]}}]}}"
                                    {}; await done)",
                stranger.pid(), script),
            [&](Json now) {
                return std::ranges::count(now["processes"], Json(stranger.pid()),
                                          [](Json each) { return each["pid"]; }) > 0;
            });
    }

    int stranger_pid = 0;
};

TEST_F(Privacy, ASnapshotMasksWhatARecordingDoes) {
    sandbox.play({{"gpus", {{{"processes", {{{"pid", 100}, {"memory_mib", 9}}}}}}}});
    sandbox.remove("/proc");
    sandbox.add_process({.command = std::string("python\0--password\0hush-hush\0", 28)});
    EXPECT_EQ(json({"snapshot"})["gpus"][0]["processes"][0]["command"], "python --password ***");
    EXPECT_THAT(output({"snapshot"}), AllOf(HasSubstr("--password ***"), Not(HasSubstr("hush-hush"))));
}

TEST_F(Privacy, ACommandThatIsCutInsideAUrlKeepsNoPartOfItsPassword) {
    sandbox.play({{"gpus", {{{"processes", {{{"pid", 100}, {"memory_mib", 9}}}}}}}});
    sandbox.remove("/proc");
    sandbox.add_process({.command = std::string(4070, 'x') + " postgres://me:hush-hush-hush-hush@host/db"});
    EXPECT_THAT(json({"snapshot"})["gpus"][0]["processes"][0]["command"].get<std::string>(),
                testing::EndsWith("x postgres"));
}

TEST_F(Privacy, AMachinesRecordingInsideAJobKeepsNoArgumentsOfOtherUsers) {
    sandbox.play({{"gpus", {{{"processes", {{{"pid", 100}, {"memory_mib", 9}}}}}}}});
    sandbox.remove("/proc");
    sandbox.add_process({.command = std::string("python\0patient17\0", 17), .uid = getuid() + 1});
    for (const std::string variable : {"NO_SCHEDULER", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}) {
        environment[variable] = "4";
        Child recorder(launch({"record", "-o", file}));
        ASSERT_TRUE(report_comes([](Json now) { return !now["processes"].empty() && has_readings(now); }));
        kill(recorder.pid(), SIGTERM);
        ASSERT_TRUE(recorder.finish(60s));
        EXPECT_EQ(contains(stored(), "patient17"), variable == "NO_SCHEDULER") << variable;
        environment.erase(variable);
        std::filesystem::remove(file);
    }
}

TEST_F(Privacy, StepsAreMaskedHoweverTheyAreMarked) {
    environment["WORD"] = "hush-hush";
    const Json result =
        recorded(R"(gpuscope mark "fetch https://bob:$WORD@db/x"; echo "eval --token $WORD" >>$GPUSCOPE_MARKS)");
    EXPECT_THAT(steps_of(result),
                ElementsAre(testing::Key("eval --token ***"), testing::Key("fetch https://***@db/x")));
    EXPECT_THAT(stored() + every_view(), Not(HasSubstr("hush-hush")));
}

TEST_F(Privacy, OfAProcessOutsideTheJobOnlyItsNameUserAndPidAreKept) {
    record_beside_a_stranger(":");
    EXPECT_THAT(stored() + every_view(), Not(HasSubstr("patient17")));
}

TEST_F(Privacy, AnEarlyRecordingShowsNeitherSecretsNorAStrangersArguments) {
    record_beside_a_stranger("gpuscope mark train");
    change(formatted("UPDATE processes SET command = 'sh /data/patient17.csv' WHERE pid = {}", stranger_pid));
    change("UPDATE processes SET command = 'redis-cli -a hush-hush ' || command;"
           "UPDATE facts SET value = 'sshpass -p hush-hush ssh h' WHERE name = 'command';"
           "UPDATE steps SET name = 'fetch https://bob:hush-hush@db/x'");
    ASSERT_THAT(stored(), HasSubstr("patient17"));
    EXPECT_THAT(every_view(),
                AllOf(HasSubstr("redis-cli -a ***"), Not(HasSubstr("hush-hush")), Not(HasSubstr("patient17"))));
}

} // namespace
} // namespace gpuscope::test
