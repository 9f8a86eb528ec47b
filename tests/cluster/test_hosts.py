"""`snapshot` and `serve` with --hosts, through the real ssh and sshd."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest
from conftest import need
from lab import free_port, make_key, write_script
from rig import GPUSCOPE, ROOT, eventually

BUSY = {"utilization": 97, "gpm": {"sm": 80}, "processes": [{"pid": 101, "memory_mib": 2048, "utilization": 97}]}


def by_name(document):
    return {host["name"]: host for host in document["hosts"]}


def busy_host(lab, name, uid=1):
    host = lab.host(name, [BUSY, {}])
    host.add_process(101, uid=uid)
    return host


def test_a_snapshot_has_what_each_host_itself_shows(lab):
    hosts = [busy_host(lab, "node01"), busy_host(lab, "node02", uid=2)]
    seen = lab.snapshot("node[01-02]")
    assert [(gpu["host"], gpu["index"], gpu["free"]) for gpu in seen["gpus"]] == [
        ("node01", 0, False),
        ("node01", 1, True),
        ("node02", 0, False),
        ("node02", 1, True),
    ]
    assert seen["users"] == [
        {"name": "bin", "gpu_count": 1, "memory_bytes": 2048 << 20, "hosts": ["node02"]},
        {"name": "daemon", "gpu_count": 1, "memory_bytes": 2048 << 20, "hosts": ["node01"]},
    ]
    own = json.loads(subprocess.check_output([GPUSCOPE, "snapshot", "--json"], env=hosts[0].environment()))["gpus"][0]
    assert own["host"] == socket.gethostname()
    remote = seen["gpus"][0]
    for key in ("uuid", "name", "pci_address", "status", "notices"):
        assert remote[key] == own[key]
    for key in ("utilization_percent", "memory_used_bytes", "power_watts"):
        assert remote["metrics"][key] == own["metrics"][key]
    for key in ("pid", "user", "command", "memory_bytes"):
        assert remote["processes"][0][key] == own["processes"][0][key]


def test_the_text_groups_by_host_and_a_filter_frees_no_gpu(lab):
    busy_host(lab, "a")
    busy_host(lab, "b", uid=2)
    lab.host("c", [{}], start=False)
    done = lab.run("snapshot", "--hosts", "a,b,c", "--user", "bin")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert lines[0].startswith("3 hosts (1 down) · 2 of 4 GPUs free")
    assert [line.split()[0] for line in lines[3:10]] == ["a", "0", "1", "b", "0", "1", "c"]
    assert lines[9] == "c down: It refused the connection."
    assert "bin 1 97% 2.0 GiB b" in lines
    assert "daemon" not in done.stdout
    brief = lab.run("snapshot", "--brief", "--gpu", "0", "--hosts", "a,b,c").stdout.splitlines()
    assert [line.split()[0] for line in brief] == ["[a:0]", "[b:0]", "[c]"]


def test_the_list_can_be_in_a_file_or_a_variable_but_only_hosts_reads_that(lab):
    lab.host("a", [{}])
    lab.host("b", [{}])
    (lab.folder / "hosts.txt").write_text("# the lab\r\na slots=4\r\nb\r\n", encoding="utf-16")
    from_file = lab.run("snapshot", "--json", "--hosts", "@~/hosts.txt", HOME=str(lab.folder))
    assert list(by_name(json.loads(from_file.stdout))) == ["a", "b"]
    assert list(by_name(json.loads(lab.run("snapshot", "--hosts", "--json", GPUSCOPE_HOSTS="b").stdout))) == ["b"]
    lab.user.play({"gpus": [{"uuid": "GPU-here"}]})
    assert lab.run("pick", GPUSCOPE_HOSTS="b").stdout == "GPU-here\n"
    unset = lab.run("snapshot", "--hosts")
    assert unset.returncode == 2
    assert "GPUSCOPE_HOSTS" in unset.stderr


@pytest.mark.parametrize("name", ["-oProxyCommand=false", "a;b", "$(true)", "user@-x", "a`b`", "a%h"])
def test_a_name_that_is_none_never_reaches_ssh(lab, name):
    write_script(lab.folder / "bin/ssh", f"touch {lab.folder}/ran")
    done = lab.run("snapshot", f"--hosts={name}")
    assert (done.returncode, "is not a host's name" in done.stderr) == (2, True)
    assert not (lab.folder / "ran").exists()


def test_each_host_that_fails_gets_its_reason(lab):
    for name in ("good", "stranger", "impostor", "locked", "expired", "flood", "garbled"):
        lab.host(name, [{}])
    lab.host("off", [{}], start=False)
    lab.host("bare", [{}], programs="")
    lab.host("driverless", []).play({"gpus": [], "faults": {"nvmlInit": "driver_not_loaded"}})
    hosts = {host.name: host for host in lab.hosts}
    lab.configure("stranger", HostKeyAlias="stranger")
    lab.configure("impostor", HostKeyAlias="impostor")
    known = lab.known_hosts.read_text() + f"impostor {make_key(lab.folder / 'other_key')}"
    lab.known_hosts.write_text(known)
    lab.configure("locked", User="nobody", PubkeyAuthentication="no")
    hosts["expired"].log_in_with("printf 'Your account has \\033[2Jexpired'; echo; exit 1")
    hosts["flood"].log_in_with("exec cat /dev/zero")
    hosts["garbled"].log_in_with("echo gpuscope-stream 1; echo 'machine {\"gpus\":7}'; exec cat")
    seen = by_name(lab.snapshot(",".join(hosts)))
    assert {name: host["status"] for name, host in seen.items() if host["status"] != "down"} == {
        "good": "up",
        "driverless": "up",
    }
    for name, words in {
        "stranger": "host key is not known",
        "impostor": "host key has changed",
        "locked": "refused the login",
        "expired": "Your account has",
        "flood": "far more data",
        "garbled": "cannot understand",
        "off": "refused the connection",
        "bare": "neither gpuscope nor nvidia-smi",
        "driverless": "driver",
    }.items():
        assert words in seen[name]["error"]
        assert seen[name]["remedy"]
    assert lab.known_hosts.read_text() == known
    failed = lab.run("snapshot", "--hosts", "expired,off")
    assert failed.returncode == 1
    assert "expired" in failed.stdout
    assert "\033" not in failed.stdout


def test_hosts_are_read_side_by_side_and_a_silent_one_runs_out_of_time(lab):
    # Each login waits for the others, so one after the other they would never finish.
    for name in "abc":
        meet = f"touch {lab.folder}/{name}.in; until [ $(ls {lab.folder}/*.in | wc -l) = 3 ]; do sleep 0.05; done"
        lab.host(name, [{}]).log_in_with(meet)
    assert [host["status"] for host in lab.snapshot("a,b,c")["hosts"]] == ["up"] * 3
    lab.hosts[0].log_in_with("exec cat")
    silent = lab.snapshot("a", "--timeout", "1s")["hosts"][0]
    assert (silent["status"], silent["error"]) == ("slow", "It did not answer within 1 s.")


@pytest.mark.parametrize("programs", ["gpuscope", "nvidia-smi"])
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "tcsh"])
def test_any_login_shell_and_any_banner_will_do(lab, shell, programs):
    need(shell, shell)
    host = lab.host("a", [{}, {}], programs)
    host.log_in_with("echo 'Permission denied (to some)' >&2; printf 'Welcome\\nend\\nno line end'", shell)
    with lab.serve("a") as server:
        seen = eventually(lambda: (found := server.api("hosts"))["gpus"] and found)
    assert (seen["hosts"][0]["source"], len(seen["gpus"])) == (programs, 2)


def test_the_users_jump_host_applies_but_none_of_their_forwardings(lab):
    gate, inner = lab.host("gate", [{}]), lab.host("inner", [{}])
    port = free_port()
    lab.configure(
        "inner",
        ProxyJump="gate",
        LocalForward=f"127.0.0.1:{port} 127.0.0.1:{inner.port}",
        RequestTTY="force",
        RemoteCommand="false",
        ControlMaster="auto",
        ControlPersist="yes",
        ControlPath=f"/tmp/gpuscope-test-{os.getpid()}",
    )
    with lab.serve("inner") as server:
        eventually(lambda: server.api("hosts")["gpus"])
        with socket.socket() as probe:
            assert probe.connect_ex(("127.0.0.1", port)) != 0
    assert gate.logins() == 1
    eventually(lambda: not gate.sessions() and not inner.sessions(), "both connections to end")


def test_a_host_with_only_nvidia_smi_shows_its_processes_and_what_is_missing(lab):
    job = subprocess.Popen([sys.executable, "-c", "input()", "--password", "hunter22"], stdin=subprocess.PIPE)
    with job, lab.serve(lab.host("a", [{}], "nvidia-smi").name, "--interval", "200ms") as server:
        host = lab.hosts[0]
        eventually(lambda: server.api("hosts")["gpus"])
        host.play({"gpus": [{"utilization": 64, "processes": [{"pid": job.pid, "memory_mib": 900}]}]})
        seen = eventually(lambda: (found := server.api("hosts"))["users"] and found)
        job.kill()
    gpu = seen["gpus"][0]
    assert (gpu["metrics"]["utilization_percent"], gpu["metrics"]["sm_active_percent"]) == (64, None)
    assert gpu["processes"][0]["uid"] == os.getuid()
    assert gpu["processes"][0]["command"].endswith("--password ***")
    assert "no gpuscope, so only nvidia-smi is read. SM activity" in seen["hosts"][0]["note"]
    write_script(host.bin / "gpuscope", "exit 2")
    assert "too old" in lab.snapshot("a")["hosts"][0]["note"]


def test_gpuscope_is_found_in_the_users_own_folder(lab):
    host = lab.host("a", [{}], programs="")
    (host.home / ".local/bin").mkdir(parents=True)
    (host.home / ".local/bin/gpuscope").symlink_to(GPUSCOPE)
    assert lab.snapshot("a")["hosts"][0]["source"] == "gpuscope"


@pytest.mark.parametrize("programs", ["gpuscope", "nvidia-smi"])
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_running_or_written(lab, programs, ending):
    host = lab.host("a", [BUSY], programs)
    with lab.serve("a", "--interval", "1h") as server:
        eventually(lambda: server.api("hosts")["gpus"] and len(host.processes()) >= 2)
        server.process.send_signal(ending)
    eventually(lambda: not host.processes() and not host.sessions(), "the host's processes to end")
    assert list(host.home.iterdir()) == []


def test_a_host_that_dies_or_freezes_shows_no_old_readings_and_comes_back(lab):
    frail, steady = busy_host(lab, "frail"), lab.host("steady", [{}])
    with lab.serve("frail,steady", "--interval", "200ms") as server:

        def when_frail_is(status, gpus):
            def probe():
                seen = server.api("hosts")
                return by_name(seen)["frail"]["status"] == status and len(seen["gpus"]) == gpus and seen

            return eventually(probe, f"frail to be {status}")

        when_frail_is("up", 3)
        frail.stop()
        assert when_frail_is("down", 1)["users"] == []
        gone = server.api("snapshot?host=frail")
        assert [(gpu["status"], gpu["metrics"]["utilization_percent"]) for gpu in gone["gpus"]] == [("stale", None)] * 2
        frail.start()
        when_frail_is("up", 3)

        frail.signal_all(signal.SIGSTOP)
        assert "sent nothing since" in by_name(when_frail_is("slow", 1))["frail"]["error"]
        steady.play({"gpus": [{"utilization": 42}]})
        eventually(lambda: server.api("hosts")["gpus"][0]["metrics"]["utilization_percent"] == 42)
        frail.signal_all(signal.SIGCONT)
        when_frail_is("up", 3)
    assert steady.logins() == 1


def test_the_server_has_verdicts_and_each_hosts_own_api(lab):
    busy_host(lab, "a")
    lab.host("b", [{"name": "NVIDIA L4"}])
    with lab.serve("a,b", "--interval", "200ms") as server:
        eventually(lambda: [gpu for gpu in server.api("hosts")["gpus"] if (gpu["verdict"] or "").startswith("gpu-")])
        assert (server.api("meta")["mode"], server.api("meta?host=b")["mode"]) == ("hosts", "live")
        assert eventually(lambda: server.api("info?host=b")["gpus"])[0]["name"] == "NVIDIA L4"
        assert [gpu["host"] for gpu in server.api("hosts?filter=daemon")["gpus"]] == ["a"]
        for route in ("snapshot?", "events?", "snapshot?host=elsewhere&"):
            assert server.get(f"/api/{route}token={server.token}")[0] == 404
        assert server.get("/api/hosts")[0] == 403
        assert server.get("/metrics")[0] == 404
    assert lab.run("serve", "--hosts", "a", "--metrics-only").returncode == 2


def test_without_ssh_it_says_so(lab):
    done = lab.run("snapshot", "--hosts", "a", PATH=str(lab.folder / "nowhere"))
    assert done.returncode == 1
    assert "There is no `ssh` on this machine's PATH" in done.stdout


def test_the_page(lab):
    need("chromium", "chromium")
    busy_host(lab, "a")
    lab.host("b", [{"name": "<img src=x>"}], "nvidia-smi")
    lab.host("c", [{}], start=False)
    with lab.serve("a,b,c", "--interval", "200ms") as server:
        command = [ROOT / "build/env-web/bin/node", "--test", "--test-reporter=spec", "tests/hosts.cluster.ts"]
        subprocess.run(command, cwd=ROOT / "web", env=os.environ | {"HOSTS_URL": server.printed}, check=True)
