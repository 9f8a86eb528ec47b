#include <set>

#include "base/text.hpp"
#include "store/database.hpp"
#include "system/recording.hpp"

namespace gpuscope::test {
namespace {

using RankedJob = Recorded;

// As `srun python` with torch.multiprocessing.spawn does on its second node.
TEST_F(RankedJob, RanksThatSetTheirOwnVariablesAreKnownWithTheirGpusAndTheLauncherIsNone) {
    sandbox.write("/job.py", R"(import json, os, time
folder = os.environ["S"]
def nap():
    while not os.path.exists(folder + "/done"): time.sleep(0.05)
pids = []
for rank in "23":
    pids.append(os.fork())
    if pids[-1] == 0:
        os.environ.update(RANK=rank, WORLD_SIZE="4")
        nap()
        os._exit(0)
with open(folder + "/next", "w") as file:
    json.dump({"gpus": [{"processes": [{"pid": pid, "memory_mib": 900}]} for pid in pids]}, file)
os.rename(folder + "/next", folder + "/scenario.json")
for pid in pids: os.wait()
)");
    sandbox.play(Json::parse(R"({"gpus": [{}, {}]})"));
    const auto are_on_gpus = [](Json report) {
        return report["gpus"][0]["ranks"] == Json::array({2}) && report["gpus"][1]["ranks"] == Json::array({3});
    };
    const Json found = recorded_until("SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 exec " SOURCE_FOLDER
                                      "/build/pythons/3.13/bin/python $S/job.py",
                                      are_on_gpus);
    std::multiset<Json> ranks;
    for (const Json& process : found["processes"]) {
        ranks.insert(process["rank"]);
    }
    EXPECT_THAT(ranks, ElementsAre(Json(), 2, 3));
    EXPECT_THAT(run({"export", file, "--format", "csv", "--table", "gpu-processes"}).out, HasSubstr(",rank,"));
}

TEST_F(RankedJob, ASnapshotShowsTheRankOfAProcessThatHasOne) {
    const auto snapshot_of = [&](const std::string& variables) {
        const Child job(
            {.command = {"sh", "-c",
                         "exec env " + variables + " sh -c ': >$0; exec sleep 600' " + sandbox.path("/started")}});
        EXPECT_TRUE(eventually([&] { return exists(sandbox.path("/started")); }));
        sandbox.remove("/started");
        sandbox.play({{"gpus", {{{"processes", {{{"pid", job.pid()}, {"memory_mib", 900}}}}}}}});
        return std::pair(json({"snapshot"})["gpus"][0]["processes"][0]["rank"], run({"snapshot"}).out);
    };
    EXPECT_THAT(snapshot_of("PMI_RANK=3 PMI_SIZE=4"), testing::Pair(3, HasSubstr("RANK")));
    EXPECT_THAT(snapshot_of("RANK=high"), testing::Pair(Json(), Not(HasSubstr("RANK"))));
}

TEST_F(RankedJob, MoreRecordingsThanMayBeOpenAtOnceAreAllRead) {
    ASSERT_EQ(run({"run", "-q", "-o", file, "--", "true"}).status, 0);
    constexpr int size = 80;
    std::filesystem::create_directory(sandbox.path("/job"));
    for (int rank = 0; rank < size; ++rank) {
        const std::string copy = sandbox.path(formatted("/job/{}.gpuscope", rank));
        std::filesystem::copy_file(file, copy);
        store::Database(copy, store::Database::Access::write, 0s)
            .execute(formatted("PRAGMA synchronous = OFF; REPLACE INTO facts VALUES ('environment.RANK', {}), "
                               "('environment.WORLD_SIZE', {})",
                               rank, size));
    }
    const Child::Ending ending =
        Child({.command = {"sh", "-c", R"(ulimit -n 80; exec "$0" report --json "$1")", program, sandbox.path("/job")}})
            .finish(120s)
            .value();
    ASSERT_EQ(ending.status, 0) << ending.err;
    EXPECT_EQ(Json::parse(ending.out)["team"]["tasks"].size(), size);
}

} // namespace
} // namespace gpuscope::test
