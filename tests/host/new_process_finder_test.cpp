#include <future>
#include <thread>

#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/new_process_finder.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using testing::Contains;
using testing::SizeIs;

/// A /proc that is made up, around the PID of this process, which the kernel knows.
class NewPids : public testing::Test {
protected:
    NewPids() {
        for (int pid = far; pid < far + 20; ++pid) {
            sandbox.add_process({.pid = pid});
        }
    }

    std::vector<int> look(int latest, Duration after = 200ms) {
        sandbox.write("/proc/loadavg", formatted("0.00 0.00 0.00 1/900 {}\n", latest));
        if (!new_processes) {
            new_processes.emplace(sandbox.root(), false);
        }
        return new_processes->take(time += after);
    }

    static constexpr int far = 5'000'000; // beyond any real PID
    const int own = getpid();
    Sandbox sandbox;
    std::optional<NewProcessFinder> new_processes;
    Instant time = start;
};

TEST_F(NewPids, AFewAreTriedWithoutAListingAndGivenOnce) {
    EXPECT_THAT(look(own - 1), SizeIs(20));
    sandbox.add_process({.pid = far + 50});
    EXPECT_THAT(look(own), AllOf(Contains(own), Not(Contains(far + 50))));
    EXPECT_THAT(look(own), IsEmpty());
    EXPECT_THAT(look(own, 10s), ElementsAre(far + 50));
}

TEST_F(NewPids, AThreadIsNoProcess) {
    std::async(std::launch::async, [&] {
        const auto tid = static_cast<int>(syscall(SYS_gettid));
        look(tid - 1);
        EXPECT_THAT(look(tid), Not(Contains(tid)));
    }).get();
}

TEST_F(NewPids, OneThatWasStillBeingBornAtAListingIsFound) {
    EXPECT_THAT(look(own), Not(Contains(own)));
    EXPECT_THAT(look(own), Contains(own));
}

TEST_F(NewPids, ManyOrAWrapOrNoCountNeedAListing) {
    look(1000);
    int pid = far + 50;
    for (const int latest : {9000, 400, 0, 0}) {
        sandbox.add_process({.pid = ++pid});
        EXPECT_THAT(look(latest), ElementsAre(pid)) << latest;
    }
}

TEST_F(NewPids, AListingThatMustWaitIsMadeUpFor) {
    look(1000);
    sandbox.add_process({.pid = far + 50});
    EXPECT_THAT(look(9000, 1ms), IsEmpty());
    EXPECT_THAT(look(9000), ElementsAre(far + 50));
}

TEST_F(NewPids, W4_AForgottenPidIsNewAgain) {
    look(0);
    new_processes->forget(far);
    EXPECT_THAT(look(0), ElementsAre(far));
}

} // namespace
} // namespace gpuscope::test
