#include "health/pick.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

std::vector<std::string> picked(const Sample& sample, PickRequest request) {
    std::vector<std::string> uuids;
    for (const Picked& gpu : pick_gpus(sample, request).value_or(std::vector<Picked>())) {
        uuids.push_back(gpu.id);
    }
    return uuids;
}

void occupy(GpuSample& gpu, double gib) {
    gpu.readings["memory_used_bytes"] = gib * gibibyte;
    gpu.readings["memory_free_bytes"] = (80 - gib) * gibibyte;
}

TEST(Pick, PassesOverEveryKindOfUnfreeGpuAndSaysWhy) {
    Sample sample = make_sample(8);
    sample.gpus[0].readings["utilization_percent"] = 90;
    sample.gpus[1].processes = {make_process(7, "notebook", 1)};
    occupy(sample.gpus[2], 40);
    sample.gpus[3].status = GpuStatus::lost;
    properties_of(sample.gpus[4]).compute_mode = ComputeMode::prohibited;
    sample.gpus[5].readings["ecc_uncorrected_errors"] = 1;
    sample.gpus[6].processes = {{.pid = 8, .graphics = true}};
    EXPECT_THAT(picked(sample, {2}), ElementsAre("GPU-6abc", "GPU-7abc"));
    EXPECT_THAT(pick_gpus(sample, {3}).error().cause,
                AllOf(HasSubstr("found 2 free"), HasSubstr("GPU 0 is 90% busy"), HasSubstr("GPU 1 has 1 process"),
                      HasSubstr("GPU 2 has 40.0 GiB in use"), HasSubstr("GPU 3 is lost"),
                      HasSubstr("GPU 4 prohibits")));
}

TEST(Pick, WithMemoryAnIdleGpuMayBeSharedButComesLast) {
    Sample sample = make_sample(4);
    occupy(sample.gpus[0], 30);
    occupy(sample.gpus[1], 70);
    occupy(sample.gpus[3], 30);
    properties_of(sample.gpus[3]).compute_mode = ComputeMode::exclusive_process;
    EXPECT_THAT(picked(sample, {2, 20 * gibibyte}), ElementsAre("GPU-2abc", "GPU-0abc"));
    EXPECT_THAT(pick_gpus(sample, {3, 20 * gibibyte}).error().cause, HasSubstr("GPU 1 has only 10.0 GiB free"));
}

TEST(Pick, TakesNeitherUnknownForIdleNorADamagedCard) {
    Sample sample = make_sample(4);
    sample.gpus[0].readings["utilization_percent"] = Reason::failed;
    sample.gpus[0].processes_unknown = Reason::no_permission;
    sample.gpus[1].readings["clock_reasons_mask"] = 0x48;
    properties_of(sample.gpus[2]).remapping_failed = 1;
    EXPECT_THAT(picked(sample, {1}), ElementsAre("GPU-3abc"));
}

TEST(Pick, G1_GivesOneFreeSlice) {
    Sample sample = make_sample(1);
    add_slices(sample.gpus[0], 3);
    sample.gpus[0].processes = {{.pid = 7, .compute = true, .slice = 0}};
    EXPECT_THAT(picked(sample, {1}), ElementsAre("MIG-01"));
    EXPECT_THAT(pick_gpus(sample, {2}).error().cause, HasSubstr("only one slice"));
}

} // namespace
} // namespace gpuscope::test
