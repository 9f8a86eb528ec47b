#include <filesystem>

#include "support/http.hpp"
#include "system/product.hpp"

namespace gpuscope::test {
namespace {

class Html : public Product {
protected:
    [[nodiscard]] Json data() const { return data_of(read_file(page, SIZE_MAX).value()); }

    std::string page = sandbox.path("/page.html");
};

TEST_F(Html, AReportHoldsItsRangeAndIsWrittenThoughTheGateFails) {
    EXPECT_EQ(run({"report", "demo:starved", "--from", "2s", "--html", page, "--fail-on", "host-cpu"}).status, 3);
    Json held = data();
    Json report = json({"report", "demo:starved", "--from", "2s"});
    EXPECT_EQ(held["kind"], "report");
    EXPECT_EQ(held["meta"]["first_seconds"], 2);
    EXPECT_EQ(held["series"]["from_seconds"], 2);
    EXPECT_EQ(held["info"]["gpus"][0]["name"], report["gpus"][0]["name"]);
    for (const char* key : {"verdict", "findings", "gpus", "processes", "budget"}) {
        EXPECT_EQ(held["report"][key], report[key]) << key;
    }
    EXPECT_EQ(data_of(output({"report", "demo:starved", "--from", "2s", "--html", "-"})), held);
}

TEST_F(Html, AComparisonHoldsBothRuns) {
    EXPECT_EQ(run({"compare", "demo:starved-fixed", "demo:starved", "--html", page, "--fail-if-slower", "5%"}).status,
              3);
    Json held = data();
    EXPECT_EQ(held["kind"], "comparison");
    Json comparison = json({"compare", "demo:starved-fixed", "demo:starved"});
    for (Json& step : comparison["steps"]) { // The page leaves these out, as docs/reference/api.md says.
        step["before"]["hotspots"] = step["after"]["hotspots"] = Json::array();
    }
    EXPECT_EQ(held["comparison"], comparison);
    EXPECT_EQ(held["before"]["meta"]["name"], "demo:starved-fixed");
    EXPECT_LT(held["before"]["series"]["to_seconds"], held["after"]["series"]["to_seconds"]);
    EXPECT_EQ(held["after"]["report"]["verdict"], "host-cpu");
}

TEST_F(Html, OnlyAnEarlierPageIsReplacedWithoutForceAndAnInputNever) {
    const std::string log = sandbox.path("/log.csv");
    std::filesystem::copy(SOURCE_FOLDER "/tests/data/logs/query.csv", log);
    sandbox.link("/alias.html", log);
    const std::string before = read_value(log);
    EXPECT_THAT(run({"report", log, "--html", sandbox.path("/alias.html"), "-f"}).err, HasSubstr("is an input too"));
    EXPECT_THAT(run({"compare", "demo:spin", log, "--html", log, "-f"}).err, HasSubstr("is an input too"));
    EXPECT_THAT(run({"report", "demo:spin", "--html", log}).err, HasSubstr("--force"));
    EXPECT_THAT(run({"report", log, "--html", sandbox.path("/a.gpuscope"), "-f"}).err,
                HasSubstr("name of a recording"));
    EXPECT_THAT(run({"report", log, "--html", sandbox.path("/no/a.html")}).err, HasSubstr("Give --html a file"));
    EXPECT_EQ(run({"report", log, "--html", page, "--json"}).status, 2);
    EXPECT_EQ(read_value(log), before);

    sandbox.write("/page.html", "notes");
    EXPECT_EQ(output({"report", log, "--html", page, "--force"}), "");
    EXPECT_EQ(output({"report", "demo:spin", "--html", page}), "");
    EXPECT_EQ(data()["meta"]["name"], "demo:spin");
}

} // namespace
} // namespace gpuscope::test
