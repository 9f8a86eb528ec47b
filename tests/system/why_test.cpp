#include <atomic>
#include <csignal>
#include <set>

#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.hpp"
#include "system/child_named.hpp"
#include "system/recording.hpp"

// `gpuscope why`, and the monitor's page that uses it. python/tests/test_lines.py has a job with lines.

namespace gpuscope::test {
namespace {

using testing::ContainsRegex;
using testing::IsEmpty;

/// A shell with a child, both asleep.
struct SleepingJob {
    ~SleepingJob() { kill(worker, SIGKILL); }

    [[nodiscard]] Json on_a_gpu() const {
        const Json process{{"pid", shell.pid()}, {"memory_mib", 2048}};
        return {{"gpus", Json::array({{{"processes", Json::array({process})}}})}};
    }

    Child shell{{.command = {"bash", "-c", "sleep 600 & echo $!; wait"}}};
    int worker = parse_number<int>(trim(shell.read_until("\n", 30s).value())).value();
};

class WhyCommand : public Recorded {
protected:
    WhyCommand() {
        std::filesystem::create_directory(folder);
        environment["TMPDIR"] = folder;
        sandbox.play(job.on_a_gpu());
    }

    [[nodiscard]] Words temporary_files() const { return list_directory(folder).value(); }

    /// Lets it watch until it has recorded some, and then calls `end`, or else presses Ctrl-C.
    std::string watch(const std::vector<int>& pids, const Words& options = {}, const std::function<void()>& end = {}) {
        Words words{"why", "--duration", "1h"};
        std::ranges::transform(pids, std::back_inserter(words), [](int pid) { return std::to_string(pid); });
        words.insert(words.end(), options.begin(), options.end());
        Child why(launch(words));
        EXPECT_TRUE(eventually([&] {
            std::this_thread::sleep_for(200ms);
            return std::ranges::any_of(temporary_files(), [&](const std::string& name) {
                const std::string text =
                    name.starts_with('.') ? run({"report", "--json", folder + "/" + name}).out : "";
                return !text.empty() && has_readings(Json::parse(text)) && Json::parse(text)["duration_seconds"] > 1;
            });
        }));
        end ? end() : void(kill(why.pid(), SIGINT));
        const Child::Ending ending = why.finish(60s).value();
        EXPECT_EQ(ending.status, 0) << ending.err;
        EXPECT_THAT(temporary_files(), IsEmpty());
        return ending.out;
    }

    static std::set<int> pids_in(const Json& rows) {
        std::set<int> pids;
        for (const Json& row : rows) {
            pids.insert(row["pid"].get<int>());
        }
        return pids;
    }

    std::string folder = sandbox.path("/temporary");
    SleepingJob job;
};

TEST_F(WhyCommand, TakesAWorkerForItsJobAndSeveralProcessesForOne) {
    const SleepingJob other;
    constexpr int nobody = 4'194'305;
    Json report = Json::parse(watch({job.worker, nobody, other.shell.pid()}, {"--json"}));
    EXPECT_EQ(report["pid"], job.shell.pid());
    EXPECT_TRUE(report["gpus"][0]["used_by_job"]);
    EXPECT_THAT(report["notes"].dump(), ContainsRegex("no process 4194305.*which started it"));
    const std::set<int> all{job.shell.pid(), job.worker, other.shell.pid(), other.worker};
    EXPECT_EQ(pids_in(report["processes"]), all);
    EXPECT_EQ(pids_in(report["threads"]), all);
    EXPECT_EQ(report["threads"][0]["state"], "waiting");
}

TEST_F(WhyCommand, GivesTheThreadsOfAJobWithoutStacksAndEndsWithIt) {
    play(R"({"gpus": [{}]})");
    const std::string text = watch({job.shell.pid()}, {}, [&] { kill(job.worker, SIGKILL); });
    EXPECT_THAT(text, ContainsRegex("No GPU is in use by process.*The job ended after.*main +sleep +[0-9]+% +waiting"));
}

TEST_F(WhyCommand, TakesAThreadForItsProcess) {
    std::atomic<int> tid = 0;
    const std::jthread thread([&](const std::stop_token& stop) {
        for (tid = static_cast<int>(syscall(SYS_gettid)); !stop.stop_requested();) {
            std::this_thread::sleep_for(50ms);
        }
    });
    ASSERT_TRUE(eventually([&] { return tid != 0; }));
    Json report = json({"why", std::to_string(tid), "--duration", "1s"});
    EXPECT_EQ(report["pid"], getpid());
    EXPECT_THAT(report["notes"].dump(), HasSubstr("is a thread"));
}

TEST_F(WhyCommand, NamesTheCauseAndRemedyOfBadInput) {
    const Child::Ending missing = run({"why", "4194305"});
    EXPECT_EQ(missing.status, 1);
    EXPECT_THAT(missing.err, ContainsRegex("no process 4194305.*gpuscope snapshot"));
    EXPECT_EQ(run({"why"}).status, 2);
    EXPECT_THAT(run({"why", "python"}).err, HasSubstr("'python' is not a PID"));
    environment["TMPDIR"] = sandbox.path("/none");
    EXPECT_THAT(run({"why", std::to_string(job.worker)}).err, HasSubstr("Set TMPDIR"));
    EXPECT_THAT(run({"record", "--trace", "--pid", "1"}).err, HasSubstr("gpuscope run --trace"));
}

TEST_F(Monitor, WatchesTheSelectedProcessOnlyWhileThePageWhyIsOpen) {
    const SleepingJob job;
    const std::string folder = sandbox.path("/temporary");
    std::filesystem::create_directory(folder);
    environment["TMPDIR"] = folder;
    environment["GPUSCOPE_NO_PERF"] = "1"; // With perf, the shell would have stacks.
    use_real_proc();
    sandbox.play(job.on_a_gpu());
    open();
    ASSERT_TRUE(shows("sleep 600"));
    const int pane = processes().front();
    const auto has_files = [&] { return !list_directory(folder).value().empty(); };
    press({"w"});
    EXPECT_TRUE(shows(formatted("Lines of code · bash .PID {}.*no Python code.*main +sleep", job.shell.pid())));
    EXPECT_TRUE(eventually([&] { return has_files() && child_named(pane, "gpuscope-why") != 0; }));
    press({"w"});
    EXPECT_TRUE(eventually([&] { return child_named(pane, "gpuscope-why") == 0; }));
    EXPECT_TRUE(eventually(std::not_fn(has_files)));
    press({"w"});
    EXPECT_TRUE(eventually(has_files));
    kill(pane, SIGKILL);
    EXPECT_TRUE(eventually(std::not_fn(has_files)));
}

} // namespace
} // namespace gpuscope::test
