#include <atomic>
#include <thread>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.hpp"
#include "host/docker_socket.hpp"
#include "host/process_table.hpp"
#include "platform/clock.hpp"
#include "support/samples.hpp"
#include "support/sandbox.hpp"

namespace gpuscope::test {
namespace {

/// Answers every request with `reply`. With an empty one it accepts no connection, as a daemon that hangs.
class FakeDocker {
public:
    FakeDocker(const Sandbox& sandbox, const std::string& path, std::string reply) {
        sandbox.write(path, ""); // for its folders
        sandbox.remove(path);
        sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
        sandbox.path(path).copy(address.sun_path, sizeof address.sun_path - 1);
        EXPECT_EQ(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
        listen(socket_.get(), 16);
        thread_ = std::jthread([this, reply = std::move(reply)] {
            while (!reply.empty()) {
                const Descriptor client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
                std::array<char, 1024> request{};
                if (read(client.get(), request.data(), request.size()) <= 0) {
                    return;
                }
                ++requests;
                send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
            }
        });
    }
    FakeDocker(const FakeDocker&) = delete;
    FakeDocker& operator=(const FakeDocker&) = delete;
    ~FakeDocker() { shutdown(socket_.get(), SHUT_RDWR); }

    std::atomic<int> requests = 0;

private:
    Descriptor socket_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    std::jthread thread_;
};

class Owners : public testing::Test {
protected:
    /// Adds a process under the one that was added last, if `is_child`. Its words have | between them.
    int add(FakeProcess process, bool is_child = false) {
        process.parent = is_child ? last_pid : 1;
        process.pid = ++last_pid;
        std::ranges::replace(process.command, '|', '\0');
        sandbox.add_process(process);
        return process.pid;
    }
    void set_variables(std::string variables) const {
        std::ranges::replace(variables, '|', '\0');
        sandbox.write(formatted("/proc/{}/environ", last_pid), variables);
    }
    /// The process that was added last.
    ProcessIdentity identify(ProcessTable& table, Instant time = start) const {
        std::vector<GpuSample> gpus{{.processes = {{.pid = last_pid}}}};
        table.describe(gpus, time, 30s);
        return *gpus[0].processes[0].identity;
    }
    [[nodiscard]] ProcessTable new_table() const {
        return {sandbox.root(), {.maps = false}, {}, UserNames([name = account](unsigned) { return name; })};
    }
    [[nodiscard]] ProcessIdentity identify() const {
        ProcessTable table = new_table();
        return identify(table);
    }
    /// "container namespace/pod/name"
    [[nodiscard]] std::string names() const {
        const ProcessIdentity who = identify();
        return formatted("{} {}/{}/{}", who.container, who.pod_namespace, who.pod, who.container_name);
    }
    void write_log(const std::string& name) const {
        sandbox.write(formatted("/var/log/containers/{}-{}.log", name, id), "");
    }
    void mount_termination_log(const std::string& container) const {
        sandbox.write(
            formatted("/proc/{}/mountinfo", last_pid),
            formatted(
                "1 0 0:1 / / rw - overlay overlay rw\n"
                "2 1 8:1 /var/lib/kubelet/pods/{}/containers/{}/e3d5dec7 /dev/termination-log rw - ext4 /dev/sda1 rw\n",
                pod_uid, container));
    }
    [[nodiscard]] std::string docker_reply(const std::string& list) const {
        return formatted("HTTP/1.0 200 OK\r\n\r\n"
                         R"([{{"Id":"{}","Names":[{}],"Image":"x"}}])",
                         id, list);
    }

