#include <algorithm>
#include <csignal>
#include <list>

#include "base/text.hpp"
#include "platform/clock.hpp"
#include "store/database.hpp"
#include "system/child_named.hpp"
#include "system/recording.hpp"

// What the machine may do to a recorder while it works.

namespace gpuscope::test {
namespace {

class Mishaps : public Recorded {
protected:
    Mishaps() {
        environment["LD_PRELOAD"] = FAKE_DRIVER_FOLDER "/libmishaps.so";
        environment["GPUSCOPE_MISHAPS"] = std::filesystem::canonical(sandbox.path(""));
    }

    void step_clock(Duration step) const { sandbox.link("/clock", std::to_string(step / 1s)); }

    /// Lets the script pass its `await NAME`, and waits for its `touch $S/NAME-done`.
    void let(const std::string& name) const {
        sandbox.write("/" + name, "");
        ASSERT_TRUE(eventually([&] { return exists(sandbox.path("/" + name + "-done")); }));
    }

    [[nodiscard]] testing::AssertionResult has_steps(std::size_t count) const {
        return report_comes([&](Json now) { return now["steps"].size() == count; });
    }

    /// Waits until the driver has been read that many more times.
    void await_readings(long count) const {
        const auto readings = [&] { return sandbox.calls("nvmlDeviceGetPowerUsage 0"); };
        const long wanted = readings() + count;
        ASSERT_TRUE(eventually([&] { return readings() >= wanted; }));
    }

