"""What `gpuscope serve` offers at /metrics, and to whom."""

import pwd
import re
import subprocess
import time
from pathlib import Path

import pytest
from conftest import Cluster, need
from rig import GPUSCOPE, ROOT, Json, Scrape, Server, eventually

MIB = 2**20
FAST = ("--interval", "200ms")
TOKEN = "0123456789abcdef-metrics"
USER = pwd.getpwuid(1).pw_name
BUSY = {
    "utilization": 57,
    "temperature": 61,
    "power_w": 412.5,
    "sm_clock": 1755,
    "fan": 40,
    "clock_reasons": 4,
    "remapped_rows": [3, 2, 0, 0],
    "gpm": {"sm": 80, "tensor": 35, "dram": 20},
}


def process(pid: int, memory_mib: int | None, **more: Json) -> Json:
    return {"pid": pid, "memory_mib": memory_mib, **more}


def complaints(scrape: Scrape) -> list[str]:
    need("promtool", "prometheus")
    check = subprocess.run(["promtool", "check", "metrics"], input=scrape.text, text=True, capture_output=True)
    assert check.returncode == (3 if check.stderr.strip() else 0), check.stderr
    return check.stderr.strip().splitlines()


@pytest.fixture(scope="module")
def everything(shared_cluster: Cluster) -> Scrape:
    """A shared GPU, one that can tell little, and one under MIG, with all that can be turned on."""
    shared = [process(11, 1000, utilization=30), process(12, 500, utilization=20), process(13, 100, utilization=7)]
    shared += [process(14, 20, lists=["graphics"]), process(15, 10)]
    plain = {"utilization": None, "power_w": None, "energy_j": None, "gpm": None, "processes": [process(11, None)]}
    node = shared_cluster.node(
        {"gpus": [BUSY | {"processes": shared, "xids": [31, 31, 62]}, plain, {"slices": [{"profile": "1g.18gb"}, {}]}]}
    )
    node.add_process(11, uid=1, slurm_job="77", command=b"python\0--password=hunter2")
    node.add_process(12, uid=1, slurm_job="77", name=b"worker: --passw", command=b"worker: --password=hunter2")
    node.add_process(13, uid=54321)
    node.add_process(14, name=b"Xorg")
    server = shared_cluster.serve(node, *FAST, "--metrics-only", "--dcgm-names", "--process-metrics", "2")
    needed = ("gpuscope_gpu_sm_active_ratio", "gpuscope_process_cpu_ratio")
    return server.scrape_when(
        lambda scrape: (
            all(map(scrape.find, needed))
            and len(scrape.find("gpuscope_gpu_remapped_rows")) == 3
            and scrape.value("gpuscope_usage_processes", gpu="0", user=USER, slurm_job="77") == 2
            and scrape.find("gpuscope_usage_processes", user="root")
            and scrape.find("gpuscope_gpu_xid_errors_total", xid="62")
            and scrape.find("gpuscope_finding", finding="gpu-error")
            and scrape.find("gpuscope_process_memory_bytes", pid="12")
        )
    )


def test_native_names_have_base_units(everything: Scrape) -> None:
    expected = {
        "utilization_ratio": 0.57,
        "sm_active_ratio": 0.8,
        "temperature_celsius": 61,
        "power_watts": 412.5,
        "sm_clock_hertz": 1755e6,
        "memory_used_bytes": 1630 * MIB,
        "processes": 5,
    }
    assert {name: everything.value(f"gpuscope_gpu_{name}", host="node1", gpu="0") for name in expected} == expected
    held = [each.labels["reason"] for each in everything.find("gpuscope_gpu_clock_held", gpu="0") if each.value]
    assert held == ["power_cap"]
    assert everything.value("gpuscope_gpu_info", gpu="0", model="NVIDIA H200", driver_version="580.178.04") == 1
    assert "# TYPE gpuscope_gpu_energy_joules_total counter\n" in everything.text


def test_promtool_faults_only_what_is_dcgm_exporters(everything: Scrape) -> None:
    known = r"DCGM_\w+ label names should be written in 'snake_case'|DCGM_\w+(CONSUMPTION|ROWS) counter"
    known += r"|DCGM_FI_DEV_PCIE_REPLAY_COUNTER (counter metrics should|metric name should not include type)"
    assert [line for line in complaints(everything) if not re.match(known, line)] == []


