#include "model/stacks.hpp"

#include <csignal>
#include <set>

#include "base/text.hpp"
#include "store/reader.hpp"
#include "system/recording.hpp"

namespace gpuscope::test {
namespace {

using testing::Contains;

constexpr const char* sampled_python = SOURCE_FOLDER "/build/pythons/3.13/bin/python";

/// What the jobs share. All their threads go on until the test is done.
constexpr std::string_view python_prelude = R"(import multiprocessing, os, select, socket, sys, threading, time
def done(): return os.path.exists(os.environ["S"] + "/done")
def spin():
    while not done(): sum(range(20000))
def nap():
    while not done(): time.sleep(0.05)
def start(target, *arguments): threading.Thread(target=target, args=arguments, daemon=True).start()
)";

constexpr std::string_view job_with_workers = R"(
def forked(): nap()
def spawned(): nap()
if __name__ == "__main__":
    for method, target in ("fork", forked), ("spawn", spawned):
        multiprocessing.get_context(method).Process(target=target).start()
    nap()
)";

class SampledStacks : public Recorded {
protected:
    SampledStacks() { environment["PYTHON"] = sampled_python; }

    void write_job(std::string_view code) const { sandbox.write("/job.py", formatted("{}{}", python_prelude, code)); }
    /// A line for each kind of sample: "RANK FUNCTION;FUNCTION STATE", of the user's own functions.
    std::set<std::string> kinds_in(const std::string& path) {
        std::set<std::string> kinds;
        const auto recording = store::open_recording(path);
        table = recording ? (*recording)->stack_table().value() : nullptr;
        const auto take = [&](const StackSample& sample) {
            std::vector<const Frame*> frames = table->frames_of(sample.stack);
            std::erase_if(frames, [](const Frame* frame) { return !frame->is_own() || frame->function == "<module>"; });
            const auto rank = table->threads[sample.thread].rank;
            kinds.insert(formatted("{}{} {}", rank ? formatted("{} ", *rank) : "", join(frames, ";", &Frame::function),
                                   thread_state_id(sample.state)));
        };
        EXPECT_TRUE(!table || (*recording)->read_stacks(Instant::min(), never, {.sample = take}));
        return kinds;
    }
    [[nodiscard]] testing::AssertionResult samples_come(const std::set<std::string>& wanted) {
        std::set<std::string> kinds;
        const auto have_come = [&] {
            std::this_thread::sleep_for(100ms);
            return std::ranges::includes(kinds = kinds_in(file), wanted);
        };
        const bool came = eventually(have_come, 120s); // On a slow machine the sampler looks less often.
        return came ? testing::AssertionSuccess() : testing::AssertionFailure() << join(kinds, "\n");
    }
    /// Runs a script until it has given such samples. Gives what gpuscope said.
    std::string sampled(const std::string& script, const std::set<std::string>& wanted) {
        Child job(launch(running(script, {"--quiet"})));
        EXPECT_TRUE(samples_come(wanted));
        sandbox.write("/done", "");
        const Child::Ending ending = job.finish(60s).value();
        EXPECT_EQ(ending.status, 0) << ending.err;
        return ending.err;
    }
    /// Starts job.py without gpuscope.
    [[nodiscard]] bench::Launch bare_job() const {
        return {.command = {sampled_python, sandbox.path("/job.py")}, .environment = environment};
    }
    void pretend_yama() { environment["LD_PRELOAD"] = FAKE_DRIVER_FOLDER "/libyama.so"; }

    std::shared_ptr<const StackTable> table;
};

TEST_F(SampledStacks, EachThreadHasItsLineAndWhatItWasDoing) {
    write_job(R"(
PASSWORD = "hush"
def receive(connection): connection.recv(1)
def wait_for(end): select.select([end], [], [])
def acquire(lock): lock.acquire(); lock.acquire()
server = socket.create_server(("127.0.0.1", 0))
start(receive, socket.create_connection(server.getsockname()))
start(wait_for, os.pipe()[0])
start(acquire, threading.Lock())
def compute():
    while True: sum(range(20000))
start(compute)
start(compute)
nap()
)");
    EXPECT_EQ(sampled("$PYTHON $S/job.py", {"receive network", "wait_for pipe", "acquire lock", "nap sleeping",
                                            "compute running", "compute gil"}),
              "");
    EXPECT_THAT(table->frames,
                Contains(testing::FieldsAre(Language::python, "receive", sandbox.path("/job.py"), 10, "",
                                            "def receive(connection): connection.recv(1)", "connection.recv(1)")));
    EXPECT_THAT(table->sources.at(sandbox.path("/job.py")), HasSubstr("\nPASSWORD = \"***\"\n"));
    EXPECT_THAT(read_file(file, 100'000'000).value(), Not(HasSubstr("hush")));
}