    [[nodiscard]] std::int64_t query(const std::string& sql) const {
        return store::Database(file, store::Database::Access::read, 10s).integer(sql);
    }
};

TEST_F(Mishaps, AFullDiskLosesNothingIfRoomComesBack) {
    bench::Launch both_streams = launch(running("await mark; gpuscope mark cramped; touch $S/mark-done; await done"));
    both_streams.command.insert(both_streams.command.begin(), {"/bin/sh", "-c", R"(exec "$@" 2>&1)", "sh"});
    Child job(both_streams);
    ASSERT_TRUE(report_comes(has_readings));
    sandbox.write("/full", "");
    let("mark");
    ASSERT_TRUE(job.read_until("Readings are kept in memory", 30s));
    await_readings(10);
    EXPECT_TRUE(has_readings(report())) << "what was written before can be read meanwhile";
    sandbox.remove("/full");
    ASSERT_TRUE(has_steps(1));
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().status, 0);
    const Json result = report();
    EXPECT_EQ(result["complete"], true);
    EXPECT_EQ(result["recorder"]["dropped_samples"], 0);
    EXPECT_EQ(result["steps"][0]["gpus"][0]["metrics"]["power_watts"]["mean"], 80);
    EXPECT_EQ(query("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
}

TEST_F(Mishaps, ADiskThatIsFullFromTheStartGetsNoHalfMadeFile) {
    sandbox.write("/full", "");
    const auto ending = run({"record", "-o", file, "--duration", "1s"});
    EXPECT_EQ(ending.status, 1);
    EXPECT_THAT(ending.err, HasSubstr("a disk that has free space"));
    EXPECT_THAT(list_directory(sandbox.path("")).value(), Not(testing::Contains(HasSubstr("job.gpuscope"))));
}

TEST_F(Mishaps, StepsOfTheWallClockReorderAndStretchNothing) {
    const Anchor before = anchor_now();
    Child job(
        launch(running("for name in first ahead behind; do await $name; gpuscope mark $name; date +%s >$S/$name-date; "
                       "touch $S/$name-done; done; await done")));
    ASSERT_TRUE(report_comes(has_readings));
    std::size_t count = 0;
    for (const auto& [name, step] : {std::pair("first", 0h), {"ahead", 48h}, {"behind", -48h}}) {
        step_clock(step);
        let(name);
        ASSERT_TRUE(has_steps(++count));
        await_readings(10);
        EXPECT_NEAR(parse_number<double>(read_value(sandbox.path(formatted("/{}-date", name)))).value(),
                    to_seconds(before.unix_time + step), 600)
            << "the job must see the stepped clock, or this tests nothing";
    }
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().status, 0);
    const Json result = report();
    EXPECT_LT(result["duration_seconds"], to_seconds(now() - before.instant));
    EXPECT_GE(result["start_time"], utc_text(before.unix_time));
    EXPECT_LE(result["start_time"], utc_text(anchor_now().unix_time));
    EXPECT_THAT(result["events"], IsEmpty());
    Words names;
    for (const Json& step : result["steps"]) {
        names.push_back(step["name"]);
        EXPECT_GT(step["duration_seconds"], 0.3);
        EXPECT_EQ(step["gpus"][0]["metrics"]["power_watts"]["mean"], 80);
    }
    EXPECT_THAT(names, ElementsAre("first", "ahead", "behind"));
}

TEST_F(Mishaps, AStoppedRecorderLeavesAGapAndMarksKeepTheirTimes) {
    Child job(launch(running("await mark; gpuscope mark a; sleep 3; gpuscope mark b; touch $S/mark-done; await done")));
    ASSERT_TRUE(report_comes(has_readings));
    const int recorder = child_named(job.pid(), "gpuscope-record");
    ASSERT_GT(recorder, 0);
    kill(recorder, SIGSTOP);
    let("mark");
    kill(recorder, SIGCONT);
    await_readings(10);
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().status, 0);
    const Json result = report();
    EXPECT_EQ(result["complete"], true);
    EXPECT_GE(result["recorder"]["late_ticks"], 55);
    EXPECT_THAT(result["events"], IsEmpty()) << "the GPU was not silent; we were";
    EXPECT_GE(steps_of(result).at("a")["duration_seconds"], 3);
    EXPECT_GE(query("SELECT max(ms) FROM (SELECT (key - lag(key) OVER (ORDER BY key)) / 256 AS ms FROM packed_gpus)"),
              2900);
    EXPECT_EQ(result["gpus"][0]["metrics"]["power_watts"]["min"], 80);
}

TEST_F(Mishaps, ARecorderThatStaysStoppedDoesNotHoldTheJobsExit) {
    Child job(launch(running("await done; exit 4")));
    ASSERT_TRUE(report_comes(has_readings));
    const int recorder = child_named(job.pid(), "gpuscope-record");
    ASSERT_GT(recorder, 0);
    kill(recorder, SIGSTOP);
    sandbox.write("/done", "");
    const auto ending = job.finish(60s);
    kill(recorder, SIGCONT);
    EXPECT_EQ(ending.value().status, 4);
    EXPECT_THAT(ending.value().err, HasSubstr("not finished yet"));
    EXPECT_TRUE(report_comes([](Json now) { return now["complete"] == true && now["exit_code"] == 4; }));
}

// As `scontrol suspend` does, or a laptop's lid.
TEST_F(Mishaps, BeingSuspendedInTheMiddleOfAReadingIsNoFaultOfTheGpu) {
    const auto one_after_another = [](int first, int second, int signal) {
        const Instant begin = now();
        kill(first, signal);
        std::this_thread::sleep_for(300ms);
        kill(second, signal);
        return now() - begin;
    };
    // If a busy machine holds up this test itself, the helper really is silent for too long. Such a run is repeated.
    constexpr Duration allowed_silence = 1500ms;
    Duration silence = Duration::max();
    for (int attempt = 0; attempt < 5 && silence > allowed_silence; ++attempt) {
        file = sandbox.path(formatted("/{}.gpuscope", attempt));
        Child job(launch(running(formatted("await done{}", attempt))));
        ASSERT_TRUE(report_comes(has_readings));
        const int recorder = child_named(job.pid(), "gpuscope-record");
        const int helper = child_named(job.pid(), "gpuscope-nvml");
        ASSERT_TRUE(recorder > 0 && helper > 0);
        silence = one_after_another(helper, recorder, SIGSTOP);
        std::this_thread::sleep_for(3500ms);
        silence += one_after_another(recorder, helper, SIGCONT);
        await_readings(10);
        sandbox.write(formatted("/done{}", attempt), "");
        ASSERT_EQ(job.finish(60s).value().status, 0);
    }
    ASSERT_LE(silence, allowed_silence) << "the machine held up every attempt";
    EXPECT_EQ(report()["events"], Json::array());
}

TEST_F(Mishaps, TheMarksFileOfAKilledRunIsSweptByALaterOneAndALivingOneIsNot) {
    std::list<Child> jobs;
    Words marks;
    for (const char* name : {"killed", "living"}) {
        file = sandbox.path(formatted("/{}.gpuscope", name));
        jobs.emplace_back(launch(running(formatted("ln -s $GPUSCOPE_MARKS $S/{}; await done", name))));
        ASSERT_TRUE(report_comes(has_readings));
        ASSERT_TRUE(eventually([&] { return exists(sandbox.path(formatted("/{}", name))); }));
        marks.push_back(read_link(sandbox.path(formatted("/{}", name))));
        std::filesystem::last_write_time(marks.back(), std::filesystem::file_time_type::clock::now() - 1h);
    }
    kill(jobs.front().pid(), SIGKILL);
    jobs.pop_front();
    file = sandbox.path("/later.gpuscope");
    jobs.emplace_back(launch(running("await done")));
    EXPECT_TRUE(eventually([&] { return !exists(marks[0]); }));
    ASSERT_TRUE(report_comes(has_readings));
    EXPECT_TRUE(exists(marks[1]));
    sandbox.write("/done", "");
    for (Child& job : jobs) {
        EXPECT_EQ(job.finish(60s).value().status, 0);
    }
    EXPECT_FALSE(exists(marks[1]));
}

} // namespace
} // namespace gpuscope::test