def test_the_manual_lists_every_name(everything: Scrape) -> None:
    manual, table = ((ROOT / "docs/reference" / page).read_text() for page in ("prometheus.md", "metrics.md"))

    def follows_the_rule(name: str) -> bool:
        row = re.sub(r"^gpuscope_(gpu|host)_|_total$", "", name).replace("_ratio", "_percent").replace("_hertz", "_mhz")
        return f"`{row}`" in table

    names = {each.name.removeprefix("DCGM_FI_") for each in everything}
    assert {name for name in names if f"`{name}`" not in manual and not follows_the_rule(name)} == set()


def test_an_unknown_value_is_an_absent_series(everything: Scrape) -> None:
    for name in (
        "gpuscope_gpu_utilization_ratio",
        "gpuscope_gpu_busy_seconds_total",
        "gpuscope_gpu_sm_active_ratio",
        "gpuscope_gpu_power_watts",
        "gpuscope_gpu_energy_joules_total",
        "gpuscope_gpu_fan_ratio",
        "gpuscope_usage_memory_bytes",
        "DCGM_FI_DEV_GPU_UTIL",
        "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE",
    ):
        assert everything.find(name, gpu="0") and not everything.find(name, gpu="1"), name
    assert everything.value("gpuscope_usage_processes", gpu="1", user=USER) == 1


def test_g1_mig_has_memory_by_slice_and_no_utilisation(everything: Scrape) -> None:
    assert everything.value("gpuscope_slice_memory_total_bytes", gpu="2", slice="0", profile="1g.18gb") == 16384 * MIB
    assert [each.labels["GPU_I_ID"] for each in everything.find("DCGM_FI_DEV_FB_FREE", gpu="2")] == ["7", "8"]
    assert not everything.find("gpuscope_gpu_utilization_ratio", gpu="2")
    assert not everything.find("gpuscope_gpu_verdict", gpu="2", verdict="idle")


def test_usage_is_by_user_and_slurm_job(everything: Scrape) -> None:
    def by_holder(name: str) -> dict[tuple[str | None, str | None], float]:
        found = everything.find(f"gpuscope_usage_{name}", gpu="0")
        return {(each.labels.get("user"), each.labels.get("slurm_job")): each.value for each in found}

    job, stranger, desktop, unseen = (USER, "77"), ("54321", None), ("root", None), (None, None)
    assert by_holder("memory_bytes") == {job: 1500 * MIB, stranger: 100 * MIB, desktop: 20 * MIB, unseen: 10 * MIB}
    assert by_holder("gpus") == pytest.approx({job: 1 / 3, stranger: 1 / 3, unseen: 1 / 3})
    assert by_holder("utilization_ratio")[job] == 0.5


def test_series_by_process_are_bounded_and_have_no_command_line(everything: Scrape) -> None:
    assert {each.labels["pid"] for each in everything if "pid" in each.labels} == {"11", "12"}
    assert everything.value("gpuscope_exporter_processes_left_out") == 3
    assert everything.value("gpuscope_process_memory_bytes", pid="11", name="python", slurm_job="77") == 1000 * MIB
    assert everything.value("gpuscope_process_host_memory_bytes", pid="11")  # once, though it is on two GPUs
    assert "hunter2" not in everything.text


def test_d9_xids_are_counted_by_code(everything: Scrape) -> None:
    counts = {each.labels["xid"]: each.value for each in everything.find("gpuscope_gpu_xid_errors_total")}
    assert counts == {"31": 2, "62": 1}
    assert everything.value("gpuscope_gpu_last_xid_timestamp_seconds", xid="62") == pytest.approx(time.time(), abs=900)
    assert everything.value("gpuscope_finding", gpu="0", finding="gpu-error", severity="critical") == 1
    assert [each.value for each in everything.find("DCGM_FI_DEV_XID_ERRORS")] == [62, 0, 0]