TEST_F(SampledStacks, TheTurnsOfALoopAreRecordedButNotTheValueOfItsCounter) {
    write_job("account = 987654321000\nwhile not done():\n    time.sleep(0.01)\n    account += 1000\n");
    Child job(launch(running("$PYTHON $S/job.py", {"--quiet"})));
    std::vector<LoopTurns> rows;
    const auto have_come = [&] {
        std::this_thread::sleep_for(100ms);
        rows.clear();
        const auto recording = store::open_recording(file);
        const auto take = [&](const LoopTurns& row) { rows.push_back(row); };
        return recording && (*recording)->read_stacks(Instant::min(), never, {.turns = take}) && rows.size() > 2;
    };
    EXPECT_TRUE(eventually(have_come, 120s));
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().status, 0);
    for (const LoopTurns& row : rows) {
        EXPECT_EQ(row.restarts, 0);
        EXPECT_LE(row.turns, 100 * (to_seconds(row.to - row.from) + 5)); // A look may be held up.
    }
    EXPECT_GT(rows.at(1).turns, 0);
}

TEST_F(SampledStacks, TheSwitchesThatAScriptSetsForItselfAreRecorded) {
    environment["CUDA_LAUNCH_BLOCKING"] = std::nullopt;
    environment["OMP_NUM_THREADS"] = "3";
    write_job(R"(
os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
del os.environ["OMP_NUM_THREADS"]
os.environ["DATABASE_PASSWORD"] = "hu" + "sh"
os.chdir(os.environ["S"])
with open("next", "w") as scenario:
    scenario.write('{"gpus": [{"processes": [{"pid": %d, "memory_mib": 100}]}]}' % os.getpid())
os.rename("next", "scenario.json")
nap()
)");
    const Json kept = recorded_until("$PYTHON $S/job.py", [](Json so_far) {
        return so_far["environment"]["CUDA_LAUNCH_BLOCKING"] == "1";
    })["environment"];
    EXPECT_EQ(kept.at("CUDA_LAUNCH_BLOCKING"), "1");
    EXPECT_EQ(kept.at("OMP_NUM_THREADS"), "");
    EXPECT_FALSE(kept.contains("DATABASE_PASSWORD"));
    EXPECT_THAT(read_file(file, 100'000'000).value(), Not(HasSubstr("hush")));
}

TEST_F(SampledStacks, WorkersAreReadWhereOnlyAnAncestorMayReadThem) {
    pretend_yama();
    write_job(job_with_workers);
    EXPECT_EQ(sampled("$PYTHON $S/job.py; true", {"nap sleeping", "forked;nap sleeping", "spawned;nap sleeping"}), "");
}

TEST_F(SampledStacks, AReadThatHangsHoldsUpNeitherASignalNorTheExit) {
    pretend_yama();
    environment["GPUSCOPE_YAMA_HANGS"] = sandbox.path("/hangs");
    write_job("nap()\n");
    Child job(launch(running("exec $PYTHON $S/job.py")));
    ASSERT_TRUE(eventually([&] { return exists(sandbox.path("/hangs")); }));
    kill(job.pid(), SIGTERM);
    EXPECT_EQ(job.finish(60s).value().status, 128 + SIGTERM);
    EXPECT_EQ(report()["complete"], true);
}

TEST_F(SampledStacks, AnInterpreterThatIsLoadedLateIsFound) {
    write_job("nap()\n");
    Child job(
        launch(running(FAKE_DRIVER_FOLDER "/../python_host ${PYTHON%/bin/*}/lib/libpython3.13.so $PYTHON $S/job.py")));
    const int pid = std::stoi(job.read_until("\n", 60s).value());
    ASSERT_TRUE(report_comes([](const Json& report) { return report["duration_seconds"] > 1; }));
    kill(pid, SIGUSR1);
    EXPECT_TRUE(samples_come({"nap sleeping"}));
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().status, 0);
}

TEST_F(SampledStacks, APythonThatCannotBeReadGetsOneNote) {
    write_job(job_with_workers);
    environment["PYTHON"] = SOURCE_FOLDER "/build/pythons/3.8/bin/python";
    const Json report =
        recorded_until("$PYTHON $S/job.py", [](const Json& so_far) { return !so_far["notes"].empty(); });
    EXPECT_THAT(report["notes"].get<Words>(), ElementsAre(HasSubstr("older than 3.9")));
    EXPECT_THAT(kinds_in(file), IsEmpty());
}

