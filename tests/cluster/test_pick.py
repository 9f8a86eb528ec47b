"""`pick --hosts` and `pick --wait`."""

import time

import pytest

BUSY = {"utilization": 97, "processes": [{"pid": 101, "memory_mib": 2048}]}
IDLE_HOLDER = {"processes": [{"pid": 101, "memory_mib": 2048}]}


def wait_until_it_waits(process):
    assert any("Waiting." in line for line in process.stderr)


def test_it_names_a_host_and_gpus_that_are_all_on_it(lab):
    lab.host("a", [{}, BUSY])
    lab.host("b", [{"uuid": "GPU-b0"}, BUSY, {"uuid": "GPU-b2"}], "nvidia-smi")
    lab.host("c", [{}, {}], start=False)
    # This machine's variable says nothing about the others.
    done = lab.run("pick", "--hosts", "a,b,c", "--count", "2", CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, done.stdout, done.stderr) == (0, "b GPU-b0,GPU-b2\n", "")
    assert lab.run("pick", "--hosts", "b", "--gpu", "2,5", "--index").stdout == "b 2\n"
    none = lab.run("pick", "--hosts", "a,b,c", "--count", "3")
    assert (none.returncode, none.stdout) == (1, "")
    assert "a: Asked for 3 GPUs, but found 1 free: GPU 1 is 97% busy." in none.stderr
    assert "c: It refused the connection." in none.stderr


def test_a_silent_host_does_not_hold_it_up(lab):
    lab.host("a", [{}]).log_in_with("exec cat")
    lab.host("b", [{}])
    assert lab.run("pick", "--hosts", "a,b", "--index", "--timeout", "10m").stdout == "b 0\n"


def test_it_passes_over_a_host_where_cuda_cannot_start(lab):
    lab.host("a", []).play({"gpus": [{}], "cuda_error": 802})
    assert lab.run("pick", "--hosts", "a").returncode == 1
    assert [gpu["free"] for gpu in lab.snapshot("a")["gpus"]] == [False]


def test_a_host_cannot_put_a_command_into_the_answer(lab):
    lab.host("a", [{"uuid": "GPU-1;reboot"}])
    lab.host("b", [{"uuid": "GPU-1;reboot"}], "nvidia-smi")
    done = lab.run("pick", "--hosts", "a,b")
    assert (done.returncode, done.stdout) == (1, "")


@pytest.mark.parametrize("where", ["here", "there"])
def test_it_waits_for_a_gpu_that_stays_free(lab, where):
    machine = lab.user if where == "here" else lab.host("a", [])
    hosts = [] if where == "here" else ["--hosts", "a"]
    machine.play({"gpus": [BUSY, BUSY]})
    process = lab.start("pick", "--index", "--wait", *hosts)
    wait_until_it_waits(process)
    machine.play({"gpus": [{}, BUSY]})
    time.sleep(1.2)  # the gap between two jobs of a script
    machine.play({"gpus": [BUSY, {}]})
    assert process.wait(90) == 0
    assert process.stdout.read().split()[-1] == "1"
    assert where == "here" or machine.logins() == 1


def test_it_waits_for_a_host_that_is_down(lab):
    host = lab.host("a", [{}], start=False)
    process = lab.start("pick", "--index", "--hosts", "a", "--wait")
    wait_until_it_waits(process)
    host.start()
    assert (process.wait(90), process.stdout.read()) == (0, "a 0\n")


@pytest.mark.parametrize("hosts", [[], ["--hosts", "a"]])
def test_the_wait_has_a_limit_and_a_hopeless_one_never_begins(lab, hosts):
    lab.host("a", [IDLE_HOLDER])
    lab.user.play({"gpus": [IDLE_HOLDER]})
    late = lab.run("pick", "--wait", "5s", *hosts)
    assert (late.returncode, late.stdout) == (1, "")
    assert "has 1 process" in late.stderr
    assert "Give --wait more time" in late.stderr
    for request in (["--count", "2"], ["--memory", "900GiB"]):
        hopeless = lab.run("pick", *request, *hosts, "--wait")
        assert (hopeless.returncode, "Waiting" in hopeless.stderr) == (1, False)
    assert lab.run("pick", "--index", "--memory", "20GiB", "--wait", *hosts).stdout.endswith("0\n")