@pytest.mark.parametrize("version", ["4.9", "both"])
def test_the_newer_dcgm_names_have_base_units(cluster: Cluster, everything: Scrape, version: str) -> None:
    server = cluster.serve(cluster.node({"gpus": [BUSY]}), *FAST, "--metrics-only", f"--dcgm-names={version}")
    scrape = server.scrape_when(lambda scrape: scrape.find("DCGM_FI_DEV_ROW_REMAP_FAILED"))
    for theirs, ours in {
        "GPU_UTIL_RATIO": "utilization_ratio",
        "FB_USED_BYTES": "memory_used_bytes",
        "FB_CAPACITY_BYTES": "memory_total_bytes",
        "BOARD_POWER_WATTS": "power_watts",
        "SM_CLOCK_HERTZ": "sm_clock_hertz",
        "GPU_TEMP_CELSIUS": "temperature_celsius",
    }.items():
        assert scrape.find(f"DCGM_FI_DEV_{theirs}")[0].value == scrape.value(f"gpuscope_gpu_{ours}")
    labels = scrape.find("DCGM_FI_DEV_GPU_UTIL_RATIO")[0].labels
    assert (labels["hostname"], labels["DCGM_FI_SYSTEM_DRIVER_VERSION"]) == ("node1", "580.178.04")
    assert bool(scrape.find("DCGM_FI_DEV_GPU_UTIL")) == ("Hostname" in labels) == (version == "both")
    assert not everything.find("DCGM_FI_DEV_GPU_UTIL_RATIO") and not everything.find("DCGM_FI_DEV_FB_TOTAL")


def test_dcgm_names_have_its_units_and_labels(everything: Scrape) -> None:
    expected = {
        "DEV_GPU_TEMP": 61,
        "DEV_MEMORY_TEMP": 40,
        "DEV_PCIE_REPLAY_COUNTER": 0,
        "DEV_POWER_USAGE": 412.5,
        "DEV_SM_CLOCK": 1755,
        "DEV_GPU_UTIL": 57,
        "DEV_FB_USED": 1630,
        "DEV_FB_FREE": 143771 - 615 - 1630,
        "DEV_CORRECTABLE_REMAPPED_ROWS": 3,
        "DEV_UNCORRECTABLE_REMAPPED_ROWS": 2,
        "PROF_PIPE_TENSOR_ACTIVE": 0.35,
        "PROF_DRAM_ACTIVE": 0.2,
    }
    assert {name: everything.value(f"DCGM_FI_{name}", gpu="0") for name in expected} == expected
    assert 50_000_000 <= everything.value("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", gpu="0") < 100_000_000
    assert everything.find("DCGM_FI_DEV_GPU_TEMP", gpu="1")[0].labels == {
        "gpu": "1",
        "UUID": everything.find("gpuscope_gpu_info", gpu="1")[0].labels["uuid"],
        "pci_bus_id": "00000000:11:00.0",
        "device": "nvidia1",
        "modelName": "NVIDIA H200",
        "Hostname": "node1",
        "hostname": "node1",
        "DCGM_FI_DRIVER_VERSION": "580.178.04",
    }


def test_by_default_it_is_native_names_only_and_promtool_finds_nothing(cluster: Cluster) -> None:
    node = cluster.node({"gpus": [BUSY | {"processes": [process(11, 100)]}]})
    server = cluster.serve(node, *FAST, environment={"GPUSCOPE_HOST_ROOT": ""})  # so the host has readings
    scrape = server.scrape_when(lambda scrape: scrape.find("gpuscope_host_cpu_ratio"))
    assert complaints(scrape) == []
    assert [each for each in scrape if not each.name.startswith("gpuscope_") or "pid" in each.labels] == []


def test_the_verdict_and_findings_are_live(cluster: Cluster) -> None:
    work = {"utilization": 100, "power_w": 600, "gpm": {"sm": 98, "occupancy": 80, "dram": 90}}
    hot = work | {"clock_reasons": 0x40, "sm_clock": 900, "processes": [process(11, 100)]}
    server = cluster.serve(cluster.node({"gpus": [hot, {}]}), *FAST, "--metrics-only")
    scrape = server.scrape_when(
        lambda scrape: (
            scrape.find("gpuscope_finding", finding="throttled", severity="warning", gpu="0")
            and not scrape.find("gpuscope_gpu_verdict", verdict="unknown")
        )
    )
    assert [each.labels["verdict"] for each in scrape.find("gpuscope_gpu_verdict")] == ["gpu-memory-bandwidth", "idle"]
    assert not scrape.find("gpuscope_finding", gpu="1")


