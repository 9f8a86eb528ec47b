#include <cmath>
#include <random>

#include "fleet/prometheus/api.hpp"
#include "fleet/prometheus/fleet_builder.hpp"
#include "fleet/waste.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using namespace prometheus;
using waste::State;

constexpr std::string_view matrix = R"({"status":"success","warnings":["partial"],"infos":["x"],"data":{
    "resultType":"matrix","stats":{"result":[1]},"result":[
    {"metric":{"gpu":"0","host":"lb","exported_host":"n\u00e9"},"values":[[10,"1.5"],[20.25,"NaN"],[30,"+Inf"]]},
    {"histograms":[[10,{"count":"1"}]],"values":[[40,"-1e3"]],"metric":{}}]}})";

TEST(PrometheusReply, HasTheSeriesAndWarningsOfAMatrix) {
    const Reply reply = parse_reply(matrix).value();
    EXPECT_TRUE(reply.success);
    EXPECT_THAT(reply.warnings, ElementsAre("partial"));
    ASSERT_EQ(reply.series.size(), 2);
    EXPECT_EQ(reply.series[0].label("host"), "né");
    EXPECT_EQ(reply.series[0].label("user"), "");
    ASSERT_EQ(reply.series[0].values.size(), 3);
    EXPECT_EQ(reply.series[0].values[0].value, 1.5);
    EXPECT_EQ(reply.series[0].values[1].seconds, 20.25);
    EXPECT_TRUE(std::isnan(reply.series[0].values[1].value));
    EXPECT_TRUE(std::isinf(reply.series[0].values[2].value));
    EXPECT_EQ(reply.series[1].values.at(0).value, -1000);
}

TEST(PrometheusReply, TakesEachKindOfAnswer) {
    const auto first = [](const std::string& data) {
        return parse_reply(R"({"status":"success","data":)" + data + "}").value().series.at(0);
    };
    EXPECT_EQ(first(R"({"resultType":"scalar","result":[7.5,"8"]})").values.at(0).seconds, 7.5);
    EXPECT_EQ(first(R"({"resultType":"vector","result":[{"metric":{},"value":[1,"2"]}]})").values.at(0).value, 2);
    EXPECT_EQ(first(R"([{"__name__":"up"}])").label("__name__"), "up");
    const Reply error = parse_reply(R"({"status":"error","errorType":"timeout","error":"slow"})").value();
    EXPECT_FALSE(error.success);
    EXPECT_EQ(error.error_type + error.error, "timeoutslow");
}

TEST(PrometheusReply, RefusesWhatIsNone) {
    for (const char* value : {"[1]", R"(["1"])", "[1,2]", R"([-1,"1"])", R"([1e300,"1"])", R"([1,"x"])", "[1,null]"}) {
        EXPECT_FALSE(parse_reply(R"({"status":"success","data":{"result":[{"value":)" + std::string(value) + "}]}}"))
            << value;
    }
    for (const char* text : {"", "<html>", "{}", "[]", "7", R"({"status":"success"})", R"({"status":"fine"})"}) {
        EXPECT_FALSE(parse_reply(text)) << text;
    }
    EXPECT_FALSE(parse_reply(std::string(1'000'000, '[')));
    for (std::size_t length = 0; length < matrix.size(); ++length) {
        EXPECT_FALSE(parse_reply(matrix.substr(0, length))) << length;
    }
}

TEST(PrometheusReply, KeepsItsPromisesWhateverTheBytes) {
    std::mt19937 chance(1); // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
    int parsed = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string text(matrix);
        text.replace(chance() % text.size(), chance() % 9, matrix.substr(chance() % matrix.size(), chance() % 9));
        const auto reply = parse_reply(text);
        parsed += reply ? 1 : 0;
        for (const TimeSeries& series : reply.value_or(Reply()).series) {
            EXPECT_TRUE(std::ranges::all_of(series.values, [](const TimedValue& each) { return each.seconds >= 0; }));
        }
    }
    EXPECT_GT(parsed, 100);
}

