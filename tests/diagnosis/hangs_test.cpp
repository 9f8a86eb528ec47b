#include "diagnosis/hangs/hang.hpp"
#include "model/team.hpp"
#include "present/json/report_json.hpp"
#include "present/wording/conclusions.hpp"
#include "support/composed.hpp"
#include "support/profiles.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test::stalls {
namespace {

using enum ThreadState;

/// Ranks that train for a minute. Each test says what they do after that, when their GPUs spin or rest.
class Hangs : public Composed {
protected:
    using Stack = std::vector<Frame>;
    static constexpr Duration stop = 60s;

    void train_then_pause(Duration pause, int ranks = 3, double busy_percent = 100) {
        end = stop + pause;
        compose(end, std::min(ranks, 4), [=, this](Sample& sample, double seconds) {
            for (GpuSample& gpu : sample.gpus) {
                if (seconds > to_seconds(stop) || (seconds > 10 && seconds <= 10 + to_seconds(earlier_pause))) {
                    run_kernels(gpu, busy_percent, 0.01);
                }
            }
        });
        recording->facts.complete = false;
        recording->facts.exit_code.reset();
        for (int rank = 0; rank < ranks; ++rank) {
            stay(rank_thread(rank), {line(10, "loss = model(x)")}, running, stop - 10s, stop - 1s);
            stay(rank_thread(rank), {line(11, "loss.backward()")}, running, stop - 1s, stop);
        }
    }
    static SampledThread rank_thread(int rank) { return {100 + rank, 99, 100 + rank, "python", rank}; }
    static Frame line(int number, const std::string& code, const std::string& function = "main") {
        return user_frame("/job/train.py", number, code, function);
    }
    static Stack all_reduce(int number = 88) {
        return {line(number, "dist.all_reduce(x)"),
                installed_frame("torch/distributed/distributed_c10d.py", "all_reduce")};
    }
    void stay(const SampledThread& thread, const Stack& stack, ThreadState state, Duration from = stop,
              std::optional<Duration> to = {}) {
        recording->add_stack(thread, stack, from, to.value_or(end), state, 500ms);
    }
    void wait(const SampledThread& thread, const Stack& stack, ThreadState state, Wait on) {
        stay(thread, stack, state);
        on.from = start + stop;
        on.to = on.from + 2s;
        on.thread = recording->stacks.thread(thread);
        on.stack = recording->stacks.stack(stack);
        recording->waits.push_back(on);
    }
    /// All but rank 1.
    void others_wait(int ranks = 3) {
        for (int rank = 0; rank < ranks; rank += rank == 0 ? 2 : 1) {
            stay(rank_thread(rank), all_reduce(), running);
        }
    }
    void wait_for_lock(const SampledThread& thread = rank_thread(1)) {
        wait(thread, {line(52, "fcntl.flock(file, fcntl.LOCK_EX)")}, blocked,
             {.kind = Wait::Kind::file_lock, .object = "cache.lock", .other_pid = 1606});
    }
    void wait_for_socket(const std::string& function = "main") {
        wait(rank_thread(1), {line(30, "peer.recv(1)", function)}, network,
             {.kind = Wait::Kind::socket, .object = "10.0.0.7:6379"});
    }
    bool is_stalled() { return std::ranges::count(diagnose().findings, "stalled", &Finding::id) > 0; }
    std::string answer() { return wording::evidence(finding(diagnose(), "stalled")); }