TEST_F(SampledStacks, ARunningProcessIsReadOrGetsOneNote) {
    write_job(job_with_workers);
    const Child job(bare_job());
    const Words recording{"record", "-f", "-o", file, "--pid", std::to_string(job.pid())};
    if (const std::string scope = read_value("/proc/sys/kernel/yama/ptrace_scope"); scope.empty() || scope == "0") {
        const Child recorder(launch(recording));
        EXPECT_TRUE(samples_come({"nap sleeping", "forked;nap sleeping", "spawned;nap sleeping"}));
    }
    pretend_yama();
    Child recorder(launch(recording));
    EXPECT_TRUE(report_comes([](const Json& report) { return !report["notes"].empty(); }));
    sandbox.write("/done", "");
    EXPECT_EQ(recorder.finish(60s).value().status, 0);
    EXPECT_THAT(report()["notes"].get<Words>(),
                ElementsAre(HasSubstr("Python's call stacks are not recorded, because")));
}

TEST_F(SampledStacks, WorkersThatComeAndGoAreStillSampledAfterManyOthers) {
    write_job(R"(
def early(): pass
def late(): time.sleep(0.5)
def epoch(target):
    workers = [multiprocessing.get_context("fork").Process(target=target) for _ in range(4)]
    for worker in workers: worker.start()
    for worker in workers: worker.join()
for _ in range(25): epoch(early)
while not done(): epoch(late)
)");
    sampled("$PYTHON $S/job.py", {"epoch;late sleeping"});
}

TEST_F(SampledStacks, RanksAndNewProgramsAreFollowed) {
    write_job(R"(
def before():
    while not os.path.exists(os.environ["S"] + "/go"): time.sleep(0.05)
def after(): nap()
if len(sys.argv) == 1:
    before()
    os.execv(sys.executable, [sys.executable, __file__, "again"])
after()
)");
    Child job(launch(running("for r in 0 1; do RANK=$r WORLD_SIZE=2 $PYTHON $S/job.py & done; wait")));
    EXPECT_TRUE(samples_come({"0 before sleeping", "1 before sleeping"}));
    sandbox.write("/go", "");
    EXPECT_TRUE(samples_come({"0 after;nap sleeping", "1 after;nap sleeping"}));
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().status, 0);
}

TEST_F(SampledStacks, AJobInAPidNamespaceOfItsOwnIsRead) {
    if (Child({.command = {"sh", "-c", "unshare -Urpf true"}}).finish(60s).value().status != 0) {
        GTEST_SKIP() << "This user cannot make namespaces.";
    }
    write_job("start(nap)\nspin()\n");
    sampled("unshare -Urpf $PYTHON $S/job.py", {"nap sleeping", "spin running"});
}

TEST_F(SampledStacks, ACommandHasItsText) {
    write_job("nap()\n");
    sampled(R"sh($PYTHON -c "$(cat $S/job.py)")sh", {"nap sleeping"});
    EXPECT_THAT(table->frames, Contains(testing::Field(&Frame::expression, "time.sleep(0.05)")));
}

TEST_F(SampledStacks, EachPartOfARotationHasItsOwnFramesAndSources) {
    write_job("import ctypes\nctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1), 0, 0, 0)\nnap()\n"); // for Yama
    const Child job(bare_job());
    const Child recorder(launch({"record", "-o", file, "--rotate", "1s", "--pid", std::to_string(job.pid())}));
    std::set<std::string> parts;
    EXPECT_TRUE(eventually([&] {
        for (const std::string& name : list_directory(sandbox.path("")).value_or(Words())) {
            if (name.starts_with("job.2") && name.ends_with(".gpuscope") &&
                kinds_in(sandbox.path("/" + name)).contains("nap sleeping") && !table->sources.empty()) {
                parts.insert(name);
            }
        }
        std::this_thread::sleep_for(100ms);
        return parts.size() >= 2;
    }));
}

TEST_F(SampledStacks, WithoutPythonOrWithNoStacksThereAreNoneAndNoNote) {
    write_job("nap()\n");
    for (const auto& [script, options] :
         {std::pair("await done", Words{"-f"}), {"$PYTHON $S/job.py", Words{"-f", "--no-stacks"}}}) {
        sandbox.remove("/done");
        sandbox.remove("/job.gpuscope");
        const Json report =
            recorded_until(script, [](const Json& so_far) { return so_far["duration_seconds"] > 1; }, options);
        EXPECT_THAT(report["notes"], IsEmpty());
        EXPECT_THAT(kinds_in(file), IsEmpty());
    }
}

} // namespace
} // namespace gpuscope::test
