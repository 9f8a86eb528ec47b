#include "base/text.hpp"
#include "present/export/column_types.hpp"
#include "present/export/export.hpp"
#include "present/wording/glyphs.hpp"
#include "support/memory_recording.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"
#include "support/traced.hpp"

namespace gpuscope::test {
namespace {

using namespace exports;
using testing::StartsWith;

class Export : public testing::Test {
protected:
    std::string written(const std::function<Result<void>(Output&)>& write) {
        std::string all;
        Output output([&](std::string_view piece) -> Result<void> {
            all += piece;
            return {};
        });
        EXPECT_TRUE(write(output));
        return all;
    }

    std::string csv(std::string_view table) {
        return written([&](Output& output) { return write_csv(excerpt, *find_table(table), output); });
    }
    std::string json() {
        return written([&](Output& output) { return write_json(excerpt, all_tables(), output); });
    }
    std::string trace() {
        return written([&](Output& output) { return write_perfetto(excerpt, output); });
    }
    Json figure(const FigureChoice& choice) {
        return Json::parse(written([&](Output& output) { return write_figure(excerpt, choice, output); }));
    }

    MemoryRecording recording{4s, 2};
    TracedRecording traced{recording};
    Excerpt excerpt{traced};
};

std::string cell(const Field& value) {
    std::string text;
    append_csv(text, value);
    return text;
}

TEST_F(Export, EveryValueHasTheTypeThatItsColumnIsListedWith) {
    recording.add_step("load", 0s, 2s);
    std::set<std::string> seen;
    const Json types = Json::parse(column_types_json())["column_types"];
    const Json all = Json::parse(json());
    for (const exports::Table& table : all_tables()) {
        for (const Json& row : all[std::string(table.key)]) {
            for (const auto& [column, value] : row.items()) {
                const std::string type = types.value(column, "number");
                if (!value.is_null()) {
                    seen.insert(type);
                    EXPECT_EQ(value.is_string(), type == "text" || type == "time") << column;
                    EXPECT_EQ(value.is_boolean(), type == "boolean") << column;
                }
            }
        }
    }
    EXPECT_THAT(seen, testing::IsSupersetOf({"text", "time", "integer", "number"}));
    EXPECT_EQ(types["pid"], "integer");
}

TEST_F(Export, CsvHasARowForEachGpuAndReadingWithUnknownEmpty) {
    recording.add_step("load", 0s, 2s);
    recording.add_step("train", 2s, 3500ms);
    recording.shape = [](Sample& sample, Duration) {
        sample.gpus[0].readings["sm_active_percent"] = Reason::unsupported;
        sample.gpus[0].readings["sm_occupancy_percent"] = 12.34567;
        return true;
    };
    const std::string text = csv("gpus");
    const auto lines = split(trim(text), '\n');
    ASSERT_EQ(lines.size(), 11U);
    EXPECT_THAT(lines[0],
                StartsWith("time,seconds,host,gpu_index,uuid,name,step,utilization_percent,sm_active_percent,"));
    EXPECT_THAT(lines[5],
                StartsWith(R"("2023-11-14T22:13:22.000Z",2,"node",0,"GPU-0abc","NVIDIA H100","load",2,,12.346,0,)"));
    EXPECT_THAT(lines[7], AllOf(HasSubstr(R"("train",3,)"), HasSubstr(",85899345920,")));
    EXPECT_THAT(lines[9], HasSubstr(R"(H100",,4,)"));
}

TEST_F(Export, OnlyWhatWasReadGivesARow) {
    recording.shape = [](Sample& sample, Duration time) {
        sample.gpus[1].read_at = time < 1s ? std::nullopt : std::optional(start + std::min<Duration>(time, 2s));
        sample.host_read_at = start + (time / 2s * 2s);
        return true;
    };
    const Json document = Json::parse(json());
    EXPECT_EQ(document["gpus"].size(), 5U + 2U);
    EXPECT_EQ(document["host"].size(), 3U);
}

TEST_F(Export, EveryTableHasItsColumnsInBothFormats) {
    recording.facts.has_wall_clock = false;
    recording.add_step("train", 0s, 4s);
    recording.add_step("batch", 1s, 1s + 250us, 1);
    recording.happened = {{start + 3s, 1, EventKind::xid, 31}};
    traced.launch("gemm", 10, 1);
    recording.shape = [](Sample& sample, Duration) {
        Process process = make_process(30, "python", 5, {{20, "bash"}});
        process.owner = Owner::job;
        sample.gpus[0].processes = {process, {.pid = 7}};
        sample.job.processes_read_at = sample.time;
        sample.job.processes = {{.identity = process.identity, .threads = {{31, "loader"}}}};
        sample.job.processes[0].threads[0].readings["cpu_percent"] = 99;
        return true;
    };
    const Json document = Json::parse(json());
    for (const exports::Table& table : all_tables()) {
        const Json& rows = document.at(table.key);
        EXPECT_EQ(rows.at(0).size(), table.columns.size()) << table.name;
        EXPECT_EQ(rows[0].at("time"), nullptr);
        const std::string text = csv(table.name);
        EXPECT_EQ(split(trim(text), '\n').size(), rows.size() + 1) << table.name;
    }
    EXPECT_EQ(document["schema"], 1);
    EXPECT_EQ(document["recording"]["exit_code"], 0);
    EXPECT_EQ(document["recording"].at("start_time"), nullptr);
    EXPECT_EQ(document["gpu_processes"][0]["owner"], "job");
    EXPECT_EQ(document["gpu_processes"][0]["memory_bytes"], 5 * gibibyte);
    EXPECT_EQ(document["gpu_processes"][1]["name"], nullptr);
    EXPECT_EQ(document["job"][0]["cpu_percent"], 250);
    EXPECT_EQ(document["processes"][0]["parent_pid"], 20);
    EXPECT_EQ(document["threads"][0]["cpu_percent"], 99);
    EXPECT_EQ(document["steps"][1]["duration_seconds"], 0.00025);
    EXPECT_EQ(document["steps"][1]["parent"], "train");
    EXPECT_EQ(document["events"][0]["xid"], 31);
}

TEST_F(Export, AnExcerptCutsStepsAndKeepsTheRecordingsSeconds) {
    recording.add_step("before", 0s, 1s);
    recording.add_step("across", 1s, 4s);
    recording.happened = {{start + 2s, 0, EventKind::lost}, {start + 4s, 0, EventKind::recovered}};
    excerpt.from = start + 1s;
    excerpt.to = start + 3s;
    const Json document = Json::parse(json());
    EXPECT_EQ(document["job"].size(), 3U);
    EXPECT_EQ(document["job"][0]["seconds"], 1);
    EXPECT_EQ(document["events"].size(), 1U);
    ASSERT_EQ(document["steps"].size(), 1U);
    EXPECT_EQ(document["steps"][0]["duration_seconds"], 2);
    EXPECT_THAT(trace(), AllOf(HasSubstr(R"("dur":2000000)"), Not(HasSubstr("before")), Not(HasSubstr("recovered"))));
}

TEST_F(Export, T1_TextIsInertInASpreadsheet) {
    EXPECT_EQ(cell("=1+1"), R"("'=1+1")");
    EXPECT_EQ(cell("+1"), R"("'+1")");
    EXPECT_EQ(cell("-bash"), R"("'-bash")");
    EXPECT_EQ(cell("\t@SUM(A1)"), "\" '@SUM(A1)\"");
    EXPECT_EQ(cell("a-b, \"c\"\n"), R"("a-b, ""c"" ")");
    EXPECT_EQ(cell("\x1b[2J\xff訓練 e\xcc\x81"), "\"\uFFFD[2J\uFFFD訓練 e\xcc\x81\"");
    EXPECT_EQ(cell(-5.0), "-5");
    EXPECT_EQ(cell(-0.0001), "0");
    EXPECT_EQ(cell(100.0), "100");
}

TEST_F(Export, JsonIsAsciiWithoutTagsAndKeepsTheText) {
    for (const std::string& name : hostile_names()) {
        recording.add_step(name, 0s, 0s, 0, name);
        recording.facts.environment[name] = name;
        recording.facts.notes.push_back(name);
    }
    const std::string name = "\"\\\x1b\n\x7f😀</script>";
    recording.add_step(name, 1s, 2s);
    for (const std::string& text : {json(), trace()}) {
        EXPECT_TRUE(std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~' && c != '<'); }));
        EXPECT_TRUE(Json::accept(text));
    }
    EXPECT_EQ(Json::parse(json())["steps"].back()["step"], name);
}

TEST_F(Export, TheTraceHasCountersSlicesByWriterAndInstants) {
    recording.add_step("train", 0s, 4s);
    recording.add_step("epoch", 1s, 2s, 1);
    recording.add_step("load", 1500ms, 3s, 0, "rank 1");
    recording.happened = {{start + 3s, 1, EventKind::xid, 31}};
    const Json document = Json::parse(trace());
    std::map<std::string, std::vector<Json>> named;
    for (const Json& event : document["traceEvents"]) {
        named[event["ph"].get<std::string>() + " " + event["name"].get<std::string>()].push_back(event);
    }
    EXPECT_EQ(named["C GPU 1"].at(3)["ts"], 3'000'000);
    EXPECT_EQ(named["C GPU 1"].at(3)["args"]["utilization_percent"], 3);
    EXPECT_EQ(named["C Host"].at(0)["args"], Json({{"cpu_percent", 12}})) << "unknown is left out";
    EXPECT_EQ(named["C Job"].size(), 5U);
    EXPECT_EQ(named["X epoch"].at(0)["dur"], 1'000'000);
    EXPECT_EQ(named["X epoch"].at(0)["tid"], named["X train"].at(0)["tid"]);
    EXPECT_NE(named["X load"].at(0)["tid"], named["X train"].at(0)["tid"]);
    EXPECT_EQ(named["i Xid 31"].at(0)["pid"], named["C GPU 1"].at(0)["pid"]);
    EXPECT_EQ(named["M process_name"].size(), 5U);
}

TEST_F(Export, AFigureHasItsUnitsAndBreaksAtWhatIsUnknown) {
    recording.facts.machine["cpus"] = "8";
    recording.shape = [](Sample& sample, Duration time) {
        sample.gpus[0].readings["memory_used_bytes"] = time == 2s ? Reading() : 3 * gibibyte;
        sample.gpus[0].readings["fan_percent"] = Reason::unsupported;
        sample.host["cpu_percent"] = 50;
        return true;
    };
    const Json shown = figure({.panels = {"memory", "cpu", "fan_percent"}, .gpus = {"0"}});
    EXPECT_EQ(shown["absent"], Json({"fan_percent"}));
    const Json& memory = shown["panels"].at(0);
    EXPECT_EQ(memory["title"], "GPU memory (GiB)");
    ASSERT_EQ(memory["curves"].size(), 1U);
    EXPECT_EQ(memory["curves"][0]["seconds"], Json({0, 1, 3, 4}));
    EXPECT_EQ(memory["curves"][0]["values"], Json({3, 3, 3, 3}));
    EXPECT_EQ(memory["curves"][0]["segments"], Json({1, 1, 2, 2}));
    const Json& cores = shown["panels"].at(1);
    EXPECT_EQ(cores["curves"].at(0)["values"][0], 4);
    EXPECT_EQ(cores["curves"].at(1)["values"][0], 2.5);
    EXPECT_EQ(cores["most"], 4);
}

TEST_F(Export, AFigureOfManyReadingsKeepsTheirExtremes) {
    recording.facts.end = start + 3h;
    recording.shape = [](Sample& sample, Duration time) {
        sample.gpus[0].readings["power_watts"] = time == 7777s ? 600 : 100;
        return true;
    };
    const Json shown = figure({.panels = {"power"}, .gpus = {"0"}});
    EXPECT_EQ(shown["time_unit"]["name"], "h");
    EXPECT_EQ(shown["panels"].at(0)["most"], 600);
    EXPECT_LT(shown["panels"][0]["curves"].at(0)["values"].size(), 3000U);
    const Json whole = figure({.panels = {"power"}, .gpus = {"0"}, .every_reading = true});
    EXPECT_EQ(whole["panels"].at(0)["curves"].at(0)["values"].size(), 10801U);
}

TEST_F(Export, InAFigureRepeatedStepsAreOneBoxAndWorkersGoUnderTheScript) {
    recording.add_step("fit", 0s, 4s);
    recording.add_step("epoch", 0s, 2s, 1);
    recording.add_step("chunk", 1s, 2s, 0, "pid:1");
    recording.add_step("chunk", 1500ms, 3s, 0, "pid:2");
    recording.add_step("epoch", 2s, 4s, 1);
    recording.add_step("save", 2s, 4s, 0, "pid:1");
    EXPECT_EQ(figure({})["steps"], Json::parse(R"([
        {"name": "fit", "count": 1, "lane": 0, "start_seconds": 0, "end_seconds": 4},
        {"name": "epoch", "count": 2, "lane": 1, "start_seconds": 0, "end_seconds": 4},
        {"name": "chunk", "count": 2, "lane": 2, "start_seconds": 1, "end_seconds": 3},
        {"name": "save", "count": 1, "lane": 3, "start_seconds": 2, "end_seconds": 4}])"));
}

TEST_F(Export, ItStreamsAndStopsAtTheFirstFailure) {
    recording.facts.end = start + (7 * 24h);
    int pieces = 0;
    Output full([&](std::string_view) -> Result<void> {
        return ++pieces < 2 ? Result<void>() : fail("The disk is full.", "");
    });
    EXPECT_EQ(write_json(excerpt, all_tables(), full).error().cause, "The disk is full.");
    EXPECT_EQ(pieces, 2);
    EXPECT_LT(recording.samples_read, 1000);

    recording.damaged_at = 2s;
    Output sound([](std::string_view) -> Result<void> { return {}; });
    EXPECT_FALSE(write_csv(excerpt, all_tables().front(), sound));
    EXPECT_FALSE(write_perfetto(excerpt, sound));
}

} // namespace
} // namespace gpuscope::test
