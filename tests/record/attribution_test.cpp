#include "base/units.hpp"
#include "record/attribution.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// A job in a container whose driver gives the host's PIDs. GPU 1 is /dev/nvidia0.
class Attribution : public testing::Test {
protected:
    Attribution() {
        sandbox.enter_container();
        sandbox.add_process({.holds_gpu = false});
        properties_of(sample.gpus[0]).minor_number = 1;
        properties_of(sample.gpus[1]).minor_number = 0;
    }
    void open_gpu() const { sandbox.link("/proc/100/fd/9", "/dev/nvidia0"); }
    void apply() {
        if (!attribution) {
            attribution.emplace(sandbox.root(), environment);
        }
        sample.time += 5s;
        attribution->apply(sample, JobTree(sandbox.root(), {.pid = 100}));
    }

    Sandbox sandbox;
    Sample sample = make_sample(2);
    std::map<std::string, std::string> environment;
    std::optional<record::Attribution> attribution;
};

TEST_F(Attribution, W1_AnUnseenProcessIsTheJobsIfItCameWhileTheJobHadThatGpuOpen) {
    sample.gpus[1].processes = {{.pid = 4000}};
    apply();
    EXPECT_FALSE(sample.gpus[1].used_by_job);
    open_gpu();
    sample.gpus[0].processes = {{.pid = 4001}};
    sample.gpus[1].processes.push_back({.pid = 4002});
    apply();
    EXPECT_FALSE(sample.gpus[0].used_by_job);
    EXPECT_TRUE(sample.gpus[1].used_by_job);
    sample.gpus[1].processes.push_back({.pid = 4003});
    apply();
    const auto is = [](Owner owner) { return testing::Field(&Process::owner, owner); };
    EXPECT_THAT(sample.gpus[1].processes,
                ElementsAre(is(Owner::stranger), is(Owner::presumed_job), is(Owner::stranger)));
}

TEST_F(Attribution, W1_WithoutAProcessListTheOpenNodeTells) {
    sample.gpus[0].processes_unknown = Reason::no_permission;
    sample.gpus[1].readings["memory_unattributed_bytes"] = gibibyte;
    open_gpu();
    apply();
    EXPECT_FALSE(sample.gpus[0].used_by_job);
    EXPECT_TRUE(sample.gpus[1].used_by_job);
}

TEST_F(Attribution, W2_AGpuThatCudaHidesIsNotTheJobs) {
    environment["CUDA_VISIBLE_DEVICES"] = "";
    open_gpu();
    sample.gpus[1].processes = {{.pid = 4000}};
    apply();
    EXPECT_FALSE(sample.gpus[1].used_by_job || sample.gpus[1].given_to_job);
}

} // namespace
} // namespace gpuscope::test
