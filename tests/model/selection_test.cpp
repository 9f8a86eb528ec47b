#include "model/selection.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// Four GPUs. CUDA counts 2, 0, 1, 3, and the last has two MIG slices.
Sample machine() {
    Sample sample = make_sample(4);
    add_slices(sample.gpus[3], 2);
    sample.cuda =
        std::make_shared<const CudaInventory>(CudaInventory{{{"GPU-2abc"}, {"GPU-0abc"}, {"GPU-1abc"}, {"GPU-3abc"}}});
    return sample;
}

std::vector<DeviceRef> visible(const std::optional<std::string>& value) {
    return resolve_visible_devices(value, machine()).devices;
}

TEST(VisibleDevices, W2_NumbersCountInCudasOrder) {
    EXPECT_THAT(visible("0, 2"), ElementsAre(DeviceRef{2}, DeviceRef{1}));
    EXPECT_EQ(resolve_visible_devices(std::nullopt, machine()).cuda_index(0), 1);
    EXPECT_THAT(resolve_visible_devices("1", make_sample(2)).devices, ElementsAre(DeviceRef{1}));
}

TEST(VisibleDevices, W2_TakesUuidPrefixesAndMigIds) {
    EXPECT_THAT(visible("GPU-1a,GPU-0ABC"), ElementsAre(DeviceRef{1}, DeviceRef{0}));
    EXPECT_THAT(visible("MIG-31"), ElementsAre(DeviceRef{3, 1}));
    EXPECT_THAT(visible("MIG-GPU-3abc/8/0"), ElementsAre(DeviceRef{3, 1}));
}

TEST(VisibleDevices, W2_StopsAtTheFirstBadEntry) {
    EXPECT_THAT(visible("1abc,GPU-0abc,2"), ElementsAre(DeviceRef{0}));
    EXPECT_THAT(visible("1,9,0"), ElementsAre(DeviceRef{0}));
    EXPECT_EQ(resolve_visible_devices("1,9,0", machine()).bad_entry, "9");
    for (const char* nothing : {"", "-1", "GPU-", "gpu-0abc", "NoDevFiles", "0,0"}) {
        EXPECT_THAT(visible(nothing), IsEmpty()) << nothing;
    }
}

TEST(Selection, NarrowsGpusSlicesAndProcesses) {
    Sample sample = machine();
    sample.gpus[0].processes = {make_process(10, "a", 1), make_process(11, "b", 1), {.pid = 12}};
    const Sample by_pid = narrowed({.gpus = {"0", "MIG-30"}, .pids = {11}}, sample).value();
    ASSERT_EQ(by_pid.gpus.size(), 2U);
    EXPECT_THAT(by_pid.gpus[0].processes, ElementsAre(testing::Field(&Process::pid, 11)));
    EXPECT_EQ(by_pid.gpus[1].slices.size(), 1U);
    EXPECT_EQ(narrowed({.uids = {1000}}, sample)->gpus[0].processes.size(), 2U);
}

TEST(Selection, FindsUsersByNameAndContainersByNameOrId) {
    const Process process{.identity =
                              std::make_shared<const ProcessIdentity>(ProcessIdentity{.uid = 1000,
                                                                                      .user = "ubuntu",
                                                                                      .container = "k8s:3f4e8a1b2c5d",
                                                                                      .container_name = "notebook",
                                                                                      .pod = "jupyter-alice",
                                                                                      .pod_namespace = "hub",
                                                                                      .jupyterhub_user = "alice"})};
    const std::vector<Selection> matching{{.users = {"bob", "alice"}},
                                          {.users = {"ubuntu"}},
                                          {.users = {"1000"}},
                                          {.users = {"alias"}, .uids = {1000}},
                                          {.namespaces = {"hub"}, .pods = {"jupyter-alice"}},
                                          {.containers = {"notebook"}},
                                          {.containers = {"k8s:3f4e8a1b2c5d"}},
                                          {.containers = {"3f4e8a1b2c5d"}},
                                          {.containers = {"3f4e8a1b2c5d" + std::string(52, '0')}}};
    for (const Selection& selection : matching) {
        EXPECT_TRUE(selection.includes(process)) << &selection - matching.data();
        EXPECT_FALSE(selection.includes({.pid = 1})) << &selection - matching.data();
    }
    const std::vector<Selection> others{{.users = {"bob"}, .uids = {1001}},
                                        {.users = {"alice"}, .namespaces = {"ml"}},
                                        {.pods = {"jupyter"}},
                                        {.containers = {"3f4e"}}};
    for (const Selection& selection : others) {
        EXPECT_FALSE(selection.includes(process)) << &selection - others.data();
    }
}

TEST(Selection, AGpuThatDoesNotExistIsAnError) {
    EXPECT_THAT(narrowed({.gpus = {"7"}}, machine()).error().message(),
                AllOf(HasSubstr("--gpu 7"), HasSubstr("0, 1, 2, 3")));
}

} // namespace
} // namespace gpuscope::test
