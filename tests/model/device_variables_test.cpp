#include "model/device_variables.hpp"

#include "base/lists.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// GPU 0 is NVIDIA's. ROCm has 1 and 2 the other way round, and cannot use 3. Intel's 5 is integrated.
Sample mixed_machine() {
    Sample sample = make_sample(6);
    const auto set = [&](std::size_t index, Vendor vendor, std::vector<int> numbers) {
        sample.gpus[index].device.vendor = vendor;
        sample.gpus[index].device.runtime_indices = std::move(numbers);
    };
    set(1, Vendor::amd, {1});
    set(2, Vendor::amd, {0});
    set(3, Vendor::amd, {});
    set(4, Vendor::intel, {0});
    set(5, Vendor::intel, {1});
    sample.gpus[1].device.uuid = "GPU-946d7e1ef9b172dd";
    sample.gpus[5].device.integrated = true;
    return sample;
}

std::vector<int> gpu_indices(const VisibleDevices& visible) {
    return transformed(visible.devices, std::mem_fn(&DeviceRef::gpu_index));
}

std::vector<int> seen_by(Vendor vendor, const DeviceVariables& variables) {
    return gpu_indices(runtime_devices(vendor, variables, mixed_machine()));
}

TEST(DeviceVariables, RocmHasItsOwnOrderAndHipChoosesFromWhatIsLeft) {
    EXPECT_THAT(seen_by(Vendor::amd, {}), ElementsAre(2, 1));
    EXPECT_THAT(seen_by(Vendor::amd, {.rocr = "GPU-946d,0"}), ElementsAre(1, 2));
    EXPECT_THAT(seen_by(Vendor::amd, {.rocr = "1,0", .hip = "1"}), ElementsAre(2));
    EXPECT_THAT(seen_by(Vendor::amd, {.cuda = "1"}), ElementsAre(1));
    EXPECT_THAT(seen_by(Vendor::amd, {.cuda = "1", .hip = "0"}), ElementsAre(2));
    EXPECT_THAT(seen_by(Vendor::amd, {.rocr = "0,2,1"}), ElementsAre(2));
    EXPECT_THAT(seen_by(Vendor::amd, {.rocr = ""}), IsEmpty());
}

TEST(DeviceVariables, LevelZeroKeepsItsOrderAndAnEmptyMaskHidesNothing) {
    EXPECT_THAT(seen_by(Vendor::intel, {.level_zero = "1,7,0.1"}), ElementsAre(4, 5));
    EXPECT_THAT(seen_by(Vendor::intel, {.level_zero = "1"}), ElementsAre(5));
    EXPECT_THAT(seen_by(Vendor::intel, {.level_zero = ""}), ElementsAre(4, 5));
}

TEST(DeviceVariables, CudaSeesOnlyNvidiasGpus) {
    EXPECT_THAT(seen_by(Vendor::nvidia, {}), ElementsAre(0));
    EXPECT_THAT(seen_by(Vendor::nvidia, {.cuda = "0,1"}), ElementsAre(0));
    EXPECT_THAT(seen_by(Vendor::nvidia, {.cuda = "GPU-946d7e1ef9b172dd"}), IsEmpty());
}

TEST(DeviceVariables, AJobIsGivenOnlyTheMainVendorsGpusWhenSlurmSetsEveryVariable) {
    const DeviceVariables all{.cuda = "0", .rocr = "0", .level_zero = "0,1"};
    EXPECT_THAT(gpu_indices(given_devices(all, mixed_machine())), ElementsAre(0));
    EXPECT_THAT(gpu_indices(unhidden_devices(all, mixed_machine())), ElementsAre(0, 2, 4));
    EXPECT_THAT(gpu_indices(given_devices({}, mixed_machine())), IsEmpty());
}

} // namespace
} // namespace gpuscope::test
