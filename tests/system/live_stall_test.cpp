#include <csignal>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.hpp"
#include "system/serving.hpp"

// `why`, the monitor and the server, on a job that hangs already.

namespace gpuscope::test {
namespace {

using testing::ContainsRegex;

/// Rank 1 waits for a lock after some steps, and rank 0 waits for rank 1.
constexpr const char* locked_job = R"(import fcntl, os, sys, time
rank, folder = int(os.environ["RANK"]), sys.argv[1]
def all_reduce(step):
    open(f"{folder}/{step}.{rank}", "w").close()
    while not os.path.exists(f"{folder}/{step}.{1 - rank}") and os.path.exists(folder):
        time.sleep(0.05)
print(os.getpid(), flush=True)
for step in range(10**6):
    time.sleep(0.2)
    if rank == 1 and step == 5:
        print("waits", flush=True)
        fcntl.flock(open(folder + "/cache.lock"), fcntl.LOCK_EX)
    all_reduce(step)
)";

/// Two ranks that nothing but their variables ties together. Each has a GPU, and that of rank 0 spins.
class LockedJob {
public:
    /// `launch` has the words that come before the job's.
    LockedJob(const Sandbox& sandbox, const std::string& name, const bench::Launch& launch) {
        sandbox.write(name + "/job.py", locked_job);
        sandbox.write(name + "/cache.lock", "");
        lock_ = Descriptor(open(sandbox.path(name + "/cache.lock").c_str(), O_RDONLY | O_CLOEXEC));
        EXPECT_EQ(flock(lock_.get(), LOCK_EX), 0);
        for (std::size_t rank = 0; rank < pids.size(); ++rank) {
            bench::Launch own = launch;
            own.command.insert(own.command.end(), {SOURCE_FOLDER "/build/pythons/3.13/bin/python",
                                                   sandbox.path(name + "/job.py"), sandbox.path(name)});
            own.environment["RANK"] = std::to_string(rank);
            own.environment["WORLD_SIZE"] = "2";
            own.environment["MASTER_PORT"] = sandbox.path(name);
            pids.at(rank) = parse_number<int>(trim(ranks_.at(rank).emplace(own).read_until("\n", 60s).value())).value();
        }
        EXPECT_TRUE(ranks_[1].value().read_until("waits", 60s));
    }
    LockedJob(const LockedJob&) = delete;
    LockedJob& operator=(const LockedJob&) = delete;
    ~LockedJob() {
        for (std::size_t rank = 0; rank < pids.size(); ++rank) {
            kill(pids.at(rank), SIGKILL);
            std::ignore = ranks_.at(rank).value().finish(60s);
        }
    }

    [[nodiscard]] Json on_gpus() const {
        const auto gpu = [](int pid, int busy) {
            const Json process{{"pid", pid}, {"memory_mib", 2048}, {"utilization", busy}};
            return Json{{"utilization", busy}, {"processes", Json::array({process})}};
        };
        return {{"gpus", Json::array({gpu(pids[0], 100), gpu(pids[1], 0)})}};
    }
    void release() { lock_ = Descriptor(); }

    std::array<int, 2> pids{};

private:
    Descriptor lock_;
    std::array<std::optional<Child>, 2> ranks_;
};

constexpr const char* lock_story = "Rank 0 waits in all_reduce at .*rank 1 is at .*job.py:12,.*lock.*cache.lock";

TEST_F(Recorded, WhyOnOneRankSeesTheOthersOfItsJobAlone) {
    const LockedJob other(sandbox, "/other", {.environment = environment});
    const LockedJob job(sandbox, "/job", {.environment = environment});
    sandbox.play(job.on_gpus());
    Json report;
    ASSERT_TRUE(eventually(
        [&] {
            report = json({"why", std::to_string(job.pids[0])});
            return report["findings"][0]["hang"]["groups"][0]["waits_on"]["other_pid"] == getpid();
        },
        2min))
        << report["findings"];
    EXPECT_THAT(report["findings"][0].dump(), ContainsRegex(lock_story));
    EXPECT_EQ(report["processes"].size(), 2);
    EXPECT_EQ(report["findings"][0]["hang"]["groups"][0]["pid"], job.pids[1]);
}

TEST_F(Recorded, WhyTakesAHangFromTheJobsRecordingWhereYamaHidesItsStacks) {
    environment["LD_PRELOAD"] = FAKE_DRIVER_FOLDER "/libyama.so";
    file = sandbox.path("/tasks/");
    const LockedJob job(sandbox, "/job", launch({"run", "-q", "-o", file, "--"}));
    ASSERT_TRUE(eventually([&] { return run({"report", "--fail-on", "stalled", file}).status == 3; }, 2min));
    Json recorded = report()["findings"][0];
    Json seen = json({"why", std::to_string(job.pids[0])})["findings"][0];
    EXPECT_THAT(seen.dump(), ContainsRegex(lock_story));
    EXPECT_EQ(seen["hang"], recorded["hang"]);
    EXPECT_NEAR(seen["start_seconds"].get<double>(), recorded["start_seconds"].get<double>(), 0.5);
}

TEST_F(Monitor, ShowsAJobThatHangsWithoutBeingAsked) {
    use_real_proc();
    const LockedJob job(sandbox, "/job", {.environment = environment});
    sandbox.play(job.on_gpus());
    open({}, 250);
    ASSERT_TRUE(shows("GPUs 0, 1 stalled .*no progress for"));
    press({"w"});
    EXPECT_TRUE(shows(std::string("fcntl.flock.*") + lock_story + ".*Fix"));
}

TEST_F(Serving, MetricsSayWhichGpusHaveAStalledJobAndForHowLong) {
    LockedJob job(sandbox, "/job", {.environment = environment});
    Json scenario = job.on_gpus();
    scenario["gpus"].push_back(Json::object());
    scenario["gpus"].push_back({{"utilization", nullptr}, {"processes", {{{"pid", getpid()}, {"memory_mib", 1}}}}});
    sandbox.play(scenario);
    serve({"--interval", "200ms"});
    std::string text;
    const auto comes = [&](const std::string& pattern) {
        const auto has_come = [&] {
            std::this_thread::sleep_for(200ms);
            return testing::Value(text = fetch("/metrics").body, ContainsRegex(pattern));
        };
        return eventually(has_come, 1min);
    };
    const auto series = [](const std::string& name, int gpu, const std::string& value) {
        return formatted("gpuscope_gpu_{}[{{][^}}]*gpu=\"{}\"[^}}]*[}}] {}", name, gpu, value);
    };
    ASSERT_TRUE(comes("finding=\"stalled\"")) << text;
    EXPECT_THAT(text,
                AllOf(ContainsRegex(series("stalled", 0, "1")), ContainsRegex(series("stalled", 1, "1")),
                      ContainsRegex(series("stalled_seconds", 1, "[1-9]")), ContainsRegex(series("stalled", 2, "0"))));
    EXPECT_THAT(text, Not(ContainsRegex(series("stalled", 3, "")))) << "Whether its process works is unknown.";
    EXPECT_THAT(text, Not(AnyOf(HasSubstr("job.py"), HasSubstr("cache.lock"))));

    job.release();
    scenario["gpus"][0]["utilization"] = scenario["gpus"][1]["utilization"] = 60;
    sandbox.play(scenario);
    EXPECT_TRUE(comes(series("stalled", 1, "0"))) << text;
}

} // namespace
} // namespace gpuscope::test