def test_d1_d2_a_lost_or_hung_gpu_has_a_status_and_no_readings(cluster: Cluster) -> None:
    node = cluster.node({"gpus": [BUSY] * 3})
    server = cluster.serve(node, *FAST, "--metrics-only", "--dcgm-names")
    # The properties come first: reading them beside a GPU that hangs would hang too.
    server.scrape_when(lambda scrape: len(scrape.find("gpuscope_gpu_remapped_rows")) == 3)
    node.play({"gpus": [BUSY, {"faults": {"readings": "gpu_is_lost"}}, {"faults": {"readings": "hang"}}]})

    def statuses(scrape: Scrape) -> list[str]:
        return [each.labels["status"] for each in scrape.find("gpuscope_gpu_status") if each.value]

    scrape = server.scrape_when(lambda scrape: statuses(scrape) == ["ok", "lost", "stale"])
    for name in ("gpuscope_gpu_temperature_celsius", "gpuscope_gpu_verdict", "DCGM_FI_DEV_GPU_TEMP"):
        assert [each.labels["gpu"] for each in scrape.find(name)] == ["0"]
    assert len(scrape.find("gpuscope_gpu_info")) == 3
    assert scrape.value("gpuscope_gpu_reading_age_seconds", gpu="2") >= 2


def test_d3_d4_without_a_driver_it_says_so_and_recovers(cluster: Cluster) -> None:
    node = cluster.node({"gpus": [{}], "faults": {"nvmlInit": "driver_not_loaded"}})
    server = cluster.serve(node, *FAST, "--metrics-only")
    scrape = server.scrape_when(lambda scrape: scrape.value("gpuscope_driver_up") == 0)
    assert [each for each in scrape if "gpu" in each.labels] == []
    node.play({"gpus": [{}]})
    server.scrape_when(lambda scrape: scrape.value("gpuscope_driver_up") == 1 and scrape.find("gpuscope_gpu_info"))


def test_t4_the_series_of_a_process_leave_with_it(cluster: Cluster) -> None:
    node = cluster.node({"gpus": [{"processes": [process(11, 100)]}]})
    node.add_process(11, slurm_job="77")
    server = cluster.serve(node, *FAST, "--process-metrics", "10")
    server.scrape_when(lambda scrape: scrape.find("gpuscope_process_memory_bytes", slurm_job="77"))
    node.play({"gpus": [{}]})
    scrape = server.scrape_when(lambda scrape: scrape.value("gpuscope_gpu_processes") == 0)
    assert [each for each in scrape if {"pid", "user", "slurm_job"} & each.labels.keys()] == []


def test_t1_odd_names_reach_prometheus_as_text(cluster: Cluster) -> None:
    names = {
        b'a"} 1\nb{c="\\': 'a"} 1\nb{c="\\',
        b"\xff\xc3(\x1b[2J\r": "\ufffd\ufffd(\ufffd[2J\ufffd",
        "訓練) </b>".encode(): "訓練) </b>",
    }
    node = cluster.node({"gpus": [{"name": 'A "B"\\', "processes": [process(11 + i, 100) for i in range(len(names))]}]})
    for i, name in enumerate(names):
        node.add_process(11 + i, name=name)
    prometheus = cluster.prometheus([cluster.serve(node, *FAST, "--dcgm-names", "--process-metrics", "10")])
    found = prometheus.wait_for(
        'gpuscope_process_memory_bytes and on() count(gpuscope_process_memory_bytes{name!=""}) == 3'
    )
    assert {each.labels["name"] for each in found} == set(names.values())
    assert prometheus.wait_for("DCGM_FI_DEV_GPU_TEMP")[0].labels["modelName"] == 'A "B"\\'


