#include <algorithm>
#include <csignal>
#include <list>
#include <random>
#include <ranges>

#include "base/text.hpp"
#include "process_tree.hpp"
#include "store/database.hpp"
#include "system/recording.hpp"

namespace gpuscope::test {
namespace {

using store::Database;
using Durability = Recorded;

/// Every other recorder is kept committing by a flood of marks, so that kills also fall inside commits.
TEST_F(Durability, AHundredKillsAtRandomMomentsLeaveSoundFiles) {
    constexpr int at_once = 5;
    environment["GPUSCOPE_FAKE_LOG"] = std::nullopt;
    std::random_device random; // No seed could repeat the moments anyway.
    int with_readings = 0;
    for (int number = 0; number < 100; number += at_once) {
        std::list<Child> jobs;
        std::vector<std::string> files;
        for (int i = 0; i < at_once; ++i) {
            files.push_back(file = sandbox.path(formatted("/{}.gpuscope", number + i)));
            jobs.emplace_back(launch(running(
                i % 2 == 0 ? "sleep 60" : "while :; do yes x | head -n 8000 >>$GPUSCOPE_MARKS; sleep 0.1; done")));
        }
        ASSERT_TRUE(eventually([&] { return std::ranges::all_of(files, exists); }));
        for (const Child& job : jobs) {
            const std::vector<int> pids = bench::process_tree(job.pid());
            std::this_thread::sleep_for(Duration(random() % 700'000));
            // The recorder before `run`, whose end would be its cue to stop in good order.
            std::ranges::for_each(std::views::reverse(pids), [](int pid) { kill(pid, SIGKILL); });
        }
        jobs.clear();
        for (const std::string& path : files) {
            const auto before = read_file(path, SIZE_MAX);
            const Json result = json({"report", path});
            EXPECT_EQ(result["complete"], false) << path;
            EXPECT_EQ(read_file(path, SIZE_MAX), before) << "reading must not need to write";
            with_readings += has_readings(result) ? 1 : 0;
            const Database database(path, Database::Access::write, 10s);
            store::Statement check = database.prepare("PRAGMA integrity_check");
            ASSERT_TRUE(check.step());
            EXPECT_EQ(check.text(0), "ok") << path;
            store::Statement marks = database.prepare("SELECT value FROM facts WHERE name = 'marks_path'");
            ASSERT_TRUE(marks.step());
            std::filesystem::remove(marks.text(0));
        }
    }
    EXPECT_GT(with_readings, 20);
}

TEST_F(Durability, ARecorderWhoseParentIsKilledStopsAndLosesNothing) {
    Child job(launch(running("await go; gpuscope mark last; touch $S/marked; await done")));
    ASSERT_TRUE(report_comes(has_readings));
    sandbox.write("/go", "");
    ASSERT_TRUE(eventually([&] { return exists(sandbox.path("/marked")); }));
    kill(job.pid(), SIGKILL);
    EXPECT_TRUE(report_comes([](Json now) { return now["steps"].size() == 1; }));
    EXPECT_EQ(report()["complete"], false);
}

TEST_F(Durability, AFileThatTheJobRemovesIsMadeAgainWhole) {
    const auto ending =
        run(running("gpuscope mark before; await job.gpuscope; sleep 1.5; rm $S/job.gpuscope; gpuscope mark after"));
    EXPECT_THAT(ending.err, HasSubstr("moved or removed"));
    EXPECT_EQ(report()["complete"], true);
    EXPECT_EQ(report()["steps"].size(), 2);
}

TEST_F(Durability, APartThatIsBeingReadIsFinishedAfterItsRotation) {
    Child recorder(launch({"record", "-o", file, "--rotate", "2s", "--interval", "100ms"}));
    ASSERT_TRUE(report_comes(has_readings));
    const std::string part = read_link(file);
    {
        const Database reader(sandbox.path("/" + part), Database::Access::read, 10s);
        reader.execute("BEGIN; SELECT count(*) FROM facts");
        ASSERT_TRUE(eventually([&] { return read_link(file) > part; }));
        kill(recorder.pid(), SIGTERM);
        ASSERT_TRUE(report_comes([](Json now) { return now["complete"] == true; }));
    }
    EXPECT_EQ(recorder.finish(30s).value().status, 0);
    EXPECT_EQ(json({"report", sandbox.path("/" + part)})["complete"], true);
}

TEST_F(Durability, ACommitThatAReaderBlocksIsRetried) {
    Child job(launch(running("await go; gpuscope mark held; sleep 1.5; touch $S/ended")));
    ASSERT_TRUE(report_comes(has_readings));
    {
        const Database reader(file, Database::Access::read, 10s);
        reader.execute("BEGIN; SELECT count(*) FROM facts");
        sandbox.write("/go", "");
        // `run` does not wait for the reader, and others can still read.
        const auto ending = job.finish(60s).value();
        EXPECT_EQ(ending.status, 0);
        EXPECT_THAT(ending.err, HasSubstr("Another program is reading"));
        EXPECT_THAT(report()["steps"], IsEmpty());
    }
    ASSERT_TRUE(report_comes([](Json now) { return now["complete"] == true; }));
    EXPECT_EQ(report()["steps"][0]["gpus"][0]["metrics"]["power_watts"]["mean"], 80);
    EXPECT_EQ(report()["recorder"]["dropped_samples"], 0);
}

} // namespace
} // namespace gpuscope::test
