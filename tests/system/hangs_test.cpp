#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.hpp"
#include "system/three_ranks.hpp"

namespace gpuscope::test {
namespace {

/// Three ranks that exchange files. After some steps, rank 2 does what its argument says.
constexpr const char* hanging_job = R"(import fcntl, multiprocessing, os, socket, sys, threading, time
kind, rank, folder = sys.argv[1], int(os.environ["RANK"]), os.environ["S"]
def all_reduce(name):
    open(f"{folder}/{kind}.{name}.{rank}", "w").close()
    while not all(os.path.exists(f"{folder}/{kind}.{name}.{each}") for each in range(3)):
        time.sleep(0.05)
def end_with_the_test():
    while os.path.exists(folder + "/job.py"):
        time.sleep(0.2)
    os._exit(1)
def save_checkpoint():
    threading.Event().wait(24)
threading.Thread(target=end_with_the_test, daemon=True).start()
for step in range(10**6):
    time.sleep(0.2)
    if rank == 2 and step == 10:
        if kind == "lock":
            fcntl.flock(open(folder + "/cache.lock"), fcntl.LOCK_EX)
        if kind == "socket":
            server = socket.create_server(("127.0.0.1", 0))
            socket.create_connection(server.getsockname()).recv(1)
        if kind == "child":
            results = multiprocessing.get_context("fork").Queue()
            multiprocessing.get_context("fork").Process(target=lambda: (time.sleep(1), os.kill(os.getpid(), 9))).start()
            results.get()
        if kind == "collective":
            all_reduce("extra")
        if kind == "healthy":
            save_checkpoint()
    all_reduce(step)
    if kind == "healthy" and step == 11:
        break
)";

class HangingJobs : public ThreeRanks {
protected:
    static constexpr Duration patience = 3min;

    HangingJobs() : ThreeRanks(hanging_job) {}

    [[nodiscard]] Json stall_of(const std::string& kind) const {
        return json({"report", sandbox.path("/" + kind)})["findings"][0];
    }
};

// They run side by side, because each takes its time.
TEST_F(HangingJobs, FourKindsAreToldOnceWhileTheyLastAndACheckpointIsNot) {
    sandbox.write("/cache.lock", "");
    const Descriptor lock(open(sandbox.path("/cache.lock").c_str(), O_RDONLY | O_CLOEXEC));
    ASSERT_EQ(flock(lock.get(), LOCK_EX), 0);
    Child locked(job("lock", true));
    Child healthy(job("healthy"));
    const std::map<std::string, std::string> answers{{"socket", "job.py:21, waiting on a socket to 127.0.0.1:"},
                                                     {"child", "job.py:25, waiting for a child process that has died"},
                                                     {"collective", "rank 2 waits in all_reduce at "}};
    std::map<std::string, Child> others;
    for (const auto& [kind, answer] : answers) {
        others.try_emplace(kind, job(kind));
    }

    const std::string told = locked.read_until("the job will go on", patience).value_or("");
    EXPECT_THAT(told, AllOf(HasSubstr("The job has stalled."), HasSubstr("2 ranks wait in all_reduce at "),
                            HasSubstr("cache.lock, held by "), HasSubstr(formatted("(PID {}).", getpid()))));
    EXPECT_EQ(stall_of("lock")["location"]["line"], 18);
    EXPECT_EQ(run({"report", "--fail-on", "stalled", sandbox.path("/lock")}).status, 3);
    ASSERT_EQ(flock(lock.get(), LOCK_UN), 0);
    const std::string all = told + locked.read_until("making progress again", patience).value_or("");
    EXPECT_THAT(all, HasSubstr("making progress again"));
    EXPECT_EQ(all.find("stalled"), all.rfind("stalled")) << all;

    for (const auto& [kind, answer] : answers) {
        EXPECT_THAT(others.at(kind).read_until("Fix:", patience).value_or(""), HasSubstr(answer));
        EXPECT_EQ(stall_of(kind)["hang"]["groups"][0]["ranks"], Json::array({2})) << kind;
    }
    const Child::Ending ending = healthy.finish(patience).value_or(Child::Ending{.status = -1});
    EXPECT_EQ(ending.status, 0);
    EXPECT_THAT(ending.out, Not(HasSubstr("stall")));

    sandbox.remove("/job.py");
    EXPECT_TRUE(locked.finish(patience));
    for (auto& [kind, child] : others) {
        EXPECT_THAT(child.finish(patience).value_or(Child::Ending()).out, Not(HasSubstr("stalled"))) << kind;
    }
}

} // namespace
} // namespace gpuscope::test
