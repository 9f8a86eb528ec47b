#include "stacks/waiting/wait_finder.hpp"

#include <sys/syscall.h>

#include "base/text.hpp"
#include "support/sandbox.hpp"

// What real processes cannot show in a test. tests/system/waits_test.cpp has the rest.

namespace gpuscope::test {
namespace {

class MadeUpSleeper : public testing::Test {
protected:
    MadeUpSleeper() {
        sandbox.link("/proc/100/fd/3", "/mnt/big data/images.tar");
        sandbox.write("/proc/100/fdinfo/3", "pos:\t0\nflags:\t02\nino:\t77\n");
        sandbox.write("/proc/100/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                             "21 20 0:50 / /mnt/big\\040data rw shared:9 - nfs4 files:/export rw\n"
                                             "22 20 0:51 / /mnt/big\\040data/im rw - tmpfs none rw\n");
    }

    Wait wait_in(const std::string& call, const std::string& function) {
        sandbox.write("/proc/100/task/100/syscall", call);
        sandbox.write("/proc/100/task/100/wchan", function);
        stacks::OpenFileIndex index(sandbox.root());
        return stacks::find_wait(stacks::Access(sandbox.root()), index, {{.pid = 100, .tid = 100}, {}});
    }

    Sandbox sandbox;
};

TEST_F(MadeUpSleeper, AFileHasItsMount) {
    const Wait wait = wait_in(formatted("{} 0x3", SYS_read), "folio_wait_bit_common");
    EXPECT_EQ(wait.kind, Wait::Kind::file);
    EXPECT_EQ(wait.object, "/mnt/big data/images.tar");
    EXPECT_EQ(wait.mount, "/mnt/big data (nfs4, files:/export)");
}

TEST_F(MadeUpSleeper, ALockIsFoundWithoutTheSystemCallAndItsHolderOnlyIfThatLives) {
    sandbox.write("/proc/locks", "1: POSIX  ADVISORY  WRITE 300 00:32:5 0 EOF\n"
                                 "2: FLOCK  ADVISORY  WRITE 200 00:32:77 0 EOF\n"
                                 "2: -> FLOCK  ADVISORY  WRITE 100 00:32:77 0 EOF\n");
    const Wait orphaned = wait_in("", "locks_lock_inode_wait");
    EXPECT_EQ(orphaned.kind, Wait::Kind::file_lock);
    EXPECT_EQ(orphaned.other_pid, 0);
    sandbox.write("/proc/200/stat", "200 (backup) S 1 1 1 0 0 0 0 0 0 0 5 5 0 0 20 0 1 0 500 4096 1\n");
    EXPECT_EQ(wait_in("", "0").other_name, "backup") << "It is another user's, whose descriptors are hidden.";
}

TEST_F(MadeUpSleeper, ASocketsPeerMayHaveAnAddressOfEitherVersion) {
    sandbox.link("/proc/100/fd/4", "socket:[900]");
    for (const auto& [peer, text] : {std::pair("B80D0120000000000000000007000000", "[2001:db8::7]:29500"),
                                     std::pair("0000000000000000FFFF0000070200C0", "192.0.2.7:29500")}) {
        sandbox.write("/proc/100/net/tcp6",
                      formatted("0: {:032}:9C40 {}:733C 01 0:0 00:0 0 1000 0 900 1\n", 1'000'000, peer));
        const Wait wait = wait_in(formatted("{} 0x4", SYS_recvfrom), "wait_woken");
        EXPECT_EQ(wait.kind, Wait::Kind::socket);
        EXPECT_EQ(wait.object, text);
        EXPECT_EQ(wait.other_pid, 0);
    }
}

} // namespace
} // namespace gpuscope::test
