#include <csignal>

#include "base/text.hpp"
#include "model/stacks.hpp"
#include "store/reader.hpp"
#include "system/recording.hpp"

namespace gpuscope::test {
namespace {

/// A launcher and two ranks, which talk over a socket. Once the test lets it, rank 1 dies as the argument says.
constexpr const char* dying_job =
    R"(import atexit, ctypes, multiprocessing, os, socket, subprocess, sys, time, traceback
kind, folder = sys.argv[1], os.environ["S"]
def await_go():
    while not os.path.exists(folder + "/go"): time.sleep(0.02)
def allocate():
    raise RuntimeError("CUDA out of memory. Tried to allocate 192.00 GiB. GPU 0 has a total capacity of 79.18 GiB of which 70.00 GiB is free. hf_" + "a1B2" * 9)
def load():
    await_go()
    os.kill(os.getpid(), 9)
def carry_on():
    while os.path.exists(folder + "/job.py"): time.sleep(0.1)
def die():
    if kind == "worker":
        worker = multiprocessing.get_context("fork").Process(target=load)
        worker.start(); worker.join()
        raise RuntimeError(f"DataLoader worker (pid {worker.pid}) is killed by signal: Killed.")
    await_go()
    if kind == "memory": allocate()
    if kind == "crash": ctypes.string_at(0)
    if kind == "abort": os.write(2, b"terminate called after throwing an instance of 'c10::Error'\n  what():  bad kernel\n"); os.abort()
    try: allocate()
    except RuntimeError: traceback.print_exc()
    carry_on()
if "RANK" in os.environ:
    atexit.register(time.sleep, 1)  # A framework takes as long to exit.
    peer = socket.socket(fileno=int(sys.argv[2]))
    if os.environ["RANK"] == "1": die()
    if not peer.recv(1): raise ConnectionResetError("Connection closed by peer")
ranks = [subprocess.Popen([sys.executable, *sys.argv, str(end.fileno())], pass_fds=[end.fileno()],
                          env={**os.environ, "RANK": str(rank), "WORLD_SIZE": "2"}) for rank, end in enumerate(socket.socketpair())]
sys.exit(any([rank.wait() for rank in ranks]))
)";

class DyingJobs : public Recorded {
protected:
    DyingJobs() {
        sandbox.write("/job.py", dying_job);
        environment["JOB"] = SOURCE_FOLDER "/build/pythons/3.12/bin/python " + sandbox.path("/job.py");
    }

    [[nodiscard]] testing::AssertionResult is_seen_in(const std::string& function) const {
        const auto is_seen = [&] {
            std::this_thread::sleep_for(100ms);
            const auto recording = store::open_recording(file);
            const auto table = recording ? (*recording)->stack_table().value() : nullptr;
            return table && std::ranges::count(table->frames, function, &Frame::function) > 0;
        };
        return testing::AssertionResult(eventually(is_seen, 120s));
    }
    /// The first finding of a job that dies in that way.
    Json death_by(const std::string& kind, const std::string& redirection = "") {
        Child job(launch(running(formatted("ulimit -c 0; exec $JOB {} {}", kind, redirection))));
        EXPECT_TRUE(is_seen_in("await_go"));
        sandbox.write("/go", "");
        said = job.finish(60s).value().err;
        Json death = report()["findings"][0];
        EXPECT_EQ(death["id"], "job-died");
        EXPECT_EQ(death["figures"]["first_rank"], 1) << death;
        return death;
    }

    std::string said;
};

TEST_F(DyingJobs, AFullGpuIsToldWithItsRankLineAndSizes) {
    Json death = death_by("memory");
    EXPECT_EQ(death["location"]["function"], "allocate");
    EXPECT_EQ(death["figures"]["asked_bytes"], 192.0 * 0x1p30);
    EXPECT_EQ(death["figures"]["excess_bytes"], 122.0 * 0x1p30);
    EXPECT_EQ(report()["advice"], death["advice"]);
    EXPECT_THAT(said, testing::AllOf(HasSubstr("ran out of GPU memory"), HasSubstr("job.py:6"), HasSubstr("122")));
    EXPECT_THAT(read_file(file, 100'000'000).value(), Not(HasSubstr("a1B2a1B2")));
}

TEST_F(DyingJobs, ACrashInNativeCodeComesBeforeTheErrorOfItsPeer) {
    Json death = death_by("crash");
    EXPECT_EQ(death["figures"]["first_signal"], SIGSEGV);
    EXPECT_THAT(death["evidence"].get<std::string>(), HasSubstr("Later, rank 0"));
}

TEST_F(DyingJobs, AKilledWorkerComesBeforeItsParent) {
    Json death = death_by("worker");
    EXPECT_THAT(death["evidence"].get<std::string>(), HasSubstr("a worker of"));
    EXPECT_EQ(death["location"]["file"], sandbox.path("/job.py"));
}

TEST_F(DyingJobs, AnAbortsMessageIsReadFromALogFile) {
    EXPECT_THAT(death_by("abort", "2>$S/log")["evidence"].get<std::string>(), HasSubstr("c10::Error: bad kernel"));
}

TEST_F(DyingJobs, AFolderOfTasksNamesTheRankThatRaisedThoughItEndedLast) {
    sandbox.write("/task.py", R"(import atexit, os, time
folder, rank = os.environ["S"], os.environ["RANK"]
def await_file(name):
    while not os.path.exists(folder + name): time.sleep(0.02)
if rank == "0":
    await_file("/failed")
    raise ConnectionResetError("Connection closed by peer")
atexit.register(lambda: (time.sleep(1), open(folder + "/failed", "w"), await_file("/gone")))
await_file("/go")
{}["ferret"]
)");
    const std::string task = "WORLD_SIZE=2 gpuscope run --quiet -o $S/tasks/ -- ${JOB% *} $S/task.py";
    Child job(launch(running(formatted("RANK=1 {0} & RANK=0 {0}; touch $S/gone; wait", task))));
    EXPECT_TRUE(is_seen_in("await_file"));
    sandbox.write("/go", "");
    job.finish(60s).value();
    Json death = json({"report", sandbox.path("/tasks")})["findings"][0];
    EXPECT_EQ(death["figures"]["first_rank"], 1) << death;
    EXPECT_EQ(death["location"]["line"], 10);
}

TEST_F(DyingJobs, AKillOfTheJobAndOfRunLeavesTheLineAndNotAHandledError) {
    bench::Launch whole = launch(running("echo $$ >$S/pid; exec $JOB handled"));
    whole.command.insert(whole.command.begin(), {"setsid", "--wait"});
    Child job(whole);
    sandbox.write("/go", "");
    EXPECT_TRUE(is_seen_in("carry_on"));
    const int group = getpgid(parse_number<int>(read_value(sandbox.path("/pid"))).value());
    ASSERT_TRUE(group > 1 && group != getpgrp());
    kill(-group, SIGKILL);
    EXPECT_TRUE(report_comes([](Json report) { return report["findings"][0]["id"] == "job-died"; }));
    Json death = report()["findings"][0];
    EXPECT_EQ(death["figures"]["first_signal"], SIGKILL);
    EXPECT_EQ(death["location"]["file"], sandbox.path("/job.py"));
    EXPECT_THAT(death["evidence"].get<std::string>(), Not(HasSubstr("RuntimeError")));
}

} // namespace
} // namespace gpuscope::test
