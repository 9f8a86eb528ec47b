#include "present/json/api_json.hpp"
#include "stats/series_overview.hpp"
#include "stats/series_reader.hpp"
#include "stats/series_steps.hpp"
#include "support/memory_recording.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using series::Choice;
using testing::Contains;
using testing::Each;

Json plot(const Excerpt& excerpt, std::size_t points, const Choice& choice = Choice::usual()) {
    return Json::parse(api::series_json(series::read(excerpt, points, choice).value(), excerpt));
}

std::vector<Json> values(const Json& document, const char* metric, const char* part = "mean") {
    return document.at("gpus").at(0).at("metrics").at(metric).at(part).get<std::vector<Json>>();
}

TEST(Series, FewReadingsComeAsTheyAreAndAGapIsNull) {
    MemoryRecording recording(20s);
    recording.shape = [](Sample& sample, Duration time) {
        sample.gpus[0].readings["sm_active_percent"] = Reason::unsupported;
        return time < 4s || time > 17s;
    };
    Json document = plot({recording, start + 2s}, 100);
    EXPECT_EQ(document["thinned"], false);
    EXPECT_EQ(document["seconds"], Json({2, 3, 17, 18, 19, 20}));
    EXPECT_EQ(document["gpus"][0]["metrics"]["utilization_percent"],
              Json::parse(R"({"mean": [2, 3, null, 18, 19, 20]})"));
    EXPECT_FALSE(document["gpus"][0]["metrics"].contains("sm_active_percent"));
}

TEST(Series, WhatIsReadLessOftenHasNoGapsUpToTheEnd) {
    MemoryRecording recording(9800ms, 1, 200ms);
    recording.shape = [](Sample& sample, Duration time) {
        sample.host_read_at = start + (time / 2s * 2s);
        sample.job.read_at = start + (time / 5s * 5s);
        return true;
    };
    Json document = plot({recording}, 100);
    EXPECT_EQ(document["host"]["cpu_percent"]["mean"], Json(std::vector(50, 12)));
    EXPECT_EQ(document["job"]["cpu_percent"]["mean"], Json(std::vector(50, 250)));
}

TEST(Series, ThinningKeepsPeaksDipsAndSpikes) {
    MemoryRecording recording(1h);
    recording.shape = [](Sample& sample, Duration time) {
        GpuSample& gpu = sample.gpus[0];
        gpu.readings["power_watts"] = time == 1234s ? 700 : (time == 2345s ? 5 : 100);
        gpu.memory_spike = time == 99s ? std::optional(Point{sample.time - 300ms, gibibyte}) : std::nullopt;
        return true;
    };
    for (const std::size_t points : {2U, 7U, 100U, 3599U}) {
        const Json document = plot({recording}, points);
        EXPECT_LE(document["seconds"].size(), points);
        EXPECT_EQ(document["seconds"].back(), 3600);
        EXPECT_THAT(values(document, "power_watts", "max"), Contains(700));
        EXPECT_THAT(values(document, "power_watts", "min"), Contains(5));
        EXPECT_THAT(values(document, "memory_used_bytes", "max"), Contains(gibibyte));
    }
    EXPECT_THAT(values(plot({recording}, 37), "utilization_percent"), Each(49.5));
}

TEST(Series, T4_OfManyProcessesTheLargestAreKept) {
    MemoryRecording recording(2000s);
    recording.shape = [](Sample& sample, Duration time) {
        sample.gpus[0].processes = {make_process(static_cast<int>(time / 1s) + 1, "</script>", time == 9s ? 40 : 1)};
        return true;
    };
    const series::Table table = series::read({recording}, 100, Choice::usual()).value();
    EXPECT_LT(table.gpus[0].processes.size(), 600U);
    const std::string text = api::series_json(table, {recording});
    EXPECT_THAT(text, Not(HasSubstr("<")));
    Json processes = Json::parse(text)["gpus"][0]["processes"];
    EXPECT_EQ(processes.size(), 12U);
    EXPECT_THAT(processes.dump(), AllOf(HasSubstr("[42949672960,null"), HasSubstr("</script>")));
}

TEST(Series, TheSampleAtTheStartIsTheFirstAndInALongGapThereIsNone) {
    MemoryRecording recording(1000s);
    recording.shape = [](Sample&, Duration time) { return time >= 2s && time <= 100s; };
    EXPECT_EQ(series::sample_at(recording, start)->time, start + 2s);
    EXPECT_EQ(series::sample_at(recording, start + 5500ms)->time, start + 5s);
    EXPECT_THAT(series::sample_at(recording, start + 500s)->gpus, IsEmpty());
    EXPECT_EQ(series::last_sample({recording})->time, start + 100s);
}

TEST(Series, MetricsAreChosenByName) {
    MemoryRecording recording(5s);
    Json document = plot({recording}, 10, Choice::parse("fan_percent,job.cpu_percent").value());
    EXPECT_EQ(document["gpus"][0]["metrics"].size(), 1U);
    EXPECT_EQ(document["job"].size(), 1U);
    EXPECT_EQ(document["host"].size(), 0U);
    for (const char* wrong : {"cpu_percent", "host.fan_percent", "gpu.fan_percent", "fan_percent,"}) {
        EXPECT_FALSE(Choice::parse(wrong)) << wrong;
    }
}

TEST(Series, AnOverviewThatGrewInPiecesAgreesWithReadingAll) {
    MemoryRecording recording(1001s);
    series::Overview overview(recording.info());
    const Choice choice = Choice::parse("utilization_percent").value();
    for (const Duration growth : {0s, 3s, 5000s, 43'000s, 196s}) { // The fourth makes it coarser.
        recording.facts.end += growth;
        std::vector<series::Axis> axes = overview.extend(recording.facts.end, 3);
        for (const series::Axis& axis : axes | std::views::reverse) {
            overview.put(series::read_onto(recording, axis, choice).value());
        }
    }
    const Instant end = recording.facts.end;
    ASSERT_TRUE(overview.suits(start, end, 247));
    EXPECT_FALSE(overview.suits(start, start + 1000s, 247));
    const Json document = Json::parse(api::series_json(overview.resample(start, end, 247, choice), {recording}));
    EXPECT_EQ(document, plot({recording}, 247, choice));
}

TEST(Series, StepsOfRanksAreOneBandAndTooManyAreJoined) {
    MemoryRecording recording(1h);
    recording.add_step("load", 0s, 10s, 0, "rank 0");
    recording.add_step("load", 1s, 12s, 0, "rank 1");
    for (Duration time = 100s; time < 3100s; time += 1s) {
        recording.add_step("batch", time, time + 900ms);
    }
    EXPECT_EQ(plot({recording}, 100)["steps"], Json::parse(R"([
        {"name": "load", "depth": 0, "start_seconds": 0, "end_seconds": 12, "count": 2},
        {"name": "batch", "depth": 0, "start_seconds": 100, "end_seconds": 3099.9, "count": 3000}])"));
    EXPECT_EQ(plot({recording, start + 200s, start + 210s}, 100)["steps"].size(), 10U);
    const series::Bands apart = series::step_bands({recording}, 1ms);
    EXPECT_EQ(apart.bands.size(), 1000U);
    EXPECT_EQ(apart.left_out, 2001U);
    EXPECT_EQ(apart.bands.front().count, 2);
}

} // namespace
} // namespace gpuscope::test
