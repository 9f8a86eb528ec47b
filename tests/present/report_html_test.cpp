#include <random>

#include "present/html/page.hpp"
#include "present/html/report_html.hpp"
#include "support/http.hpp"
#include "support/memory_recording.hpp"
#include "support/samples.hpp"

namespace gpuscope::test {
namespace {

std::string page_of(MemoryRecording& recording) {
    return report_html({{recording}, "</script>.gpuscope", make_report(recording).value()}).value();
}

TEST(ReportHtml, T1_NamesAddNoMarkup) {
    MemoryRecording recording(30s);
    for (Duration time = 0s; const std::string& name : hostile_names()) {
        recording.add_step(name, time, time + 1s);
        time += 1s;
    }
    recording.facts.command = "<!--<script>@DATA@";
    const std::string page = page_of(recording);
    EXPECT_EQ(std::ranges::count(page, '<'), std::ranges::count(page_html("null"), '<'));
    EXPECT_TRUE(is_page(page));
    Json data = data_of(page);
    EXPECT_EQ(data["meta"]["name"], "</script>.gpuscope");
    EXPECT_EQ(data["report"]["command"], recording.facts.command);
    EXPECT_EQ(data["series"]["steps"][5]["name"], "</script>");
    EXPECT_TRUE(data["series"]["gpus"][0]["metrics"].contains("fan_percent"));
}

TEST(ReportHtml, ADayOfEightNoisyGpusAndManyStepsStaysUnder5MbWithItsPeak) {
    MemoryRecording recording(24h, 8, 40s);
    std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): the same noise in every run
    recording.shape = [&](Sample& sample, Duration time) {
        for (GpuSample& gpu : sample.gpus) {
            for (const GpuMetric metric : GpuMetric::all()) {
                const double share = std::uniform_real_distribution(0.2, 0.9)(random);
                gpu.readings[metric] = std::min(metric.info().max, 80 * gibibyte) * share;
            }
        }
        sample.gpus[7].readings["temperature_celsius"] = time == 13h ? 149 : 50;
        return true;
    };
    for (int i = 0; i < 400; ++i) {
        recording.add_step("step " + std::to_string(i), i * 80s, (i * 80s) + (i == 300 ? 70s : 60s));
    }
    const std::string page = page_of(recording);
    EXPECT_LT(page.size(), 5'000'000U);
    Json data = data_of(page);
    EXPECT_GE(data["series"]["seconds"].size(), 400U);
    EXPECT_EQ(std::ranges::count(data["series"]["gpus"][7]["metrics"]["temperature_celsius"]["max"], Json(149)), 1);
    EXPECT_EQ(data["report"]["steps"].size(), 400U);
    EXPECT_EQ(data["report"]["steps"][300]["gpus"].size(), 8U);
}

} // namespace
} // namespace gpuscope::test
