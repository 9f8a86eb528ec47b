#include "stacks/access.hpp"

#include <csignal>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/proc_stat.hpp"
#include "stacks/memory.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

TEST(Access, AnAncestorAnswersOnlyForItsDescendants) {
    const int mark = 0x5EED;
    const int child = fork();
    if (child == 0) {
        const timespec long_time{.tv_sec = 60};
        syscall(SYS_nanosleep, &long_time, nullptr);
        _exit(0);
    }
    const stacks::Access access({}, stacks::serve_access({}));
    int copy = 0;
    stacks::Memory(access, child)
        .read(reinterpret_cast<std::uint64_t>(&mark), std::as_writable_bytes(std::span(&copy, 1)));
    EXPECT_EQ(copy, mark);
    EXPECT_TRUE(
        eventually([&] { return access.system_call(child, child).starts_with(formatted("{} ", SYS_nanosleep)); }));
    EXPECT_EQ(access.open_memory(getpid()).error(), ESRCH);
    EXPECT_EQ(access.system_call(getpid(), getpid()), "");
    EXPECT_EQ(access.system_call(child, getpid()), "");
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    EXPECT_EQ(access.system_call(child, child), "");
    EXPECT_FALSE(access.open_memory(child));
}

TEST(Access, ARefusalSaysWhatWouldAllowIt) {
    const Sandbox sandbox;
    const stacks::Access access(sandbox.root());
    EXPECT_THAT(access.refusal(100).remedy, HasSubstr("SELinux"));
    for (const auto& [scope, remedy] : {std::pair("1", "gpuscope run"), {"2", "as root"}, {"3", "reboot"}}) {
        sandbox.write("/proc/sys/kernel/yama/ptrace_scope", scope);
        EXPECT_THAT(access.refusal(100).remedy, HasSubstr(remedy));
    }
}

class GuardedMemory : public testing::Test {
protected:
    /// The first byte of each of three pages, as far as they can be read.
    std::string firsts(stacks::Memory& memory, const void* address) const {
        std::string bytes(3 * page, '?');
        bytes.resize(memory.read(reinterpret_cast<std::uint64_t>(address), std::as_writable_bytes(std::span(bytes))));
        std::string found;
        for (std::size_t at = 0; at < bytes.size(); at += page) {
            found += bytes[at] == '\0' ? '0' : bytes[at];
        }
        return found;
    }

    std::size_t page = static_cast<std::size_t>(page_bytes());
    Sandbox sandbox;
};

// Shared memory stands for managed memory here: a read of a page that the process does not hold would fetch it.
TEST_F(GuardedMemory, APageThatIsElsewhereIsNotFetchedUnlessItIsOfAProgramsFile) {
    sandbox.write("/file", std::string(page, 'a') + std::string(page, 'b') + std::string(page, 'c'));
    const Descriptor file(open(sandbox.path("/file").c_str(), O_RDONLY));
    void* const program = mmap(nullptr, 3 * page, PROT_READ, MAP_PRIVATE, file.get(), 0);
    auto* const managed =
        static_cast<char*>(mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    std::fill_n(managed, 3 * page, 'm');
    madvise(managed + page, page, MADV_DONTNEED);
    const stacks::Access access({});
    stacks::Memory memory(access, getpid());
    memory.use_map(stacks::read_maps({}, getpid()));
    EXPECT_EQ(firsts(memory, program), "abc");
    EXPECT_EQ(firsts(memory, managed), exists("/proc/self/pagemap") ? "m0m" : "");
    EXPECT_EQ(firsts(memory, nullptr), "");
    munmap(program, 3 * page);
    munmap(managed, 3 * page);
}

TEST_F(GuardedMemory, WithoutPagemapTheMapKeepsReadsFromADevice) {
    sandbox.write("/proc/100/mem", std::string(9 * page, 'x'));
    sandbox.write("/proc/100/maps", formatted("{:x}-{:x} rw-p 00000000 00:00 0 \n"
                                              "{:x}-{:x} rw-p 00000000 00:05 7    /dev/nvidia-uvm\n",
                                              page, 3 * page, 3 * page, 9 * page));
    const stacks::Access access(sandbox.root());
    stacks::Memory memory(access, 100);
    std::vector<std::byte> bytes(3 * page);
    EXPECT_EQ(memory.read(page, bytes), 2 * page);
    EXPECT_EQ(memory.read(4 * page, bytes), 0);
}

} // namespace
} // namespace gpuscope::test
