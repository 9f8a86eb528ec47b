#include <csignal>

#include "base/text.hpp"
#include "store/reader.hpp"
#include "support/recordings.hpp"
#include "system/recording.hpp"

// What gets into a recording.

namespace gpuscope::test {
namespace {

std::vector<bool> in_job(const Json& report) {
    std::vector<bool> flags;
    for (const Json& gpu : report["gpus"]) {
        flags.push_back(gpu["in_job"]);
    }
    return flags;
}

double end_of(const Json& step) {
    return step["start_seconds"].get<double>() + step["duration_seconds"].get<double>();
}

TEST_F(Recorded, FollowsOrphansAndShortLivedChildren) {
    const Json result = recorded_until("( (exec -a orphan bash -c 'until [ -e $S/done ]; do :; done') & ); await done",
                                       [](Json now) { return now["processes"][0]["cpu_seconds"] > 0.3; });
    EXPECT_THAT(result["processes"][0]["command"], testing::StartsWith("orphan"));
    EXPECT_EQ(result["processes"][0]["threads"][0]["tid"], result["processes"][0]["pid"]);
    EXPECT_THAT(result["processes"].dump(), AllOf(Not(HasSubstr("\"gpuscope-")), Not(HasSubstr("signal-listener"))));
    EXPECT_GE(result["job"]["metrics"]["allowed_cpus"]["max"], 1);

    const Json brief =
        recorded("sleep 0.5; for i in {1..20}; do head -c 5000000 /dev/zero >/dev/null; done", {"--force"});
    const double bytes = brief["job"]["metrics"]["read_bytes_per_second"]["mean"].get<double>() *
                         brief["duration_seconds"].get<double>();
    EXPECT_NEAR(bytes, 1e8, 6e6);
}

TEST_F(Recorded, ItsLastSampleTellsOfAKillForWantOfMemory) {
    // Whichever version of cgroups this machine has, the top of the sandbox's is found.
    sandbox.write("/sys/fs/cgroup/memory.max", "4096\n");
    sandbox.write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
    sandbox.write("/sys/fs/cgroup/memory.events", "oom_kill 3\n");
    sandbox.write("/sys/fs/cgroup/memory/memory.oom_control", "oom_kill 3\n");
    Child job(launch(running("await done; cd $S/sys/fs/cgroup; echo oom_kill 4 >memory.events; "
                             "echo oom_kill 4 >memory/memory.oom_control; kill -KILL $$")));
    ASSERT_TRUE(report_comes(has_readings));
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().status, 128 + SIGKILL);
    const JobReadings last = samples_of(*store::open_recording(file).value()).back().job.readings;
    EXPECT_EQ(last["oom_kills"], 1);
    EXPECT_EQ(last["memory_limit_bytes"], 4096);
}

TEST_F(Recorded, NamesItsOriginAndKeepsNoSecrets) {
    environment["MY_SETTING"] = "hush-1";
    environment["SLURM_JOB_ID"] = "77";
    environment["OMP_NUM_THREADS"] = "3";
    const Json result = recorded_until(
        "bash -c 'until [ -e $S/done ]; do sleep 0.02; done' x HF_TOKEN=hush-3 --api-key hush-2 --lr 0.1; :",
        [](Json now) { return contains(now["processes"].dump(), "\"bash -c 'until"); });
    EXPECT_EQ(result["environment"]["SLURM_JOB_ID"], "77");
    EXPECT_EQ(result["environment"]["OMP_NUM_THREADS"], "3");
    EXPECT_THAT(result["command"], HasSubstr("HF_TOKEN=*** --api-key *** --lr 0.1"));
    EXPECT_THAT(read_file(file, SIZE_MAX).value(), Not(HasSubstr("hush")));
    EXPECT_EQ(result["hostname"], hostname());
    EXPECT_EQ(result["gpus"][0]["name"], "NVIDIA H200");
    EXPECT_TRUE(result["driver_version"].is_string());
    EXPECT_THAT(output({"--version"}), HasSubstr(result["gpuscope_version"].get<std::string>()));
    EXPECT_GT(result["recorder"]["ticks"], 0);
    EXPECT_GT(result["recorder"]["cpu_seconds"], 0);
}

TEST_F(Recorded, W5_AStrangersLoadIsNotTheJobs) {
    play(formatted(
        R"({{"gpus": [{{"utilization": 90, "processes": [{{"pid": {}, "memory_mib": 1000, "utilization": 90}}]}}]}})",
        getpid()));
    const Json result = recorded_until("await done", has_readings);
    EXPECT_THAT(in_job(result), ElementsAre(false));
    EXPECT_TRUE(result["energy_joules"].is_null());
    EXPECT_EQ(result["gpus"][0]["job_memory_bytes"]["max"], 0);
    EXPECT_EQ(result["gpus"][0]["others_memory_bytes"]["max"], 1000 << 20);
    EXPECT_THAT(output({"report", file}), HasSubstr("not seen on any GPU"));
}

TEST_F(Recorded, W2_TotalsCoverOnlyTheJobsGpus) {
    const std::string script =
        R"(play '{"gpus": [{}, {"processes": [{"pid": '$$', "memory_mib": 500}]}, {}]}'; await done)";
    const auto is_seen = [](Json now) { return now["gpus"][1]["job_memory_bytes"]["max"] == 500 << 20; };
    play(R"({"gpus": [{}, {}, {}]})");
    Json result = recorded_until(script, is_seen);
    EXPECT_THAT(in_job(result), ElementsAre(false, true, false));
    EXPECT_EQ(result["energy_joules"], result["gpus"][1]["energy_joules"]);

    sandbox.remove("/done");
    sandbox.remove("/job.gpuscope");
    environment["CUDA_VISIBLE_DEVICES"] = "GPU-2a1b,1";
    result = recorded_until(script, is_seen);
    EXPECT_THAT(in_job(result), ElementsAre(false, true, true));
    EXPECT_THAT(output({"report", file}), HasSubstr("also given GPU 2"));

    sandbox.remove("/done");
    sandbox.remove("/job.gpuscope");
    EXPECT_THAT(in_job(recorded_until(script, is_seen, {"--gpu", "0"})), ElementsAre(true, false, false));
}

TEST_F(Recorded, W2_NumbersCountInCudasOrder) {
    play(R"({"gpus": [{"name": "NVIDIA T4"}, {}], "cuda_order": [1, 0]})");
    environment["CUDA_VISIBLE_DEVICES"] = "0";
    const Json result = recorded_until("await done", [](Json now) { return now["gpus"][1]["in_job"] == true; });
    EXPECT_THAT(in_job(result), ElementsAre(false, true));
}

TEST_F(Recorded, D1_D9_FaultsAreTimedEvents) {
    play(R"({"gpus": [{}, {}]})");
    Child job(launch(running("await done")));
    ASSERT_TRUE(report_comes(has_readings));
    play(R"({"gpus": [{"xids": [31, 31]}, {"faults": {"readings": "gpu_is_lost"}}]})");
    ASSERT_TRUE(report_comes([](Json now) { return now["events"].size() == 3; }));
    EXPECT_GT(report()["events"][0]["seconds"], 0);
    EXPECT_THAT(output({"report", file}), AllOf(HasSubstr("  0    Xid 31"), HasSubstr("  1    lost")));
}

TEST_F(Recorded, StepsGetTheirOwnReadingsAndEnergy) {
    const auto has = [](const char* name) {
        return [name](const Json& now) { return steps_of(now)[name]["duration_seconds"] > 1; };
    };
    Child job(launch(running(R"(await go; gpuscope mark quiet; await on; gpuscope mark switch
        play '{"gpus": [{"utilization": 90, "processes": [{"pid": '$$', "memory_mib": 2048}]}]}'
        await on2; gpuscope mark busy; await done)")));
    ASSERT_TRUE(report_comes(has_readings));
    for (const auto& [signal, step] : {std::pair("/go", "quiet"), {"/on", "switch"}, {"/on2", "busy"}}) {
        sandbox.write(signal, "");
        ASSERT_TRUE(report_comes(has(step)));
    }
    sandbox.write("/done", "");
    EXPECT_THAT(job.finish(30s).value().err, testing::ContainsRegex("busy +[0-9.]+ s +90% .* 2.0 GiB"));
    auto steps = steps_of(report());
    EXPECT_EQ(steps["quiet"]["gpus"][0]["metrics"]["memory_used_bytes"]["max"], 0);
    EXPECT_EQ(steps["busy"]["gpus"][0]["metrics"]["utilization_percent"]["mean"], 90);
    EXPECT_NEAR(steps["busy"]["energy_joules"].get<double>() / steps["busy"]["duration_seconds"].get<double>(), 80, 20);
}

TEST_F(Recorded, AScriptIsOneWriterAndEachRankAnother) {
    sandbox.write("/rank.sh", "gpuscope mark load; gpuscope mark train; touch $S/rank$1; until [ -e $S/all ]; do sleep "
                              "0.02; done; gpuscope mark --end");
    auto steps = steps_of(recorded(
        R"(gpuscope mark a; (cd /; gpuscope mark b; :); sh -c 'cd / && gpuscope mark c || true'; x=$(timeout 9 gpuscope mark d)
        gpuscope mark --begin inner; gpuscope mark --end
        for r in 1 2 3 4 5 6 7 8; do sh $S/rank.sh $r & done
        for r in 1 2; do (gpuscope mark beside; touch $S/beside$r; await all) & done; await beside1; await beside2
        for r in 1 2 3 4 5 6 7 8; do await rank$r; done; gpuscope mark e; touch $S/all; wait; echo f >>$GPUSCOPE_MARKS; sleep 0.2)"));
    for (const auto& [first, next] : {std::pair("a", "b"), {"b", "c"}, {"c", "d"}, {"d", "e"}, {"e", "f"}}) {
        EXPECT_NEAR(end_of(steps[first]), steps[next]["start_seconds"], 1e-5) << first;
    }
    EXPECT_EQ(steps["inner"]["depth"], 1);
    EXPECT_EQ(steps["train"]["writers"], 8);
    EXPECT_EQ(steps["train"]["count"], 1);
    EXPECT_GT(end_of(steps["train"]), steps["e"]["start_seconds"]);
    EXPECT_EQ(steps["beside"]["writers"], 2);
}

TEST_F(Recorded, AWritersStepEndsWithItsProcess) {
    const Json result = recorded_until("sh -c 'gpuscope mark early; sleep 1.5; :'; await done", [](Json now) {
        return now["steps"].size() == 1 && now["duration_seconds"] > end_of(now["steps"][0]) + 0.5;
    });
    EXPECT_GT(result["steps"][0]["duration_seconds"], 1);
}

TEST_F(Recorded, AWriterThatWasNeverSeenEndsToo) {
    recorded_until(R"(printf '\tpid:99999999\tstep\tbrief\n' >>$GPUSCOPE_MARKS; await done)", [](Json now) {
        return now["steps"].size() == 1 && now["duration_seconds"] > end_of(now["steps"][0]) + 0.5;
    });
    EXPECT_EQ(report()["steps"][0]["name"], "brief");
}

TEST_F(Recorded, RecordFindsAChildThatWasLeftInTheBackground) {
    const Child target({.command = {"sh", "-c", "until [ -e $S/go ]; do sleep 0.02; done; (sleep 77 &); sleep 99"},
                        .environment = environment});
    const Child recorder(launch({"record", "-o", file, "--pid", std::to_string(target.pid())}));
    ASSERT_TRUE(report_comes(has_readings));
    sandbox.write("/go", "");
    EXPECT_TRUE(report_comes([](Json now) { return contains(now["processes"].dump(), "\"sleep 77\""); }));
}

TEST_F(Recorded, AMillionMarksAreSummed) {
    Child job(launch(running("yes $'forward\\nbackward' | head -n 1000000 >>$GPUSCOPE_MARKS")));
    EXPECT_EQ(job.finish(150s).value().status, 0);
    ASSERT_TRUE(report_comes([](Json now) { return now["complete"] == true; }));
    auto steps = steps_of(report());
    EXPECT_EQ(steps.size(), 2);
    EXPECT_EQ(steps["forward"]["count"], 500000);
    EXPECT_EQ(steps["backward"]["count"], 500000);
}

TEST_F(Recorded, T1_StepNamesStayText) {
    std::string lines;
    for (const std::string& name : hostile_names()) {
        lines += name + "\n";
    }
    sandbox.write("/names", lines + "'); DROP TABLE steps; --\n");
    const auto ending = run(running("cat $S/names >>$GPUSCOPE_MARKS"));
    EXPECT_THAT(ending.err + output({"report", file}) + output({"report", "--json", file}), Not(HasSubstr("\x1b")));
    EXPECT_EQ(report()["steps"].back()["name"], "'); DROP TABLE steps; --");
}

TEST_F(Recorded, MarkingOutsideARecordingDoesNothing) {
    for (const auto& path : {std::optional<std::string>(), {sandbox.path("/gone")}, {"/dev/full"}}) {
        environment["GPUSCOPE_MARKS"] = path;
        const auto ending = run({"mark", "step"});
        EXPECT_EQ(ending.status, 0);
        EXPECT_EQ(ending.out + ending.err, "");
    }
    EXPECT_FALSE(exists(sandbox.path("/gone")));
    EXPECT_EQ(run({"mark"}).status, 2);
    EXPECT_EQ(run({"mark", "--to", file, "step"}).status, 1);
}

TEST_F(Recorded, RecordFollowsAProcessUntilItEndsAndTakesMarksFromOutside) {
    environment["CUDA_VISIBLE_DEVICES"] = "0";
    Child target({.command = {"sh", "-c", "until [ -e $S/done ]; do sleep 0.02; done"}, .environment = environment});
    ASSERT_TRUE(eventually([&] { return read_value(formatted("/proc/{}/comm", target.pid())) == "sh"; }));
    environment["CUDA_VISIBLE_DEVICES"] = std::nullopt;
    Child recorder(launch({"record", "-o", file, "--pid", std::to_string(target.pid()), "--interval", "100ms"}));
    ASSERT_TRUE(report_comes(has_readings));
    EXPECT_EQ(report()["complete"], false);
    EXPECT_EQ(run({"mark", "--to", file, "outside"}).err, "");
    sandbox.write("/done", "");
    EXPECT_EQ(recorder.finish(30s).value().status, 0);
    const Json result = report();
    EXPECT_EQ(result["complete"], true);
    EXPECT_EQ(result["steps"][0]["name"], "outside");
    EXPECT_THAT(result["command"], HasSubstr("until"));
    EXPECT_THAT(in_job(result), ElementsAre(true));
    EXPECT_THAT(run({"mark", "--to", file, "late"}).err, HasSubstr("not being recorded"));
    EXPECT_THAT(run({"record", "--pid", "99999999"}).err, HasSubstr("no process 99999999"));
}

TEST_F(Recorded, RotationKeepsTheNewestPartsAndTheyReadAsOne) {
    sandbox.write("/job.20200101T000000Z.gpuscope", "an old part");
    sandbox.write("/job.notes.gpuscope", "not a part");
    play(R"({"gpus": [{}, {}]})");
    Child recorder(
        launch({"record", "-o", file, "--rotate", "1s", "--keep", "2", "--interval", "100ms", "--gpu", "1"}));
    ASSERT_TRUE(report_comes(has_readings));
    EXPECT_EQ(run({"mark", "--to", file, "long"}).status, 0);
    std::set<std::string> parts{""};
    ASSERT_TRUE(eventually([&] { return parts.insert(read_link(file)).second && parts.size() > 4; }));
    kill(recorder.pid(), SIGTERM);
    EXPECT_EQ(recorder.finish(30s).value().status, 0);
    Words arguments{"report"};
    for (const std::string& name : list_directory(sandbox.path("")).value_or(Words())) {
        if (name.starts_with("job.2")) {
            arguments.push_back(sandbox.path("/" + name));
        }
    }
    ASSERT_EQ(arguments.size(), 3);
    EXPECT_TRUE(exists(sandbox.path("/job.notes.gpuscope")));
    const Json whole = json(arguments);
    EXPECT_EQ(whole["complete"], true);
    EXPECT_EQ(whole["steps"][0]["count"], 1);
    EXPECT_NEAR(whole["steps"][0]["duration_seconds"], whole["duration_seconds"], 1e-4);
    ASSERT_EQ(whole["gpus"].size(), 1);
    EXPECT_EQ(whole["gpus"][0]["index"], 1);
    arguments.push_back(file);
    EXPECT_EQ(json(arguments), whole);
    std::filesystem::copy_file(file, sandbox.path("/copy.gpuscope"));
    EXPECT_THAT(run({"report", file, sandbox.path("/copy.gpuscope")}).err, HasSubstr("overlap in time"));
}

TEST_F(Recorded, ReportTakesARange) {
    EXPECT_EQ(run({"record", "-o", file, "--duration", "1.5s", "--interval", "100ms"}).status, 0);
    EXPECT_NEAR(report()["duration_seconds"], 1.5, 0.01);
    EXPECT_EQ(json({"report", file, "--from", "500ms", "--to", "0:01"})["duration_seconds"], 0.5);
    EXPECT_THAT(run({"report", file, "--from", "1h"}).err, HasSubstr("ends after 1.5 s"));
}

} // namespace
} // namespace gpuscope::test
