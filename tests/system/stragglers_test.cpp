#include "base/text.hpp"
#include "system/three_ranks.hpp"

namespace gpuscope::test {
namespace {

/// Three ranks that meet through files. Its argument says which one is late in each step.
constexpr const char* late_job = R"(import os, sys, time
kind, rank, folder = sys.argv[1], int(os.environ["RANK"]), os.environ["S"]
def all_reduce(step, seconds):
    open(f"{folder}/{kind}.{step}.{rank}", "w").close()
    while not all(os.path.exists(f"{folder}/{kind}.{step}.{each}") for each in range(3)):
        time.sleep(0.01)
    time.sleep(seconds)
for step in range(24):
    time.sleep(0.04)
    if rank == {"fixed": 1, "changing": step % 3}.get(kind):
        time.sleep(0.25)
    if kind == "pause" and rank == 0 and step == 12:
        time.sleep(5)
    all_reduce(step, 0.25 if kind == "exchange" else 0.03)
)";

class LateRanks : public ThreeRanks {
protected:
    LateRanks() : ThreeRanks(late_job) {}

    [[nodiscard]] Json report_after(Child& child, const std::string& kind) const {
        EXPECT_EQ(child.finish(2min).value_or(Child::Ending{.status = -1}).status, 0);
        return json({"report", sandbox.path("/" + kind)});
    }

    /// Null if there is none.
    static Json imbalance_in(const Json& report) {
        const Json& findings = report["findings"];
        const auto found = std::ranges::find_if(findings, [](const Json& each) { return each["id"] == "imbalance"; });
        return found == findings.end() ? Json() : *found;
    }
};

TEST_F(LateRanks, AFixedStragglerIsToldFromOneThatChanges) {
    Child fixed_job(job("fixed", true));
    Child changing_job(job("changing"));

    Json fixed = imbalance_in(report_after(fixed_job, "fixed"));
    EXPECT_EQ(fixed["title"], "Rank 1 holds the other ranks up");
    EXPECT_EQ(fixed["location"]["line"], 11);

    Json changing = imbalance_in(report_after(changing_job, "changing"));
    EXPECT_EQ(changing["title"], "The ranks take turns to hold each other up");
    EXPECT_EQ(changing["location"]["line"], 11);
}

TEST_F(LateRanks, NeitherAnExchangeNorAPauseHasAStraggler) {
    Child exchanging_job(job("exchange"));
    Child pausing_job(job("pause"));

    const Json exchange = report_after(exchanging_job, "exchange");
    EXPECT_EQ(exchange["verdict"], "communication");
    EXPECT_EQ(imbalance_in(exchange), Json());
    EXPECT_EQ(imbalance_in(report_after(pausing_job, "pause")), Json());
}

} // namespace
} // namespace gpuscope::test