    Sandbox sandbox;
    int last_pid = 100;
    std::string account = "root";
    const std::string id = "3f4e8a1b2c5d" + std::string(52, '0');
    const std::string other_id = std::string(64, 'b');
    const std::string pod_uid = "11111111-2222-3333-4444-555555555555";
    const std::string pod_slice = "kubepods-burstable-pod11111111_2222_3333_4444_555555555555.slice";
    const std::string in_pod =
        "0::/kubepods.slice/kubepods-burstable.slice/" + pod_slice + "/cri-containerd-" + id + ".scope\n";
    const std::string in_docker = "0::/system.slice/docker-" + id + ".scope\n";
};

TEST_F(Owners, APodIsNamedByEitherLogFolderUnderEveryCgroupLayout) {
    for (const std::string& cgroup : {
             in_pod,
             "0::/kubepods.slice/" + pod_slice + "/crio-" + id + ".scope/container\n",
             "5:memory:/kubepods/burstable/pod" + pod_uid + "/" + id + "\n1:name=systemd:/\n0::/\n",
             "4:cpu:/system.slice/containerd.service/" + pod_slice + ":cri-containerd:" + id + "\n",
             "0::/../../pod" + pod_uid + "/" + id + "\n", // as a DaemonSet sees it
         }) {
        sandbox.remove("/var/log");
        add({.cgroup = cgroup});
        mount_termination_log("main");
        EXPECT_EQ(names(), "k8s:3f4e8a1b2c5d //") << cgroup;
        sandbox.write("/var/log/pods/vision_trainer-0_" + pod_uid + "/main/0.log", "");
        EXPECT_EQ(names(), "k8s:3f4e8a1b2c5d vision/trainer-0/main") << cgroup;
        sandbox.remove("/var/log");
        write_log("trainer.v2-0_vision_my-torch");
        EXPECT_EQ(names(), "k8s:3f4e8a1b2c5d vision/trainer.v2-0/my-torch") << cgroup;
    }
}

TEST_F(Owners, AStaticPodHasAHashForItsUid) {
    const std::string hash(32, 'c');
    add({.cgroup = "0::/kubepods/pod" + hash + "/" + id});
    sandbox.write("/var/log/pods/kube-system_probe-node1_" + hash + "/probe/0.log", "");
    EXPECT_EQ(names(), "k8s:3f4e8a1b2c5d kube-system/probe-node1/");
}

TEST_F(Owners, ANameThatComesLateIsFoundAndThenKept) {
    add({.cgroup = in_pod});
    ProcessTable table = new_table();
    EXPECT_EQ(identify(table).pod, "");
    write_log("late_vision_main");
    const Instant give_up = now() + 10s;
    while (identify(table, start + 40s).pod.empty() && now() < give_up) {
        std::this_thread::sleep_for(1ms);
    }
    sandbox.remove("/var/log");
    identify(table, start + 80s);
    std::this_thread::sleep_for(50ms);
    EXPECT_EQ(identify(table, start + 81s).pod, "late");
}

TEST_F(Owners, CriOAndPodmanAreNamedByConmon) {
    const auto add_conmon = [&](const std::string& name, const std::string& cgroup) {
        add({.name = "conmon",
             .command = "/usr/bin/conmon|-b|/run/x|-c|" + id + "|-n|" + name + "|-s",
             .cgroup = cgroup});
    };
    add_conmon("k8s_main_trainer-0_vision_" + pod_uid + "_0",
               "0::/kubepods.slice/" + pod_slice + "/crio-conmon-" + id + ".scope");
    add({.cgroup = "0::/kubepods.slice/" + pod_slice + "/crio-" + id + ".scope"}, true);
    EXPECT_EQ(names(), "k8s:3f4e8a1b2c5d vision/trainer-0/main");

    add_conmon("k8s_a_b_c_d_0", "0::/machine.slice/libpod-conmon-" + id + ".scope");
    add({.name = "bash"}, true);
    add({.cgroup = "0::/machine.slice/libpod-" + id + ".scope/container"}, true);
    EXPECT_EQ(names(), "podman:3f4e8a1b2c5d //k8s_a_b_c_d_0");

    add_conmon("rootless", "0::/");
    add({.cgroup = "0::/"}, true);
    EXPECT_EQ(names(), "podman:3f4e8a1b2c5d //rootless");
}

TEST_F(Owners, WhatAContainerMakesUpNamesNothing) {
    add({.name = "conmon", .command = "conmon|-c|" + id + "|-n|k8s_x_other_team_" + pod_uid + "_0", .cgroup = in_pod});
    add({.cgroup = in_pod}, true);
    set_variables("HOSTNAME=other|POD_NAME=other|POD_NAMESPACE=team|APPTAINER_CONTAINER=/x.sif");
    sandbox.write("/var/log/containers/a-very-long-name_team_x-" + id.substr(0, 40) + ".log", "");
    EXPECT_EQ(names(), "k8s:3f4e8a1b2c5d //");

    write_log("trainer_vision_main");
    add({.cgroup = "0::/system.slice/docker-" + other_id + ".scope/" + id});
    EXPECT_EQ(identify().pod, "");
    add({.cgroup = "0::/user.slice/user-7.slice/user@7.service/" + pod_slice + "/" + id});
    EXPECT_EQ(identify().pod, "");
}

TEST_F(Owners, APodNamesItself) {
    add({.cgroup = "0::/\n"});
    mount_termination_log("main");
    sandbox.write("/proc/self/cgroup", "0::/\n");
    sandbox.write("/etc/hostname", "trainer-0\n");
    sandbox.write("/var/run/secrets/kubernetes.io/serviceaccount/namespace", "vision");
    EXPECT_EQ(names(), " //") << "it is no pod";
    sandbox.write("/etc/hosts", "# Kubernetes-managed hosts file.\n127.0.0.1\tlocalhost\n");
    EXPECT_EQ(names(), " vision/trainer-0/main");
    sandbox.write("/etc/hosts", "# Kubernetes-managed hosts file (host network).\n");
    EXPECT_EQ(names(), " //") << "the host name is the node's";
    set_variables("POD_NAME=trainer-1");
    EXPECT_EQ(names(), " vision/trainer-1/main");
    add({.cgroup = "0::/../../../system.slice/sshd.service\n"});
    set_variables("POD_NAME=trainer-1");
    EXPECT_EQ(names(), " //") << "it is outside our pod";
}

TEST_F(Owners, DockerIsAskedOnceForAContainer) {
    add({.cgroup = in_docker});
    EXPECT_EQ(names(), "docker:3f4e8a1b2c5d //");
    const FakeDocker docker(sandbox, "/run/docker.sock", docker_reply(R"("/web/db","/train")"));
    ProcessTable table = new_table();
    EXPECT_EQ(identify(table).container_name, "train");
    add({.cgroup = in_docker});
    EXPECT_EQ(identify(table).container_name, "train");
    add({.cgroup = in_pod});
    identify(table);
    EXPECT_EQ(docker.requests, 1);
    add({.cgroup = "0::/docker/" + other_id});
    EXPECT_EQ(identify(table).container_name, "") << "the reply is of another container";
}

TEST_F(Owners, RootlessDockerIsAskedOnlyByItsUser) {
    const FakeDocker systems(sandbox, "/run/docker.sock", docker_reply(R"("/systems")"));
    for (const unsigned uid : {geteuid(), geteuid() + 1}) {
        const FakeDocker docker(sandbox, formatted("/run/user/{}/docker.sock", uid), docker_reply(R"("/mine")"));
        add({.cgroup =
                 formatted("0::/user.slice/user-{0}.slice/user@{0}.service/user.slice/docker-{1}.scope", uid, id)});
        EXPECT_EQ(identify().container_name, uid == geteuid() ? "mine" : "");
    }
    EXPECT_EQ(systems.requests, 0);
}

TEST_F(Owners, ADockerThatHangsOrBabblesHoldsUpNothing) {
    const std::string path = "/run/docker.sock";
    for (const std::string& reply :
         {docker_reply(R"(")"), docker_reply(R"("/)"), docker_reply(""), std::string(1'000'000, '[')}) {
        const FakeDocker docker(sandbox, path, reply);
        EXPECT_EQ(ask_docker_for_name(sandbox.path(path), id, 10s), "");
    }
    const FakeDocker hung(sandbox, path, "");
    EXPECT_EQ(ask_docker_for_name(sandbox.path(path), id, 20ms), "");
    ProcessTable table = new_table();
    const Instant began = now();
    for (const char digit : std::string("0123456789abcdef")) {
        add({.cgroup = "0::/docker/" + std::string(64, digit)});
        EXPECT_EQ(identify(table).command, "python train.py");
    }
    EXPECT_LT(now() - began, 1500ms);
}

TEST_F(Owners, ApptainerIsNamedByItsStarterOrItsVariables) {
    for (const auto& [title, expected] : {std::pair{"Apptainer runtime parent: r.sif", "apptainer:r.sif //r.sif"},
                                          {"Apptainer instance: alice [web]", "apptainer:web //web"},
                                          {"Singularity runtime parent", "apptainer //"},
                                          {"starter --of-something-else", " //"}}) {
        add({.name = "starter", .command = std::string(title) + "|||"});
        add({}, true);
        EXPECT_EQ(names(), expected);
    }
    set_variables("APPTAINER_INSTANCE=web|APPTAINER_CONTAINER=/images/r.sif");
    EXPECT_EQ(names(), "apptainer:r.sif //web");
}

TEST_F(Owners, AHubsServiceNamesItsUser) {
    const auto user_in = [&](const std::string& cgroup) {
        add({.uid = 1000, .cgroup = "0::/" + cgroup});
        return identify().jupyterhub_user;
    };
    EXPECT_EQ(user_in("system.slice/jupyter-mary-ann-singleuser.service"), "mary-ann");
    EXPECT_EQ(user_in("system.slice/jupyter-a\\x2bb-singleuser.service"), "a+b");
    EXPECT_EQ(user_in("system.slice/jupyter-lab.service"), "");
    EXPECT_EQ(user_in("user.slice/user@1000.service/app.slice/jupyter-bob-singleuser.service"), "");
    account = "jupyter-alice";
    EXPECT_EQ(user_in("system.slice/jupyter-alice.service"), "alice");
    set_variables("JUPYTERHUB_USER=bob");
    EXPECT_EQ(identify().jupyterhub_user, "alice");
}

TEST_F(Owners, AHubsPodNamesItsUser) {
    account = "ubuntu";
    const auto user_in = [&](const std::string& pod, const std::string& parent, const std::string& claim = "") {
        sandbox.remove("/var/log");
        write_log(pod + "_hub_notebook");
        add({.name = parent});
        add({.uid = 1000, .cgroup = in_pod}, true);
        set_variables(claim.empty() ? "" : "JUPYTERHUB_USER=" + claim);
        return identify().jupyterhub_user;
    };
    const std::string server = "jupyterhub-sing";
    EXPECT_EQ(user_in("jupyter-mary-ann--gpu", server), "mary-ann");
    EXPECT_EQ(user_in("jupyter-al-40example-2eorg", server), "al@example.org");
    EXPECT_EQ(user_in("jupyter-team-40", server), "team-40");
    EXPECT_EQ(user_in("jupyter-7d9f8b6c5-xk2lp", "jupyter-lab"), "");
    EXPECT_EQ(user_in("jupyter-alice", "tini", "bob"), "alice");
    EXPECT_EQ(user_in("jupyter-al-example-org---1a2b3c4d", server), "");
    EXPECT_EQ(user_in("jupyter-al-example-org---1a2b3c4d", server, "Al@example.org"), "Al@example.org");
    EXPECT_EQ(user_in("jupyter-al-example-org---1a2b3c4d", server, "bob"), "");
    EXPECT_EQ(user_in("trainer-0", "bash", "bob"), "");
}

TEST_F(Owners, AVariableNamesAHubsUserUnlessTheAccountIsSomeoneElses) {
    add({.uid = 1000});
    set_variables("JUPYTERHUB_USER=alice@example.org|JUPYTERHUB_API_TOKEN=hush");
    for (const auto& [name, expected] : {std::pair{"alice", "alice@example.org"},
                                         {"jovyan", "alice@example.org"},
                                         {"", "alice@example.org"},
                                         {"bob", ""}}) {
        account = name;
        EXPECT_EQ(identify().jupyterhub_user, expected) << name;
    }
}

} // namespace
} // namespace gpuscope::test
