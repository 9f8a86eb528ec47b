#include "host/threads.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

TEST(ThreadWaits, AreCountedFromANewThreadsFirstReading) {
    const Sandbox sandbox;
    sandbox.add_process({.pid = 100});
    std::string stat = read_value(sandbox.path("/proc/100/stat"));
    stat.at(stat.rfind(')') + 2) = 'R';
    sandbox.write("/proc/100/task/100/stat", stat);
    sandbox.write("/proc/100/task/100/schedstat", "200000000 800000000 10\n");
    const Instant absent_at = now();
    ThreadReader reader(absent_at);
    EXPECT_NEAR(reader.read(sandbox.root(), 100, {.threads = 1}, absent_at + 1s).waiting.value(), 0.8, 1e-6);
}

} // namespace
} // namespace gpuscope::test
