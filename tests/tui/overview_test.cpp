#include "tui/overview.hpp"

#include "base/lists.hpp"
#include "base/text.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"
#include "support/screens.hpp"

namespace gpuscope::test {
namespace {

using testing::ContainsRegex;

class HostsScreen : public testing::Test {
protected:
    void add_hosts(int count) {
        for (int i = 0; i < count; ++i) {
            hosts.push_back({.name = formatted("node{}", i), .status = HostStatus::up, .sample = make_sample(2)});
            hosts.back().sample.gpus[0].processes = {make_process(7, "python", 2)};
        }
    }

    std::string screen(tui::Size size) {
        overview = make_overview(transformed(hosts, [](const RemoteHost& host) { return HostView{&host}; }), size,
                                 state, chosen);
        return screen_text(draw_overview(size, overview, state, chosen).grid);
    }

    std::vector<RemoteHost> hosts;
    tui::State state;
    tui::OverviewState chosen;
    tui::Overview overview;
};

TEST_F(HostsScreen, EachListCanBeReachedAtAnySize) {
    add_hosts(40);
    hosts[1].name = std::string(200, 'x');
    for (const int width : {0, 1, 7, 40, 80, 130, 300}) {
        for (const int height : {0, 1, 3, 8, 16, 24, 45}) {
            for (const auto& [list, title] : {std::pair(tui::List::hosts, "Hosts"),
                                              {tui::List::users, "Users"},
                                              {tui::List::processes, "Processes"}}) {
                chosen.focus = list;
                const std::string text = screen({width, height});
                EXPECT_TRUE(width < 40 || height < 8 || contains(text, formatted(" {} ", title))) << text;
            }
        }
    }
}

TEST_F(HostsScreen, AFaultIsNeitherFreeNorHiddenBehindHealthyGpus) {
    add_hosts(1);
    hosts[0].sample.gpus[1].readings["ecc_uncorrected_errors"] = 3;
    chosen.with_gpus = false;
    EXPECT_THAT(screen({80, 24}), ContainsRegex("node0 .* 0/2 .* 1 ECC errors, 1 in"));
}

TEST_F(HostsScreen, ADesktopIsNobodysGpuAndASharedGpuCountsOnceForEachUser) {
    add_hosts(2);
    hosts[0].sample.gpus[0].processes.push_back(make_process(8, "python", 3));
    Process& desktop = hosts[1].sample.gpus[1].processes.emplace_back(make_process(9, "Xorg", 1));
    desktop.compute = false;
    desktop.graphics = true;
    EXPECT_THAT(screen({150, 45}), ContainsRegex("2 of 4 GPUs free"));
    const doc::Table& users = overview.tables[1];
    ASSERT_EQ(users.rows.size(), 1);
    EXPECT_EQ(users.rows[0].cells[1].text, "2");
    EXPECT_EQ(users.rows[0].cells[3].text, "7.0 GiB");
}

TEST_F(HostsScreen, FreeAndAUsersNameMatchNoCommandAndAPodIsNotItsUidsAccount) {
    add_hosts(3);
    const auto run = [&](std::size_t host, ProcessIdentity who) {
        hosts[host].sample.gpus[0].processes[0].identity = std::make_shared<const ProcessIdentity>(std::move(who));
    };
    run(0, {.command = "train.py --freeze", .user = "ada"});
    run(1, {.command = "adam.py", .user = "adam"});
    run(2, {.user = "ada", .container = "k8s:0123456789ab", .pod = "trainer-0", .pod_namespace = "vision"});
    state.filter = "free";
    EXPECT_THAT(screen({150, 45}), ContainsRegex("3 hosts . 3 of 3 GPUs free"));
    state.filter = "user:ada";
    EXPECT_THAT(screen({150, 45}), ContainsRegex("1 host . 0 of 1 GPU free.*node0"));
    state.filter = "user:vision/trainer-0";
    EXPECT_THAT(screen({150, 45}), ContainsRegex("1 host . 0 of 1 GPU free.*node2"));
}

TEST_F(HostsScreen, AHostWhoseDriverFailsForSomeGpusDoesNotLookWell) {
    add_hosts(1);
    hosts[0].sample.failure = {"GPU 2 is gone.", "Reboot."};
    EXPECT_THAT(screen({80, 24}), ContainsRegex("node0 [^\n]* driver error"));
}

TEST_F(HostsScreen, ARowLeadsToItsHostAndGpu) {
    add_hosts(2);
    screen({150, 45});
    EXPECT_EQ(target_of(overview, tui::List::hosts, 3)->gpu, std::nullopt);
    EXPECT_EQ(target_of(overview, tui::List::hosts, 5)->host, "node1");
    EXPECT_EQ(target_of(overview, tui::List::hosts, 5)->gpu, 1);
    EXPECT_EQ(target_of(overview, tui::List::processes, 1)->host, "node1");
    EXPECT_FALSE(target_of(overview, tui::List::hosts, 6));
}

} // namespace
} // namespace gpuscope::test
