"""The terminal monitor with --hosts."""

import re
import subprocess
import time

from lab import Terminal
from rig import eventually


def busy(pid):
    return {"utilization": 97, "gpm": {"sm": 80}, "processes": [{"pid": pid, "memory_mib": 2048, "utilization": 97}]}


def test_one_small_screen_has_hosts_verdicts_processes_and_users(lab):
    a = lab.host("a", [busy(101), {}])
    a.add_process(101, uid=1, command=b"python\0\033[2Jtrain.py")
    b = lab.host("b", [{}], start=False)
    with Terminal(lab, "--hosts", "a,b", "--interval", "200ms", columns=80, rows=24) as terminal:
        screen = terminal.shows(r"0 +H200 +97% .* gpu-\w+\?? +daemon")
        assert "2 hosts (1 down) · 1 of 2 GPUs free" in screen
        assert re.search(r"b +down: It refused the connection", screen)
        assert re.search(r"daemon +1 .* 97% +2\.0 GiB a", screen)
        assert re.search(r"a +0 +101 daemon .*python .\[2Jtrain\.py", screen)
        b.start()
        terminal.shows("2 hosts · 2 of 3 GPUs free")
        a.stop()
        assert "daemon" not in terminal.shows(r"a +down: ")
        terminal.press("d")
        terminal.shows(r"Warning +a: [\s\S]*`ssh a`")
        terminal.press("q")
        eventually(lambda: not b.processes(), "the host's processes to end")


def test_many_hosts_get_a_row_each_and_the_filter_finds_free_gpus(lab):
    for number in range(1, 5):
        lab.host(f"n{number}", [busy(101), busy(101), busy(101), {} if number == 3 else busy(101)])
    with Terminal(lab, "--hosts", "n[1-4]", columns=80, rows=24) as terminal:
        assert not re.search(r"│ +0 +H200", terminal.shows("4 hosts · 1 of 16 GPUs free"))
        terminal.press("Space")
        terminal.shows(r"│ +0 +H200")
        terminal.press("/", "free")
        assert "n1" not in terminal.shows(r"1 host · 1 of 1 GPU free[\s\S]*n3 [\s\S]* 3 +H200 .* free")
        terminal.press("Escape")
        terminal.shows("4 hosts")


def test_a_host_opens_in_the_monitor_which_cannot_signal_a_pid_of_this_machine(lab):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as namesake:
        lab.host("a", [{}])
        lab.host("b", [{}, busy(namesake.pid)]).add_process(namesake.pid)
        with Terminal(lab, "--hosts", "a,b", "--interval", "200ms") as terminal:
            terminal.shows("2 of 3 GPUs free")
            terminal.press("End", "Enter")
            terminal.shows(rf"gpuscope b [\s\S]*Activity[\s\S]* {namesake.pid} [\s\S]*w GPU 1 gpu-")
            terminal.press("k")
            terminal.shows("No signal can be sent from here")
            terminal.press("R")
            terminal.shows("run `gpuscope record` on b")
            terminal.press("Escape")
            terminal.shows("2 hosts")
        assert namesake.poll() is None
        assert not list(lab.folder.glob("*.gpuscope"))


def test_a_monitor_that_was_suspended_does_not_blame_its_hosts(lab):
    host = lab.host("a", [{}])
    # Under a shell with job control, because tmux itself resumes a program that stops.
    with Terminal(lab, "--hosts", "a", "--interval", "200ms", "--timeout", "3s", in_shell=True) as terminal:
        terminal.shows("1 of 1 GPU free")
        logins = host.logins()
        terminal.press("C-z")
        terminal.shows("Stopped")
        time.sleep(7)  # longer than it waits for a silent host
        host.play({"gpus": [{"utilization": 42}]})
        terminal.press("fg", "Enter")
        terminal.shows("42%")
    assert host.logins() == logins