TEST(Url, IsParsedAndWrittenAlike) {
    for (const char* text :
         {"http://monitor:9090", "https://a.example.org/prom/x", "http://[::1]:81", "https://[::1]"}) {
        EXPECT_EQ(Url::parse(text).value().text(), text);
    }
    EXPECT_EQ(Url::parse("Monitor:9090//").value().text(), "http://monitor:9090");
    EXPECT_EQ(Url::parse("HTTPS://a:443/b").value().origin, "https://a");
    for (const char* text : {"localhost", "https://127.0.0.2:9090/a", "[::1]:81"}) {
        EXPECT_TRUE(Url::parse(text).value().is_loopback()) << text;
    }
    EXPECT_FALSE(Url::parse("http://127.example.org").value().is_loopback());
    for (const char* text : {"", "ftp://a", "http://", "file:///a", "a/b c", "a/\r\n", "u:pw@a", "a?pw"}) {
        ASSERT_FALSE(Url::parse(text)) << text;
        EXPECT_THAT(Url::parse(text).error().message(), Not(HasSubstr("pw")));
    }
}

TEST(PromQl, TextIsQuoted) {
    EXPECT_EQ(prometheus::string_literal("a\"\\\n"), R"("a\x22\x5c\x0a")");
}

/// Twenty minutes of dcgm-exporter, a point a minute.
class Folded : public testing::Test {
protected:
    /// A character for each point and then for the present: a digit is so many `unit`s, and a space no sample.
    void add(SeriesRole role, GpuMetric metric, std::string_view values, double unit, LabelSet labels = {}) {
        labels.insert({{"UUID", "GPU-a"}, {"Hostname", "n1"}, {"gpu", "0"}});
        for (std::size_t point = 0; point < values.size(); ++point) {
            if (values[point] != ' ') {
                const TimedValue value{60 * static_cast<double>(point + 1), (values[point] - '0') * unit};
                builder.add({Exporter::dcgm, role, "", metric.row()}, {labels, {value}}, point == 20);
            }
        }
    }
    void scraped(std::string_view counts, LabelSet labels = {}) {
        add(SeriesRole::scrapes, "power_watts", counts, 1, std::move(labels));
    }
    void read(GpuMetric metric, std::string_view values, double unit) {
        add(SeriesRole::gpu_metric, metric, values, unit);
    }
    waste::Summary summary() {
        fleet = builder.finish();
        return waste::summarise(fleet);
    }

    FleetBuilder builder{{.axis = {Instant(), Instant(20min), 1min, Instant(20min)}, .present = Instant(20min)}};
    Fleet fleet;
};

TEST_F(Folded, AShortPauseIsNoWaste) {
    scraped("444444444444444444441", {{"hpc_job", "7"}});
    read("utilization_percent", "900009999000000900000", 10);
    const waste::Summary made = summary();
    EXPECT_EQ(made.jobs.at(0).account.wasted_seconds, 6 * 60);
    EXPECT_THAT(made.troubles, IsEmpty());
}

TEST_F(Folded, ASpellLastsThroughAnOutageIfItsHolderDoes) {
    scraped("              444  41", {{"hpc_job", "7"}});
    scraped("44444444   444", {{"hpc_job", "6"}});
    read("utilization_percent", "99999000   000000  00", 10);
    const waste::Summary made = summary();
    EXPECT_EQ(made.total.seconds[State::silent], 5 * 60);
    EXPECT_EQ(made.jobs.at(0).account.wasted_seconds, 6 * 60);
    EXPECT_EQ(made.troubles.at(0).since, Instant(14min));
    EXPECT_EQ(made.troubles.at(0).wasted_seconds, 4 * 60);
}

TEST_F(Folded, SlicesThatAddUpToNonsenseGiveNoReading) {
    scraped("44");
    for (const char* slice : {"1", "2"}) {
        add(SeriesRole::gpu_metric, "memory_used_bytes", "19", most_bytes / 16, {{"GPU_I_ID", slice}});
    }
    const FleetColumn used = builder.finish().gpus.at(0).metrics["memory_used_bytes"];
    EXPECT_EQ(used[0], most_bytes / 8);
    EXPECT_FALSE(used[1].known());
}

TEST_F(Folded, AMissingStepIsAnOutageOnlyWhereScrapesAreDense) {
    scraped("4444444444 4444444441");
    scraped("1 1 1 1 1       1 1 1", {{"UUID", "GPU-b"}, {"Hostname", "n2"}});
    const waste::Summary made = summary();
    EXPECT_EQ(made.gpus.at(0).account.seconds[State::silent], 60);
    EXPECT_EQ(made.gpus.at(1).account.seconds[State::silent], 7 * 60);
    EXPECT_EQ(made.total.wasted_seconds, 0);
}