    Duration end{};
    Duration earlier_pause{};
};

TEST_F(Hangs, TheOddRankIsNamedWithItsLockAndTheHolderWhetherTheGpusSpinOrRest) {
    for (const double busy : {0, 100}) {
        train_then_pause(4min, 8, busy);
        others_wait(8);
        wait_for_lock();
        EXPECT_THAT(answer(),
                    HasSubstr("7 ranks wait in all_reduce at /job/train.py:88; rank 1 is at /job/train.py:52, "
                              "waiting for a lock on cache.lock, held by PID 1606."));
        EXPECT_THAT(found(), ElementsAre("stalled"));
        EXPECT_NEAR(to_seconds(the("stalled").from - start), 60, 1);
        EXPECT_EQ(the("stalled").location.value_or(Frame()).line, 52);
        EXPECT_NEAR(assessment().ledger[Category::hang], 240, 1);
        EXPECT_FALSE(assessment().gain_seconds().known());
    }
    const Json odd = Json::parse(report_json(report))["findings"][0]["hang"]["groups"][0];
    EXPECT_EQ(odd["ranks"], Json::array({1}));
    EXPECT_EQ(odd["waits_on"]["other_pid"], 1606);
}

TEST_F(Hangs, HardEvidenceNeedsTenSecondsAndOtherWaitsTwenty) {
    for (const Duration pause : {9s, 12s, 22s}) {
        train_then_pause(pause);
        others_wait();
        wait_for_lock();
        EXPECT_EQ(is_stalled(), pause > 10s);
        train_then_pause(pause);
        others_wait();
        wait_for_socket();
        EXPECT_EQ(is_stalled(), pause > 20s);
    }
    EXPECT_THAT(answer(), HasSubstr("waiting on a socket to 10.0.0.7:6379"));
}

TEST_F(Hangs, AJobThatHasComeOutOfLongPausesGetsMoreTime) {
    earlier_pause = 30s;
    for (const Duration pause : {50s, 70s}) {
        train_then_pause(pause, 3, 0);
        others_wait();
        wait_for_socket();
        EXPECT_EQ(is_stalled(), pause > 2 * earlier_pause);
    }
}

TEST_F(Hangs, AWaitInACheckpointAndARankThatComputesAreOnlyPossibleAfterMinutes) {
    for (const Duration pause : {5min, 9min}) {
        train_then_pause(pause);
        others_wait();
        wait_for_socket("save_checkpoint");
        EXPECT_EQ(is_stalled(), pause > 8min);
        train_then_pause(pause);
        others_wait();
        stay(rank_thread(1), {line(40, "auc(y)"), installed_frame("sklearn/metrics.py", "auc")}, running);
        EXPECT_EQ(is_stalled(), pause > 8min);
    }
    EXPECT_EQ(the("stalled").confidence, Confidence::possible);
    EXPECT_EQ(the("stalled").location.value_or(Frame()).line, 40);
}

TEST_F(Hangs, ASleepIsAWaitOnlyIfItIsLongOrOnlyPolls) {
    const auto sleeps_in = [&](const std::string& head, const std::string& call) {
        train_then_pause(1min);
        others_wait();
        recording->stacks.table.sources["/job/train.py"] = head + "\n    " + call + "\n";
        stay(rank_thread(1), {line(2, call)}, sleeping);
        return is_stalled();
    };
    EXPECT_FALSE(sleeps_in("if slow:", "time.sleep(90)"));
    EXPECT_FALSE(sleeps_in("for step in range(900):", "time.sleep(0.1)"));
    EXPECT_FALSE(sleeps_in("while time.time() < end:", "time.sleep(0.1)"));
    EXPECT_TRUE(sleeps_in("if slow:", "time.sleep(3600)"));
    EXPECT_TRUE(sleeps_in("while not os.path.exists(path):", "time.sleep(0.1)"));
}

TEST_F(Hangs, AHeartbeatIsNoProgressButAWorkerThatIsWaitedForIs) {
    const Stack takes{line(20, "batches.get()"), {.function = "Queue.get", .file = "/env/lib/python3.12/queue.py"}};
    for (const std::string function : {"heartbeat", "decode"}) {
        train_then_pause(1min);
        others_wait();
        stay(rank_thread(1), takes, lock);
        stay({101, 99, 200, "python", 1}, {line(5, "np.sum(x)", function)}, running);
        EXPECT_EQ(is_stalled(), function == "heartbeat");
    }
    train_then_pause(15s);
    others_wait();
    stay(rank_thread(1), takes, lock);
    wait_for_lock({300, 101, 300, "pt_data_worker", 1});
    EXPECT_THAT(answer(), HasSubstr("Its child pt_data_worker (PID 300) is at /job/train.py:52, waiting for a lock"));
    EXPECT_EQ(the("stalled").location.value_or(Frame()).line, 52);
}

TEST_F(Hangs, RanksInDifferentCollectivesAndARankThatHasLeftAreNamed) {
    train_then_pause(12s);
    others_wait();
    stay(rank_thread(1), all_reduce(95), running);
    EXPECT_THAT(answer(), HasSubstr("rank 1 waits in all_reduce at /job/train.py:95"));
    train_then_pause(12s);
    others_wait();
    recording->ends.push_back({start + stop, start + stop, recording->stacks.thread(rank_thread(1)), 0, 0});
    EXPECT_THAT(answer(), HasSubstr("rank 1 has exited with status 0"));
}

TEST_F(Hangs, OneRankAloneCannotTellSoonWhetherTheOthersWork) {
    for (const Duration pause : {1min, 3min}) {
        train_then_pause(pause, 1);
        stay(rank_thread(0), all_reduce(), running);
        EXPECT_EQ(is_stalled(), pause > 2min);
    }
    EXPECT_EQ(the("stalled").confidence, Confidence::possible);
}

TEST_F(Hangs, AGlanceTakesItsTimeFromTheWaitsOrSaysAtLeast) {
    train_then_pause(4min);
    others_wait();
    wait_for_socket();
    EXPECT_EQ(finding(diagnose(start + end - 5s), "stalled").from, start + stop);
    recording->waits.clear();
    EXPECT_THAT(wording::evidence(finding(diagnose(start + end - 5s), "stalled")), HasSubstr("at least 5"));
    EXPECT_EQ(the("stalled").confidence, Confidence::possible);
}

TEST_F(Hangs, TheStallComesBeforeTheTimeLimitThatEndedIt) {
    train_then_pause(1min);
    others_wait();
    wait_for_lock();
    recording->facts.complete = true;
    recording->facts.exit_code = 124;
    diagnose();
    EXPECT_THAT(found(), ElementsAre("stalled", "job-died"));
    EXPECT_THAT(text_of(report), Not(HasSubstr("Raise the time limit")));
    recording->facts.exit_code = 0;
    EXPECT_FALSE(is_stalled());
}

TEST_F(Hangs, ALoggersUploadsDoNotEndAPauseButSteadyWritingDoes) {
    for (const int period : {15, 2}) {
        train_then_pause(70s);
        others_wait();
        wait_for_socket();
        recording->shape = [period, before = recording->shape](Sample& sample, Duration offset) {
            sample.job.readings["write_bytes_per_second"] = offset / 1s % period == 0 ? 1e7 : 0.0;
            return before(sample, offset);
        };
        EXPECT_EQ(is_stalled(), period == 15);
    }
}

TEST_F(Hangs, ACrowdOnOneSocketIsNotTheOddOneOut) {
    train_then_pause(30s);
    stay(rank_thread(0), {line(7, "hub.recv(1)", "exchange")}, network);
    stay(rank_thread(2), {line(7, "hub.recv(1)", "exchange")}, network);
    stay(rank_thread(1), {line(60, "with mutex:")}, lock);
    EXPECT_EQ(finding(diagnose(), "stalled").location.value_or(Frame()).line, 60);
}

TEST_F(Hangs, WorkersOfAServerThatHasNoRequestsHaveNotStalled) {
    for (const Wait::Kind kind : {Wait::Kind::listener, Wait::Kind::child}) {
        train_then_pause(5min, 3, 0);
        others_wait();
        stay(rank_thread(1), {line(7, "tasks.recv()")}, ThreadState::pipe);
        wait({99, 1, 99, "python"}, {line(3, "run()")}, blocked, {.kind = kind});
        EXPECT_EQ(is_stalled(), kind == Wait::Kind::child);
    }
}

TEST_F(Hangs, APauseThatTheJobCameOutOfIsToldOnlyIfItWasVeryLong) {
    for (const Duration pause : {5min, 11min}) {
        train_then_pause(pause + 20s);
        end -= 20s;
        others_wait();
        wait_for_lock();
        stay(rank_thread(1), {line(40, "np.sum(x)")}, running, end, end + 20s);
        EXPECT_EQ(is_stalled(), pause > 10min);
    }
    EXPECT_FALSE(the("stalled").comes_first());
    EXPECT_THAT(wording::title(the("stalled")), HasSubstr("went on"));
}

TEST_F(Hangs, AThousandRanksAreAFewGroups) {
    train_then_pause(12s, 1024);
    others_wait(1024);
    wait_for_lock();
    EXPECT_THAT(answer(), HasSubstr("1023 ranks wait in all_reduce"));
}

} // namespace
} // namespace gpuscope::test::stalls
