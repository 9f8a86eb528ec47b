"""AMD's GPUs in Prometheus and under --hosts."""

import json
import subprocess

from rig import GPUSCOPE

BUSY = {"utilization": 97, "processes": [{"pid": 101, "memory_mib": 2048}]}


def add_radeon(node, number, busy=0, integrated=False):
    files = {
        "uevent": f"DRIVER=amdgpu\nPCI_ID=1002:73BF\nPCI_SLOT_NAME=0000:0{number}:00.0",
        "gpu_busy_percent": busy,
        "mem_info_vram_used": 300 << 20,
        "mem_info_vram_total": 1 << 34,
        "hwmon/hwmon0/in1_input" if integrated else "hwmon/hwmon0/in0_input": 700,
    }
    for name, value in files.items():
        path = node.folder / f"sys/class/drm/card{number}/device/{name}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")


def test_the_fleet_tells_apart_gpus_without_uuids_and_leaves_out_integrated_ones(cluster):
    node = cluster.node({"gpus": [{}]})
    add_radeon(node, 1, busy=80)
    add_radeon(node, 2)
    add_radeon(node, 3, integrated=True)
    server = cluster.serve(node, "--dcgm-names")
    scrape = server.scrape_when(lambda seen: len(seen.find("gpuscope_gpu_utilization_ratio")) == 4)
    assert len({series.labels["uuid"] for series in scrape.find("gpuscope_gpu_info")}) == 4
    assert scrape.value("gpuscope_gpu_info", gpu="3", vendor="amd", integrated="true") == 1
    assert len(scrape.find("DCGM_FI_DEV_GPU_UTIL")) == 1
    prometheus = cluster.prometheus([server])
    prometheus.wait_for("count_over_time(gpuscope_gpu_info[1m]) >= 3")
    command = [GPUSCOPE, "report", "--prometheus", prometheus.url, "--since", "5m", "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    gpus = report["gpus"]
    assert {gpu["index"]: gpu["metrics"]["utilization_percent"]["mean"] for gpu in gpus} == {0: 0, 1: 80, 2: 0}
    assert [gpu["index"] for gpu in report["fleet"]["gpus"] if gpu["held_gpu_hours"] > 0] == [1]


def test_a_free_radeon_does_not_stand_in_for_a_busy_or_broken_nvidia_gpu(lab):
    add_radeon(lab.host("green", [BUSY]), 1, integrated=True)
    add_radeon(lab.host("red", []), 1)
    broken = lab.host("broken", [])
    add_radeon(broken, 1)
    (broken.folder / "dev").mkdir()
    (broken.folder / "dev/nvidiactl").touch()
    seen = lab.snapshot("green,red")["gpus"]
    assert [(gpu["host"], gpu["vendor"], gpu["free"]) for gpu in seen] == [
        ("green", "nvidia", False),
        ("red", "amd", True),
    ]
    assert lab.run("pick", "--hosts", "red", "--env").stdout == "red ROCR_VISIBLE_DEVICES=0\n"
    assert lab.run("pick", "--hosts", "green,red", "--vendor", "amd").stdout == "red 0\n"
    assert lab.run("pick", "--hosts", "green,red").returncode == 1
    assert lab.run("pick", "--hosts", "broken").returncode == 1