TEST_F(Folded, AGpuThatVanishesIsLostUntilAnotherTakesItsPlace) {
    scraped("44444");
    scraped("          44444444441", {{"UUID", "GPU-new"}});
    scraped("444444444444444444441", {{"UUID", "GPU-b"}, {"gpu", "1"}});
    const waste::Summary made = summary();
    EXPECT_EQ(made.total.seconds[State::lost], 5 * 60);
    EXPECT_THAT(made.troubles, IsEmpty());
    EXPECT_THAT(fleet.events, ElementsAre(Event{Instant(5min), 0, EventKind::lost}));
}

TEST_F(Folded, JobsThatShareAGpuShareItsWaste) {
    scraped("444444444444444444441", {{"hpc_job", "7"}});
    scraped("          44444444441", {{"pod", "dcgm-exporter-x"}, {"exported_pod", "p"}, {"exported_namespace", "ns"}});
    read("utilization_percent", "000000000000000000000", 1);
    const waste::Summary made = summary();
    EXPECT_EQ(made.total.wasted_seconds, 20 * 60);
    EXPECT_EQ(made.jobs.at(0).account.wasted_seconds, 15 * 60);
    EXPECT_EQ(made.jobs.at(1).holder, (Holder{.job = "p", .pod = "p", .pod_namespace = "ns"}));
    EXPECT_EQ(made.troubles.at(0).wasted_seconds, 15 * 60);
    EXPECT_EQ(made.troubles.at(1).wasted_seconds, 5 * 60);
}

TEST_F(Folded, ASliceThatPodsShareHasItsOwnMemoryInWhicheverOrderTheyCome) {
    scraped("44");
    add(SeriesRole::gpu_metric, "memory_used_bytes", "29", 0x1p30, {{"GPU_I_ID", "1"}, {"pod", "a"}});
    add(SeriesRole::gpu_metric, "memory_used_bytes", "59", 0x1p30, {{"GPU_I_ID", "1"}});
    add(SeriesRole::gpu_metric, "memory_used_bytes", "3", 0x1p30, {{"GPU_I_ID", "1"}, {"pod", "b"}});
    const FleetColumn used = builder.finish().gpus.at(0).metrics["memory_used_bytes"];
    EXPECT_EQ(used[0], 5 * 0x1p30);
    EXPECT_EQ(used[1], 9 * 0x1p30);
}

TEST(FleetHolder, IsCalledByItsNameWithAnyOfItsScope) {
    const Holder pod{.job = "p", .scope = "east/ml"};
    for (const char* name : {"p", "ml/p", "east/ml/p"}) {
        EXPECT_TRUE(pod.is_job(name)) << name;
    }
    for (const char* name : {"", "/p", "l/p", "east/p", "ml"}) {
        EXPECT_FALSE(pod.is_job(name)) << name;
    }
}

TEST_F(Folded, FullUtilisationIsAStallOnlyAtLowFlatPower) {
    scraped("444444444444444444441");
    read("utilization_percent", "111111111111111111111", 100);
    read("power_watts", "999991313131322222222", 70);
    const waste::Summary made = summary();
    EXPECT_EQ(made.total.seconds[State::stalled], 7 * 60);
    EXPECT_EQ(made.troubles.at(0).since, Instant(13min));
}

TEST_F(Folded, ThePowerCapIsNoThrottlingAndAnOldXidNoEvent) {
    scraped("444444444444444444441");
    read("utilization_percent", "999999999999999999999", 10);
    read("clock_reasons_mask", "444444444444444888888", 1);
    read("sm_clock_mhz", "888888888888888222222", 200);
    add(SeriesRole::xid, "power_watts", "1111122222222222222222", 31);
    const waste::Summary made = summary();
    EXPECT_EQ(made.total.seconds[State::throttled], 5 * 60);
    EXPECT_DOUBLE_EQ(made.total.wasted_seconds, 0.75 * 5 * 60);
    EXPECT_THAT(fleet.events, ElementsAre(Event{Instant(6min), 0, EventKind::xid, 62}));
}

} // namespace
} // namespace gpuscope::test
