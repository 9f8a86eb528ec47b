#include "base/text.hpp"
#include "model/stacks.hpp"
#include "platform/clock.hpp"
#include "store/reader.hpp"
#include "system/recording.hpp"

// What real threads wait on. tests/data/waits.py has a process for each kind.

namespace gpuscope::test {
namespace {

class RecordedWaits : public Recorded {
protected:
    RecordedWaits() { environment["PYTHON"] = SOURCE_FOLDER "/build/pythons/3.13/bin/python"; }

    /// The waits of the main threads, by the names of their processes.
    [[nodiscard]] std::map<std::string, std::vector<Wait>> waits() const {
        std::map<std::string, std::vector<Wait>> found;
        const auto recording = store::open_recording(file);
        const auto table = recording ? (*recording)->stack_table().value() : nullptr;
        const auto take = [&](const Wait& wait) {
            const SampledThread& thread = table->threads[wait.thread];
            const auto name_of = [](int pid) { return read_value(formatted("/proc/{}/comm", pid)); };
            if (thread.tid == thread.pid && name_of(thread.pid) != name_of(thread.parent_pid)) { // no pool's worker
                found[name_of(thread.pid)].push_back(wait);
            }
        };
        EXPECT_TRUE(!table || (*recording)->read_stacks(Instant::min(), never, {.waits = take}));
        return found;
    }

    static std::string described(const Wait& wait) {
        constexpr auto kinds = std::to_array(
            {"unknown", "file_lock", "socket", "listener", "pipe", "file", "child", "timer", "lock", "signal"});
        return formatted("{} [{}] {}{}", kinds.at(static_cast<std::size_t>(wait.kind)), base_name(wait.object),
                         wait.other_name, wait.other_has_ended ? " ended" : "");
    }

    /// Until the latest wait of each process matches its regular expression.
    [[nodiscard]] testing::AssertionResult waits_come(const std::map<std::string, std::string>& wanted) const {
        std::string wrong;
        const auto have_come = [&] {
            std::this_thread::sleep_for(300ms);
            auto found = waits();
            wrong.clear();
            for (const auto& [name, pattern] : wanted) {
                const std::string text = found[name].empty() ? "none" : described(found[name].back());
                wrong += testing::Value(text, testing::MatchesRegex(pattern)) ? "" : formatted("{}: {}\n", name, text);
            }
            return wrong.empty();
        };
        return eventually(have_come, 40s) ? testing::AssertionSuccess() : testing::AssertionFailure() << wrong;
    }
};

TEST_F(RecordedWaits, NameWhatEachThreadWaitsOnAndFollowAChange) {
    environment["LD_PRELOAD"] = FAKE_DRIVER_FOLDER "/libyama.so";
    Child job(launch(running("cd $S; $PYTHON " SOURCE_FOLDER "/tests/data/waits.py", {"--quiet"})));
    EXPECT_TRUE(waits_come({
        {"flock", R"(file_lock \[flock.lock\] holder)"},
        {"posix", R"(file_lock \[posix.lock\] holder)"},
        {"ofd", R"(file_lock \[ofd.lock\] holder)"},
        {"inherited", R"(file_lock \[inherited.lock\] heir)"},
        {"polled", R"(file_lock \[flock.lock\] holder)"},
        {"filelock", R"(file_lock \[flock.lock\] holder)"},
        {"tcp", R"(socket \[127.0.0.1:[0-9]+\] holder)"},
        {"unix", R"(socket \[server.sock\] holder)"},
        {"event_loop", R"(listener \[127.0.0.1:[0-9]+\] )"},
        {"pipe", R"(pipe \[\] writer)"},
        {"pair", R"(pipe \[\] writer)"},
        {"fifo", R"(pipe \[fifo\] holder)"},
        {"lonely_fifo", R"(pipe \[lonely\] )"},
        {"parent", R"(child \[\] sleep)"},
        {"sleep", R"(timer \[\] )"},
        {"timer", R"(timer \[\] )"},
        {"semaphore", R"(lock \[\] )"},
        {"dead_worker", R"(pipe \[\] victim ended)"},
        {"done_worker", R"(pipe \[\] writer)"},
        {"dead_in_pool", R"(lock \[\] dead_in_pool ended)"},
        {"renewed_pool", R"(lock \[\] )"},
        {"stopped", R"(signal \[\] )"},
    }));
    sandbox.write("/hand_over", "");
    EXPECT_TRUE(waits_come({{"posix", R"(file_lock \[posix.lock\] successor)"}}));

    auto found = waits();
    ASSERT_EQ(found["sleep"].size(), 1) << "A wait that does not change is recorded once.";
    EXPECT_EQ(found["sleep"][0].timer, 600s);
    EXPECT_EQ(found["sleep"][0].stack, 0) << "It runs no Python.";
    EXPECT_NE(found["timer"].back().stack, 0);
    EXPECT_THAT(found["flock"].back().mount, testing::MatchesRegex(R"(/.* \(.+, .+\))"));
    sandbox.write("/done", "");
    EXPECT_EQ(job.finish(60s).value().err, "");
}

TEST_F(RecordedWaits, KnowWhenAWaitBeganBeforeTheRecording) {
    if (!contains(read_value("/proc/self/sched"), "se.exec_start")) {
        GTEST_SKIP() << "This kernel does not say when a thread last ran.";
    }
    const Duration started = anchor_now().unix_time;
    const Child sleeper({.command = {"sleep", "600"}});
    ASSERT_TRUE(
        eventually([&] { return contains(read_value(formatted("/proc/{}/stat", sleeper.pid())), "(sleep) S"); }));
    const Duration asleep = anchor_now().unix_time;
    std::this_thread::sleep_for(1s);
    const Child recorder(launch({"record", "-o", file, "--pid", std::to_string(sleeper.pid())}));
    ASSERT_TRUE(waits_come({{"sleep", R"(timer \[\] )"}}));
    const Duration from = store::open_recording(file).value()->info().start.to_unix(waits()["sleep"][0].from);
    EXPECT_TRUE(from > started - 500ms && from < asleep + 500ms) << to_seconds(from - asleep);
}

} // namespace
} // namespace gpuscope::test
