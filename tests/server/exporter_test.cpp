#include "base/text.hpp"
#include "server/exporter.hpp"
#include "server/guard.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

// tests/cluster has the names, the units and the real Prometheus. Here is what needs a clock of our own.

namespace gpuscope::test {
namespace {

class Exporting : public testing::Test {
protected:
    void tick(Duration step = 1s, Duration helper_cpu_time = 0s) {
        sample.time += step;
        gpu().read_at = sample.time;
        exporter.add(std::make_shared<const Sample>(sample), {.helper_cpu_time = helper_cpu_time});
    }
    GpuSample& gpu() { return sample.gpus.front(); }

    /// Of the first series of that name that has `label`.
    std::optional<double> scraped(const std::string& name, std::string_view label = "", Duration after = 0s) {
        const std::string text = exporter.scrape({.instant = sample.time + after});
        for (const std::string_view line : split(text, '\n')) {
            if (line.starts_with(name + "{") && contains(line, label)) {
                return parse_number<double>(line.substr(line.rfind(' ') + 1));
            }
        }
        return std::nullopt;
    }

    Sample sample = make_sample(1);
    int diagnoses = 0;
    server::MetricsExporter exporter{{.host = "node1", .most_processes = 10}, 1s, [this](Instant) {
                                         ++diagnoses;
                                         return Diagnosis();
                                     }};
};

TEST_F(Exporting, ReadingsAreWithheldBeforeTheFirstSampleAndLongAfterTheLast) {
    EXPECT_EQ(scraped("gpuscope_exporter_scrapes_total"), 1);
    EXPECT_EQ(scraped("gpuscope_driver_up"), std::nullopt);
    gpu().readings["power_watts"] = 80.0;
    tick();
    EXPECT_EQ(scraped("gpuscope_gpu_power_watts", "", 11s), 80);
    EXPECT_EQ(scraped("gpuscope_gpu_power_watts", "", 13s), std::nullopt);
    EXPECT_EQ(scraped("gpuscope_exporter_sample_age_seconds", "", 13s), 13);
}

TEST_F(Exporting, BusyTimeCountsBetweenScrapesButNotAcrossGaps) {
    gpu().processes = {make_process(7, "python", 2)};
    const auto read = [&](Reading percent, Duration step) {
        gpu().readings["utilization_percent"] = percent;
        tick(step);
    };
    read(100.0, 1s);
    read(50.0, 1s);
    read(100.0, 2s);
    EXPECT_EQ(scraped("gpuscope_gpu_busy_seconds_total"), 2.5);
    read(Reason::failed, 1s);
    EXPECT_EQ(scraped("gpuscope_gpu_busy_seconds_total"), std::nullopt);
    read(100.0, 1s);
    read(100.0, 1h);
    EXPECT_EQ(scraped("gpuscope_gpu_busy_seconds_total"), 2.5);
}

TEST_F(Exporting, D9_XidsCountOnceEachThoughSamplesRepeatAndThenForgetThem) {
    for (int i = 0; i < 300; ++i) {
        sample.events.insert(sample.events.end(), 2, Event{.time = sample.time, .xid = 31});
        sample.events.erase(sample.events.begin(), sample.events.begin() + (i >= 100 ? 2 : 0));
        tick();
        tick();
    }
    gpu().status = GpuStatus::lost;
    tick();
    EXPECT_EQ(scraped("gpuscope_gpu_xid_errors_total", R"(xid="31")"), 600);
}

TEST_F(Exporting, CountersNeitherStandStillNorFall) {
    gpu().readings["energy_counter_joules"] = 5000.0;
    tick(1s, 1000s);
    gpu().readings["energy_joules"] = 80.0;
    gpu().readings["energy_counter_joules"] = 3.0; // The driver was loaded again, and so was the helper.
    tick(1s, 0s);
    tick(1s, 1000s);
    EXPECT_EQ(scraped("gpuscope_gpu_card_energy_joules_total"), 5080);
    EXPECT_GE(scraped("gpuscope_exporter_cpu_seconds_total"), 2000);
}

TEST_F(Exporting, OnlyScrapesCauseADiagnosisAndAFloodNoMoreThanOneASecond) {
    tick();
    EXPECT_EQ(diagnoses, 0);
    for (int i = 0; i < 100; ++i) {
        tick(50ms);
        exporter.scrape({.instant = sample.time});
        exporter.scrape({.instant = sample.time});
    }
    EXPECT_EQ(diagnoses, 6);
}

TEST_F(Exporting, T1_ALongLabelIsCutBetweenCharacters) {
    gpu().device.name = std::string(255, 'x') + "訓" + std::string(640'000, '"');
    tick();
    EXPECT_EQ(scraped("gpuscope_gpu_info", "x訓\","), 1);
}

TEST(ScrapeGuard, OnANetworkAnyNamePassesButOnlyToRead) {
    const auto refused = [](const server::Address& bound, const std::string& method) {
        const server::Guard guard("0123456789abcdef", bound, {});
        return guard.scrape_refusal({method, "", "node1.cluster.example"}, {}, "").has_value();
    };
    EXPECT_FALSE(refused({"0.0.0.0"}, "GET"));
    EXPECT_TRUE(refused({"0.0.0.0"}, "POST"));
    EXPECT_TRUE(refused({"127.0.0.1"}, "GET"));
}

} // namespace
} // namespace gpuscope::test
