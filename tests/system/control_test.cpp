#include <csignal>

#include "base/text.hpp"
#include "record/marks/file.hpp"
#include "system/recording.hpp"

// `record --control`, as a program at its side sees it.

namespace gpuscope::test {
namespace {

class Control : public Recorded {
protected:
    /// Starts a shell that starts the recorder, with descriptor 3 on its input. At the file /go, the shell runs `then`.
    /// Gives the event `started`.
    Json start(const std::string& then, const std::string& options = "") {
        sandbox.remove("/go");
        sandbox.remove("/in");
        const std::string script = formatted(R"(cd $S; mkfifo in
                                                gpuscope record --control -f -o job.gpuscope -i 50ms {} <in &
                                                recorder=$!; exec 3>in
                                                until [ -e go ]; do sleep 0.02; done; {}; wait $recorder)",
                                             options, then);
        parent.emplace(bench::Launch{.command = {"bash", "-c", script}, .environment = environment});
        said = parent->read_until("\"started\"", 30s).value_or("");
        return events().back();
    }
    Child::Ending go() {
        sandbox.write("/go", "");
        Child::Ending ending = parent->finish(60s).value();
        said += ending.out;
        return ending;
    }
    [[nodiscard]] std::vector<Json> events() const {
        std::vector<Json> all;
        for (const std::string_view line : split(trim(said), '\n')) {
            all.push_back(Json::parse(line));
            EXPECT_EQ(all.back()["schema"], 1);
        }
        return all.empty() ? std::vector<Json>(1) : all;
    }
    [[nodiscard]] Words kinds() const {
        Words all;
        for (Json& event : events()) {
            all.push_back(event["event"]);
        }
        return all;
    }

    std::optional<Child> parent;
    std::string said;
};

TEST_F(Control, EndsAtAByteAtTheEndOfItsInputAndAtSigterm) {
    for (const char* const stop : {"printf x >&3", "exec 3>&-", "kill -TERM $recorder"}) {
        SCOPED_TRACE(stop);
        Json started = start(stop, "--pid $$");
        ASSERT_EQ(started["path"], file); // It was given a relative one.
        ASSERT_TRUE(marks::append(started["marks_path"], "load\n"));
        ASSERT_TRUE(report_comes(has_readings));
        EXPECT_EQ(report()["complete"], false);

        const Child::Ending ending = go();
        EXPECT_EQ(ending.status, 0);
        EXPECT_EQ(ending.err, "");
        EXPECT_THAT(kinds(), ElementsAre("started", "finished"));
        EXPECT_EQ(events().back()["path"], file);
        EXPECT_EQ(report()["complete"], true);
        EXPECT_TRUE(steps_of(report()).contains("load"));
        EXPECT_FALSE(exists(started["marks_path"]));
    }
}

TEST_F(Control, ANumberAsTheWordToStopIsTheExitStatus) {
    const std::map<std::string, Json> cases{
        {"echo", {nullptr, nullptr}}, {"echo 1", {1, nullptr}}, {"echo 130", {130, SIGINT}}};
    for (const auto& [stop, ending] : cases) {
        start(stop + " >&3", "--pid $$");
        EXPECT_EQ(go().status, 0);
        EXPECT_EQ(Json({report()["exit_code"], report()["signal"]}), ending) << stop;
    }
}

TEST_F(Control, D2_WarnsOfAGpuThatNeverAnswers) {
    play(R"({"gpus": [{}, {"faults": {"readings": "hang"}}]})");
    start("exec 3>&-");
    ASSERT_TRUE(report_comes([](Json now) { return contains(now["notes"].dump(), "GPU 1 is not being recorded"); }));
    go();
    EXPECT_THAT(kinds(), testing::UnorderedElementsAre("warning", "started", "finished"));
}

TEST_F(Control, StopsWhenItsParentDiesThoughAWorkerHoldsItsInputOpen) {
    Json started = start("sleep 300 >/dev/null 2>&1 & echo $! >worker; kill -KILL $$");
    const Child::Ending ending = go(); // which waits for the recorder to close its output
    EXPECT_EQ(kill(parse_number<int>(trim(read_file(sandbox.path("/worker")).value())).value(), SIGKILL), 0);
    EXPECT_EQ(ending.status, 128 + SIGKILL);
    EXPECT_EQ(kinds().back(), "finished");
    EXPECT_EQ(report()["complete"], true);
    EXPECT_THAT(report().dump(), HasSubstr("ended without stopping it"));
    EXPECT_FALSE(exists(started["marks_path"]));
}

TEST_F(Control, FinishesTheFileWhenNobodyListensAnyMore) {
    start("kill -KILL $$");
    parent->hang_up();
    sandbox.write("/go", "");
    EXPECT_TRUE(report_comes([](Json now) { return now["complete"] == true; }));
}

TEST_F(Control, D3_WarnsOfADriverThatFailsAndRecordsTheHost) {
    play(R"({"gpus": [{}], "faults": {"nvmlInit": "driver_not_loaded"}})");
    start("exec 3>&-");
    EXPECT_EQ(go().err, "");
    ASSERT_THAT(kinds(), testing::UnorderedElementsAre("warning", "started", "finished"));
    EXPECT_THAT(said, HasSubstr("driver"));
    EXPECT_EQ(report()["complete"], true);
}

TEST_F(Control, D2_StartsAndEndsThoughTheDriverHangs) {
    play(R"({"gpus": [{}], "faults": {"nvmlInit": "hang"}})");
    EXPECT_EQ(start("exec 3>&-", "--timeout 10m")["event"], "started");
    EXPECT_EQ(go().status, 0);
    EXPECT_EQ(kinds().back(), "finished");
}

TEST_F(Control, GivesTheCauseOfAFailureAsItsLastEvent) {
    const std::map<std::string, Words> cases{{"/no/folder", {"-o", sandbox.path("/no/folder/job.gpuscope")}},
                                             {"no process 2147483647", {"-o", file, "--pid", "2147483647"}}};
    for (auto [cause, words] : cases) {
        words.insert(words.begin(), {"record", "--control"});
        const Child::Ending ending = run(words);
        said = ending.out;
        EXPECT_EQ(ending.status, 1);
        EXPECT_THAT(kinds(), ElementsAre("failed"));
        EXPECT_THAT(events().back()["message"], HasSubstr(cause));
    }
    const Child::Ending misused = run({"record", "--control", "--interval", "soon"});
    EXPECT_EQ(misused.status, 2);
    EXPECT_EQ(misused.out, "");
    EXPECT_THAT(misused.err, HasSubstr("--interval"));
}

} // namespace
} // namespace gpuscope::test
