#include "remote/host_list.hpp"

#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The hosts, or else the cause alone.
std::vector<std::string> hosts_of(const std::string& list) {
    std::vector<std::string> hosts;
    const auto added = remote::add_hosts(list, hosts);
    return added ? hosts : std::vector{added.error().message()};
}

TEST(HostList, ExpandsRangesAsSlurmDoes) {
    EXPECT_THAT(hosts_of("a,node[08-10],b"), ElementsAre("a", "node08", "node09", "node10", "b"));
    EXPECT_THAT(hosts_of("n[9-10,03].lab"), ElementsAre("n9.lab", "n10.lab", "n03.lab"));
    EXPECT_THAT(hosts_of("r[1-2]-n[1-2]"), ElementsAre("r1-n1", "r1-n2", "r2-n1", "r2-n2"));
    EXPECT_THAT(hosts_of(" a, b\nc a,"), ElementsAre("a", "b", "c"));
    EXPECT_THAT(hosts_of("me@a,::1,ssh://me@b:2222"), ElementsAre("me@a", "::1", "ssh://me@b:2222"));
}

TEST(HostList, NamesWhatIsWrong) {
    for (const auto& [list, words] :
         std::initializer_list<std::pair<const char*, const char*>>{{"n[3-1]", "'3-1' is not a range"},
                                                                    {"n[a-c]", "not a range"},
                                                                    {"n[1-3", "has a [ without"},
                                                                    {"n[]", "has a [ without"},
                                                                    {"n1]", "not a host's name"},
                                                                    {"ssh://-x", "not a host's name"},
                                                                    {"./hosts.txt", "write @FILE"},
                                                                    {"a:2222", "Write ssh://a:2222"},
                                                                    {",", "names no host"},
                                                                    {"n[1-257]", "more than 256"},
                                                                    {"n[0-4294967295]", "more than 256"},
                                                                    {"a[1-99]b[1-99]c[1-99]", "more than 256"},
                                                                    {"a[1-200],b[1-200]", "more than 256"}}) {
        EXPECT_THAT(hosts_of(list), ElementsAre(HasSubstr(words))) << list;
    }
    EXPECT_EQ(hosts_of("n[1-256]").size(), 256);
}

TEST(HostList, ReadsAFileAsPeopleSaveIt) {
    const Sandbox sandbox;
    sandbox.write("/hosts", "\xEF\xBB\xBF# ours\r\na  # by the door\r\n\r\n\tn[1-2] slots=8 max_slots=8\r\nb");
    EXPECT_THAT(hosts_of("@" + sandbox.path("/hosts")), ElementsAre("a", "n1", "n2", "b"));
    sandbox.write("/hosts", "a\n-b\n");
    EXPECT_THAT(hosts_of("@" + sandbox.path("/hosts")), ElementsAre(HasSubstr("hosts, line 2: '-b' is not")));
    EXPECT_THAT(hosts_of("@" + sandbox.path("/none")), ElementsAre(HasSubstr("none")));
}

} // namespace
} // namespace gpuscope::test
