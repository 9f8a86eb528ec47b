"""Measures the search for a GPU's processes beside nvtop's, on a made-up machine. bench/README.md has the method."""

import argparse
import contextlib
import os
import shutil
import stat
import tempfile
import time
from pathlib import Path

from lab import descendants
from rig import GPUSCOPE
from terminal import Monitor, cpu_seconds, report

ADDRESS = "0000:08:00.0"
DESCRIPTORS = 20
CLIENTS = 8
FIRST_PID = 10001
# nvtop reads the real paths, so it gets a mount namespace in which they are the made-up ones.
IN_TREE = """set -e
mount --rbind /proc "$0/real-proc"
mount --bind "$0/sys" /sys
mount --bind "$0/proc" /proc
exec "$@"
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")


def link(path: Path, target: Path | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def add_card(root: Path) -> Path:
    """An Arc A380 under i915. Returns its render node."""
    device = root / "sys/devices/pci0000:00" / ADDRESS
    files = {
        "uevent": f"DRIVER=i915\nPCI_CLASS=30000\nPCI_ID=8086:56A5\nPCI_SLOT_NAME={ADDRESS}",
        "vendor": "0x8086",
        "enable": "1",
        "hwmon/hwmon1/uevent": "",
        "hwmon/hwmon1/temp1_input": "55000",
        "hwmon/hwmon1/energy1_input": "1000000",
        "drm/card0/uevent": "MAJOR=226\nMINOR=0\nDEVNAME=dri/card0",
        "drm/card0/gt_act_freq_mhz": "2000",
        "drm/card0/gt/gt0/rc6_residency_ms": "1000",
    }
    for name, text in files.items():
        write(device / name, text)
    link(device / "driver", "../../../bus/pci/drivers/i915")
    link(device / "subsystem", "../../../bus/pci")
    link(device / "hwmon/hwmon1/subsystem", "../../../../../class/hwmon")
    link(device / "drm/card0/device", "../..")
    link(device / "drm/card0/subsystem", "../../../../../class/drm")
    link(root / "sys/class/drm/card0", f"../../devices/pci0000:00/{ADDRESS}/drm/card0")
    (root / "sys/bus").mkdir()
    node = root / "dev/dri/renderD128"
    node.parent.mkdir(parents=True)
    os.mknod(node, stat.S_IFCHR | 0o600, os.makedev(226, 255))  # nvtop looks for that major. No card has this minor.
    return node


def add_processes(root: Path, count: int, node: Path) -> None:
    (root / "real-proc").mkdir()
    for name in ("self", "stat", "meminfo", "uptime", "sys"):
        link(root / "proc" / name, root / "real-proc" / name)
    for pid in range(FIRST_PID, FIRST_PID + count):
        folder = root / f"proc/{pid}"
        write(folder / "stat", f"{pid} (job) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 100 1000 256 0")
        write(folder / "cmdline", "job")
        (folder / "fdinfo").mkdir()
        for fd in range(DESCRIPTORS):
            is_client = fd == DESCRIPTORS - 1 and pid < FIRST_PID + CLIENTS
            usage = f"drm-driver:\ti915\ndrm-pdev:\t{ADDRESS}\ndrm-client-id:\t{pid}\ndrm-engine-compute:\t1000 ns"
            link(folder / f"fd/{fd}", node if is_client else "/dev/null")
            (folder / f"fdinfo/{fd}").write_text(usage + "\n" if is_client else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--nvtop", default=shutil.which("nvtop"))
    options = parser.parse_args()
    if os.geteuid() != 0 or not options.nvtop:
        print("The search for processes is not measured: that needs root, to make a device node, and nvtop.")
        return
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, contextlib.ExitStack() as stack:
        root = Path(folder)
        add_processes(root, options.processes, add_card(root))
        variables = {"PATH": os.environ["PATH"], "HOME": folder, "SYSTEMD_DEVICE_VERIFY_SYSFS": "0"}
        monitors = {
            "gpuscope": stack.enter_context(Monitor([GPUSCOPE], variables | {"GPUSCOPE_HOST_ROOT": folder})),
            "nvtop": stack.enter_context(
                Monitor(["unshare", "-m", "sh", "-c", IN_TREE, folder, options.nvtop], variables)
            ),
        }
        stack.callback(monitors["nvtop"].process.kill)  # It does not end with its terminal.
        screens = dict.fromkeys(monitors, b"")

        def wait(seconds: float) -> None:
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                for name, monitor in monitors.items():
                    screens[name] += monitor.read(0.05)

        wait(10)
        if blind := [name for name, screen in screens.items() if str(FIRST_PID).encode() not in screen]:
            raise RuntimeError(f"{blind} did not show the GPU's processes")
        groups = {name: [each.process.pid, *descendants(each.process.pid)] for name, each in monitors.items()}
        before = {name: cpu_seconds(pids) for name, pids in groups.items()}
        wait(options.seconds)
        percent = {name: 100 * (cpu_seconds(pids) - before[name]) / options.seconds for name, pids in groups.items()}
        for name, value in percent.items():
            report(f"{name}, with {options.processes} processes", value, "% of a core")
        report("gpuscope", percent["gpuscope"] / percent["nvtop"], "of nvtop's CPU", 0.2)


if __name__ == "__main__":
    main()
