#include <csignal>
#include <fstream>

#include "system/serving.hpp"

namespace gpuscope::test {
namespace {

using Serve = Serving;
using testing::MatchesRegex;
using testing::StartsWith;

constexpr std::array routes{"meta", "snapshot", "info", "doctor", "series", "report", "csv"};

TEST_F(Serve, PrintsItsUrlAndEndsCleanlyOnASignalWithClientsOpen) {
    for (const int signal : {SIGINT, SIGTERM}) {
        serve();
        EXPECT_THAT(printed, MatchesRegex("http://127.0.0.1:[0-9]+/\\?token=[0-9a-f]{48}\n"));
        EventStream stream = events();
        ASSERT_FALSE(stream.next("sample").is_null());
        const Client idle(served.port);
        kill(server->pid(), signal);
        const Child::Ending ending = server->finish(30s).value();
        EXPECT_EQ(ending.status, 0);
        EXPECT_THAT(ending.err, HasSubstr(formatted("ssh -N -L {0}:127.0.0.1:{0}", served.port)));
    }
}

TEST_F(Serve, NothingIsGivenWithoutTheTokenOrUnderAStrangeName) {
    serve({"--allow-host", "hub.example"});
    Words paths{"/", "/api/events", "/api/none"};
    std::ranges::transform(routes, std::back_inserter(paths), [](const std::string& name) { return "/api/" + name; });
    for (const std::string& path : paths) {
        EXPECT_EQ(get(served.port, path).status, 403) << path;
        EXPECT_THAT(get(served.port, path + "?token=" + std::string(48, '0')).body, HasSubstr("token is missing"));
        EXPECT_THAT(get(served.port, with_token(path), "other.example").body, HasSubstr("--allow-host other.example"));
    }
    const auto in_browser = ask(served.port, "GET / HTTP/1.1\r\nHost: localhost\r\nAccept: text/html\r\n\r\n");
    EXPECT_EQ(in_browser.status, 403);
    EXPECT_TRUE(data_of(in_browser.body).is_null()) << "a page with no data, which says what to do";
    EXPECT_EQ(get(served.port, with_token("/"), "hub.example:8443").status, 200);
    EXPECT_EQ(ask(served.port, formatted("DELETE {} HTTP/1.1\r\nHost: localhost\r\n\r\n", with_token("/"))).status,
              405);
    EXPECT_EQ(fetch("/?" + std::string(20'000, 'a')).status, 431);
}

TEST_F(Serve, ThePageAndItsRoutesWorkUnderAnyPrefixWithAStrictPolicy) {
    serve();
    const Answer page = fetch("/user/ada/proxy/9477/");
    EXPECT_TRUE(data_of(page.body).is_null());
    EXPECT_THAT(page.head, AllOf(HasSubstr("Content-Security-Policy: default-src 'none'"), HasSubstr("frame-ancestors"),
                                 HasSubstr("nosniff"), HasSubstr("no-referrer"), HasSubstr("no-store"),
                                 Not(HasSubstr("unsafe")), Not(HasSubstr("Set-Cookie"))));
    EXPECT_EQ(fetch("/node/api/9477/api/meta").json()["mode"], "live");
    EXPECT_EQ(fetch("/../../etc/passwd").body, page.body);
    EXPECT_EQ(fetch("/api/none").status, 404);
}

TEST_F(Serve, TheTokenMayComeFromTheEnvironmentOrAFile) {
    environment["GPUSCOPE_TOKEN"] = "from-the-environment";
    serve();
    EXPECT_EQ(served.token, "from-the-environment");
    sandbox.write("/token", "from-a-private-file\n");
    serve({"--token-file", sandbox.path("/token")});
    EXPECT_EQ(get(served.port, "/?token=from-a-private-file").status, 200);
    environment["GPUSCOPE_TOKEN"] = "short";
    EXPECT_THAT(run({"serve", "--listen", "0"}).err, HasSubstr("GPUSCOPE_TOKEN: A token must be 16"));
}

TEST_F(Serve, MistakesAreToldBeforeAnyUrl) {
    serve();
    const std::vector<std::tuple<Words, int, std::string>> cases{
        {{"serve", "--listen", std::to_string(served.port)}, 1, "is already in use"},
        {{"serve", "--listen", "0", "--gpu", "5"}, 1, "matches no GPU"},
        {{"serve", "--listen", "0", sandbox.path("/none.gpuscope")}, 1, "cannot be read"},
        {{"serve", "--listen", "0", "--token-file", sandbox.path("/none")}, 1, "cannot be read"},
        {{"serve", "--listen", "nowhere"}, 2, "not an address to listen on"},
        {{"serve", "--allow-host", "https://hub.example/"}, 2, "not a host name"},
        {{"serve", "demo:spin", "--gpu", "0"}, 2, "--gpu applies only to live machines"}};
    for (const auto& [arguments, status, words] : cases) {
        const Child::Ending ending = run(arguments);
        EXPECT_EQ(ending.status, status) << words;
        EXPECT_EQ(ending.out, "");
        EXPECT_THAT(ending.err, HasSubstr(words));
    }
}

TEST_F(Serve, BadParametersAreRefusedWithARemedy) {
    serve();
    for (const char* route :
         {"series?points=1", "series?points=1e9", "series?from=nan", "series?metrics=%3Cb%3E", "report?from=2&to=1",
          "report?to=1e300", "snapshot?at=x", "csv?table=none", "events?window=0", "events?unwatched=-1"}) {
        const Answer answer = fetch(std::string("/api/") + route);
        ASSERT_EQ(answer.status, 400) << route;
        EXPECT_TRUE(answer.json()["remedy"].is_string());
        EXPECT_THAT(answer.body, Not(HasSubstr("<")));
    }
    EXPECT_THAT(api("series?from=-9&to=-8")["seconds"], IsEmpty());
    for (const std::string route : {"report?from=1e6", "report?from=-9&to=-8", "csv?from=-9&to=-8"}) {
        const Answer answer = fetch("/api/" + route);
        EXPECT_EQ(answer.status, 404) << route;
        EXPECT_THAT(answer.body, HasSubstr("no readings in this range"));
    }
}

TEST_F(Serve, LiveDataReachesEveryRouteAndOnlyTheSelectedGpus) {
    play(R"({"gpus": [{"utilization": 11}, {"utilization": 77}]})");
    serve({"--interval", "50ms", "--gpu", "1"});
    EventStream stream = events("?window=30");
    Json sample = stream.next("sample", [](Json each) { return each["seconds"] > 1; });
    ASSERT_EQ(sample["gpus"].size(), 1U);
    EXPECT_EQ(sample["gpus"][0]["metrics"]["utilization_percent"], 77);
    Json diagnosis = stream.next("diagnosis");
    EXPECT_EQ(diagnosis["window_seconds"], 30);
    EXPECT_EQ(diagnosis["gpus"][0]["index"], 1);
    EXPECT_TRUE(api("meta")["verdicts"].contains(diagnosis["verdict"]));

    EXPECT_EQ(api("series")["gpus"][0]["metrics"]["utilization_percent"]["mean"].back(), 77);
    EXPECT_EQ(api("report?from=0.5")["gpus"][0]["metrics"]["utilization_percent"]["mean"], 77);
    EXPECT_LE(api("snapshot?at=0.9")["seconds"], 0.9);
    EXPECT_THAT(fetch("/api/csv").body, HasSubstr(",77,"));
    Json info = api("info");
    ASSERT_EQ(info["gpus"].size(), 1U);
    EXPECT_EQ(info["gpus"][0]["cuda_index"], 1);
    EXPECT_THAT(output({"info", "--all"}), HasSubstr(info["gpus"][0]["sections"][1]["properties"][0]["label"]));
}

TEST_F(Serve, ProcessesThatAreNotSelectedAreHiddenButStillDiagnosed) {
    play(
        R"({"gpus": [{}, {"processes": [{"pid": 4000001, "memory_mib": 100}, {"pid": 4000002, "memory_mib": 200}]}]})");
    serve({"--interval", "50ms", "--gpu", "GPU-1a1b", "--pid", "4000002"});
    Json sample = events().next("sample", [](Json each) { return each["seconds"] > 0.5; });
    for (Json document : {sample, api("snapshot"), api("series")}) {
        ASSERT_EQ(document["gpus"][0]["processes"].size(), 1U);
        EXPECT_EQ(document["gpus"][0]["processes"][0]["pid"], 4000002);
    }
    Json report = api("report");
    ASSERT_EQ(report["processes"].size(), 1U);
    EXPECT_EQ(report["processes"][0]["pid"], 4000002);
    EXPECT_EQ(report["gpus"][0]["memory"]["fullest"]["processes"].size(), 2U);
}

TEST_F(Serve, NoRequestCausesADriverCall) {
    serve({"--interval", "1h"});
    ASSERT_EQ(api("info")["gpus"][0]["cuda_index"], 0);
    // The first readings are hurried, so wait for the driver to be left alone.
    std::string calls;
    ASSERT_TRUE(eventually([&] {
        std::this_thread::sleep_for(1500ms);
        return std::exchange(calls, read_value(sandbox.path("/calls"))) == read_value(sandbox.path("/calls"));
    }));
    for (const std::string route : routes) {
        EXPECT_EQ(fetch("/api/" + route + "?metrics=all").status, 200) << route;
    }
    EXPECT_FALSE(events().next("diagnosis").is_null());
    std::this_thread::sleep_for(1s);
    EXPECT_EQ(read_value(sandbox.path("/calls")), calls);
}

TEST_F(Serve, D2_AHungDriverStopsNeitherHttpNorTheExit) {
    play(R"({"gpus": [{}, {}]})");
    serve({"--interval", "100ms"});
    EventStream stream = events();
    ASSERT_FALSE(stream.next("sample", [](Json each) { return each["seconds"] > 1; }).is_null());
    play(R"({"gpus": [{"faults": {"readings": "hang"}}, {"utilization": 77}]})");
    Json sample = stream.next("sample", [](Json each) { return each["gpus"][0]["stale_seconds"] > 3; });
    EXPECT_EQ(sample["gpus"][1]["metrics"]["utilization_percent"], 77);
    for (const std::string route : routes) {
        EXPECT_EQ(fetch("/api/" + route).status, 200) << route;
    }
    Json series = api("series");
    EXPECT_TRUE(series["gpus"][0]["metrics"]["power_watts"]["mean"].back().is_null());
    EXPECT_EQ(series["events"][0]["kind"], "stale");
    kill(server->pid(), SIGTERM);
    EXPECT_EQ(server->finish(30s).value().status, 0);
}

TEST_F(Serve, WithoutAGpuItServesTheDoctor) {
    play(R"({"gpus": [], "faults": {"nvmlInit": "driver_not_loaded"}})");
    serve();
    EXPECT_THAT(events().next("sample", [](Json each) { return each["failure"].is_object(); })["gpus"], IsEmpty());
    for (const std::string route : routes) {
        EXPECT_EQ(fetch("/api/" + route).status, 200) << route;
    }
    EXPECT_EQ(api("doctor")["ok"], false);
}

TEST_F(Serve, T1_ANameCannotForgeAnEvent) {
    const std::string name = "</script>\n\nevent: x";
    sandbox.play({{"gpus", {{{"name", name}}}}});
    serve();
    EXPECT_EQ(events().next("sample", [](Json each) { return each["gpus"][0]["name"].is_string(); })["gpus"][0]["name"],
              name);
    for (const char* route : {"snapshot", "info", "series", "report"}) {
        EXPECT_THAT(fetch(std::string("/api/") + route).body, AllOf(HasSubstr("u003c/script>"), Not(HasSubstr("<"))));
    }
}

TEST_F(Serve, StreamsAreLimitedAndThoseThatLeaveMakeRoom) {
    serve({"demo:spin"});
    std::vector<EventStream> streams;
    while (streams.size() < 64) {
        ASSERT_FALSE(streams.emplace_back(events()).next("grown").is_null());
    }
    EXPECT_EQ(fetch("/api/events").status, 503);
    EXPECT_EQ(fetch("/api/meta").status, 200);
    streams.pop_back();
    EXPECT_TRUE(eventually([&] { return !events().next("grown").is_null(); }));
}

TEST_F(Serve, ARecordingGivesWhatTheCommandsDo) {
    serve({"demo:analysis"});
    Json report = json({"report", "demo:analysis"});
    EXPECT_EQ(api("report"), report);
    EXPECT_EQ(api("report?to=" + api("meta")["end_seconds"].dump()), report);
    EXPECT_EQ(api("report?from=5&to=20"), json({"report", "demo:analysis", "--from", "5s", "--to", "20s"}));
    const Answer csv = fetch("/api/csv?from=5&table=steps");
    EXPECT_TRUE(csv.whole);
    EXPECT_EQ(csv.body, output({"export", "demo:analysis", "--from", "5s", "--table", "steps"}));
    EXPECT_THAT(csv.head, HasSubstr(R"(attachment; filename="demo-analysis-steps.csv")"));
    Json series = api("series?points=20");
    EXPECT_EQ(std::ranges::max(series["gpus"][0]["metrics"]["memory_used_bytes"]["max"].get<std::vector<double>>()),
              report["gpus"][0]["metrics"]["memory_used_bytes"]["max"]);
    EXPECT_EQ(series["steps"][0]["name"], report["steps"][0]["name"]);
    EXPECT_NEAR(api("snapshot?at=10")["seconds"], 10, 0.5);
    EXPECT_EQ(api("info")["gpus"][0]["uuid"], report["gpus"][0]["uuid"]);
    EXPECT_EQ(fetch("/api/doctor").status, 404);
    EXPECT_EQ(sandbox.calls("nvmlInit_v2"), 0);
}

TEST_F(Serve, AGrowingRecordingIsFollowedToItsEndThoughItIsRemoved) {
    Child job(launch(running("gpuscope mark first; await next; gpuscope mark second; await done")));
    ASSERT_TRUE(report_comes(has_readings));
    serve({file});
    EventStream stream = events();
    Json first = stream.next("grown");
    EXPECT_EQ(first["complete"], false);
    sandbox.write("/next", "");
    EXPECT_GT(stream.next("grown")["end_seconds"], first["end_seconds"]);
    sandbox.write("/done", "");
    Json last = stream.next("grown", [](Json each) { return each["complete"] == true; });
    ASSERT_EQ(job.finish(60s).value().status, 0);
    sandbox.remove("/job.gpuscope");
    EXPECT_EQ(api("meta")["end_seconds"], last["end_seconds"]);
    EXPECT_EQ(api("series")["steps"][1]["name"], "second");
}

TEST_F(Serve, ARecordingThatIsReplacedIsOpenedAgain) {
    ASSERT_EQ(run({"run", "-o", file, "--", "true"}).status, 0);
    serve({file});
    EventStream stream = events();
    const Json before = stream.next("grown");
    ASSERT_EQ(run({"run", "--force", "-o", file, "--", "false"}).status, 1);
    EXPECT_GT(stream.next("grown")["revision"], before["revision"]);
    EXPECT_TRUE(eventually([&] { return fetch("/api/report").json() == json({"report", file}); }));
    EXPECT_EQ(api("report")["exit_code"], 1);

    sandbox.remove("/job.gpuscope");
    sandbox.write("/job.gpuscope", "neither a recording nor a log\n");
    EXPECT_TRUE(eventually([&] { return fetch("/api/report").status == 500; }));
}

TEST_F(Serve, ALogThatGrowsIsReadAgain) {
    const std::string log = "index, utilization.gpu [%]\n0, 10 %\n0, 10 %\n0, 10 %\n";
    sandbox.write("/gpu.csv", log);
    serve({sandbox.path("/gpu.csv"), "--interval", "1s"});
    const auto most = [&] { return api("report")["gpus"][0]["metrics"]["utilization_percent"]["max"]; };
    EXPECT_EQ(most(), 10);
    std::ofstream(sandbox.path("/gpu.csv"), std::ios::app) << "0, 90 %\n0, 90 %\n";
    EXPECT_TRUE(eventually([&] { return most() == 90; }));
}

TEST_F(Serve, StalledDownloadsOfALongLogHoldUpNoPlotAndNoExit) {
    std::string log = "index, utilization.gpu [%]\n";
    for (int row = 0; row < 150'000; ++row) {
        log += row == 54'321 ? "0, 99 %\n" : "0, 10 %\n";
    }
    sandbox.write("/long.csv", log);
    serve({sandbox.path("/long.csv"), "--interval", "1s"});
    std::array stalled{Client(served.port), Client(served.port)};
    for (Client& client : stalled) {
        client.get(with_token("/api/csv"));
        ASSERT_THAT(client.read(30s), StartsWith("HTTP/1.1 200"));
    }
    EXPECT_EQ(fetch("/api/csv?to=1").status, 503);
    EXPECT_TRUE(api("meta")["start_unix_seconds"].is_null());
    for (const char* range : {"", "&from=54000&to=55000"}) {
        Json peaks = api(std::string("series?points=100") + range)["gpus"][0]["metrics"]["utilization_percent"]["max"];
        EXPECT_EQ(std::ranges::count(peaks, Json(99)), 1);
    }
    EXPECT_EQ(api("report?to=100")["gpus"][0]["metrics"]["utilization_percent"]["max"], 10);
    kill(server->pid(), SIGTERM);
    EXPECT_EQ(server->finish(20s).value().status, 0);
}

} // namespace
} // namespace gpuscope::test
