#include <gmock/gmock.h>

#include "base/text.hpp"
#include "stacks/native/choice.hpp"

namespace gpuscope::test {
namespace {

TEST(NativeChoice, FollowsTheProcessesOnAGpuOrElseTheBusyOnes) {
    const auto process = [](int pid, std::vector<BusyThread> busy, Frameworks frameworks = {}) {
        return JobProcess{.identity = std::make_shared<ProcessIdentity>(
                              ProcessIdentity{.key = {.pid = pid}, .frameworks = frameworks}),
                          .threads = std::move(busy)};
    };
    const JobSample job{.processes = {process(10, {}), process(20, {{21}, {22}, {20}, {23}, {24}}), process(30, {{31}}),
                                      process(40, {{40}}, Framework::r)}};
    const auto chosen = [&](const std::set<int>& on_gpus) {
        return join(stacks::native::choose_threads(job, on_gpus), " ",
                    [](const auto& each) { return formatted("{}{}", each.thread.tid, each.leads ? "*" : ""); });
    };
    EXPECT_EQ(chosen({}), "20* 31* 21 22 23 30");
    EXPECT_EQ(chosen({10, 30, 40}), "10* 31* 30");
}

} // namespace
} // namespace gpuscope::test