def test_a_scrape_causes_no_driver_call(cluster: Cluster) -> None:
    node = cluster.node({"gpus": [{}]})  # A load that wavers is also looked at between readings.
    log = {"GPUSCOPE_FAKE_LOG": str(node.calls)}
    server = cluster.serve(node, "--interval", "1h", "--metrics-only", "--dcgm-names", environment=log)
    # The second reading is hurried, and is the last for an hour.
    server.scrape_when(lambda scrape: scrape.find("gpuscope_gpu_remapped_rows"))

    def scrapes_without_a_call() -> list[Scrape]:
        """The first readings may still be under way. If a scrape called the driver, no round would ever pass."""
        before = node.calls.read_text()
        made = [server.scrape() for _ in range(50)]
        return made if node.calls.read_text() == before else []

    scrapes = eventually(scrapes_without_a_call, "50 scrapes without a call")
    calls = node.calls.read_text()
    assert "nvmlInit" in calls
    assert calls.count("cuInit") <= 1, "it asks CUDA only once whether the machine is ready"
    first, last = scrapes[0], scrapes[-1]
    assert last.value("gpuscope_exporter_scrapes_total") == first.value("gpuscope_exporter_scrapes_total") + 49
    assert last.value("gpuscope_exporter_sample_age_seconds") > first.value("gpuscope_exporter_sample_age_seconds")


def idle_server(cluster: Cluster, *arguments: str) -> Server:
    return cluster.serve(cluster.node({"gpus": [{}]}), *arguments)


def test_only_metrics_are_open_without_the_token(cluster: Cluster) -> None:
    server = idle_server(cluster)
    for target in ("/metrics", "/behind/a/proxy/metrics?x=1"):
        status, body = server.get(target)
        assert status == 200 and body.startswith("# HELP")
    for target in ("/", "/api/snapshot", "/api/metrics", "/metrics/api/snapshot", "/api/snapshot?x=/metrics"):
        assert server.get(target)[0] == 403, target
    assert server.get("/metrics", {"Host": "other.example"})[0] == 403


def test_metrics_only_offers_nothing_else_even_with_a_token(cluster: Cluster) -> None:
    server = cluster.serve(cluster.node({"gpus": [{}]}), "--metrics-only", environment={"GPUSCOPE_TOKEN": TOKEN})
    assert server.printed == f"http://{server.address}/metrics"
    assert server.get("/metrics")[0] == 200
    for target in ("/", "/api/snapshot", "/api/events", "/api/csv"):
        status, body = server.get(f"{target}?token={TOKEN}")
        assert status == 404 and "--metrics-only" in body


@pytest.mark.parametrize("option", [["--metrics-token-file"], ["--metrics-only", "--token-file"]])
def test_a_token_can_be_required(cluster: Cluster, tmp_path: Path, option: list[str]) -> None:
    (tmp_path / "token").write_text(TOKEN + "\n")
    server = idle_server(cluster, *option, str(tmp_path / "token"))
    assert server.get("/metrics", {"Authorization": f"Bearer {TOKEN}"})[0] == 200
    assert server.get(f"/metrics?token={TOKEN}")[0] == 200
    for wrong in ("", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", f"Bearer {server.token}"):
        assert server.get("/metrics", {"Authorization": wrong})[0] == 401, wrong
    assert server.get(f"/api/snapshot?token={TOKEN}")[0] in (403, 404)


def test_prometheus_can_send_the_token(cluster: Cluster, tmp_path: Path) -> None:
    (tmp_path / "token").write_text(TOKEN + "\n")
    server = idle_server(cluster, "--metrics-only", "--metrics-token-file", str(tmp_path / "token"))
    authorization = {"authorization": {"credentials_file": str(tmp_path / "token")}}
    prometheus = cluster.prometheus([server], scrape_config=authorization)
    assert prometheus.wait_for("gpuscope_driver_up == 1")


def test_a_recording_has_no_metrics(cluster: Cluster) -> None:
    status, body = idle_server(cluster, "demo:spin").get("/metrics")
    assert status == 404 and "--metrics-only" in body


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--process-metrics", "-1"], 2, "from 0 to 1000"),
        (["--process-metrics", "1001"], 2, "from 0 to 1000"),
        (["--host-label", ""], 2, "empty"),
        (["--metrics-token-file", ""], 2, "empty"),
        (["--metrics-only", "demo:spin"], 2, "cannot be combined with a FILE"),
        (["--metrics-token-file", "absent"], 1, "cannot be read"),
        (["--metrics-token-file", "short"], 1, "16 to 1024"),
    ],
)
def test_bad_options_are_named(tmp_path: Path, arguments: list[str], status: int, words: str) -> None:
    (tmp_path / "short").write_text("abc")
    command = [GPUSCOPE, "serve", "--listen", "127.0.0.1:0", *arguments]
    ended = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, timeout=60)
    assert ended.returncode == status and words in ended.stderr, ended.stderr
