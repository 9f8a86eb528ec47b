"""The files of deploy/ for systemd, Prometheus and Grafana, as they are installed."""

import json
import re
import shlex
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import Cluster, need
from rig import DIST, GPUSCOPE, Json, Prometheus, eventually

DEPLOY = DIST / "share/gpuscope/deploy"
RULE_TESTS = Path(__file__).with_name("alerts_test.yml")
DASHBOARD = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
# What Grafana would put in, for a dashboard of the last minute.
VARIABLES = {"__rate_interval": "8s", "__interval_ms": "1000", "__interval": "1s", "__range": "60s"}


def succeed(*command: str | Path) -> None:
    ended = subprocess.run(command, text=True, capture_output=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr


@pytest.fixture(scope="module")
def prometheus(shared_cluster: Cluster) -> Prometheus:
    """It scrapes three nodes, on which one GPU works, one is held but idle, one is hot, one lost and one free."""
    work = {"utilization": 90, "power_w": 500, "temperature": 70, "gpm": {"sm": 85, "occupancy": 60, "tensor": 40}}
    hot = work | {"clock_reasons": 0x40, "sm_clock": 900, "remapped_rows": [0, 1, 1, 1], "ecc_uncorrected": 2}
    hot |= {"recovery_action": 1}
    lost = {"faults": {"readings": "gpu_is_lost"}}

    def held(pid: int, utilization: int = 0) -> Json:
        return {"processes": [{"pid": pid, "memory_mib": 2048, "utilization": utilization}]}

    one = shared_cluster.node({"gpus": [work | held(11, 90), held(12)]}, "node1")
    one.add_process(11, uid=5001, slurm_job="77")
    one.add_process(12, uid=5002, slurm_job="78")
    two = shared_cluster.node({"gpus": [hot | held(13, 90) | {"xids": [48]}, lost, {}]}, "node2")
    three = shared_cluster.node({"gpus": [], "faults": {"nvmlInit": "driver_not_loaded"}}, "node3")
    servers = [
        shared_cluster.serve(node, "--metrics-only", "--dcgm-names", "-i", "250ms") for node in (one, two, three)
    ]
    started = shared_cluster.prometheus(servers, config={"rule_files": [str(DEPLOY / "alerts.yml")]})
    started.wait_for("count(count_over_time(gpuscope_gpu_sm_active_ratio[1m]) > 4) == 4")
    started.wait_for("count(gpuscope_driver_up) == 3")
    return started


def filled(expression: str, host: str = ".*", gpu: str = ".*") -> str:
    return re.sub(r"\$([a-z_]+)", lambda name: (VARIABLES | {"host": host, "gpu": gpu})[name[1]], expression)


def targets() -> Iterator[tuple[str, Json]]:
    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", []):
            yield panel["title"], target


def answer(prometheus: Prometheus, target: Json, **variables: str) -> Json:
    query = filled(target["expr"], **variables)
    if target.get("instant"):
        return prometheus.api("query", query=query)["result"]
    return prometheus.api("query_range", query=query, start=time.time() - 60, end=time.time(), step=1)["result"]


@pytest.mark.parametrize(("title", "target"), list(targets()), ids=[title for title, _ in targets()])
def test_every_query_of_the_dashboard_has_data(prometheus: Prometheus, title: str, target: Json) -> None:
    found = eventually(lambda: answer(prometheus, target), title)
    for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
        assert all(label in each["metric"] for each in found)
    assert answer(prometheus, target, host="elsewhere") == []


def test_the_dashboard_says_what_the_nodes_do(prometheus: Prometheus) -> None:
    instant = {title: target for title, target in targets() if target.get("instant")}
    expected = {"GPUs": 5, "Held": 3, "Held but idle": 1, "Lost or stale": 1, "Utilisation": 0.45, "Power": 1160}

    def shown() -> dict[str, float]:
        return {title: float(each["value"][1]) for title in expected for each in answer(prometheus, instant[title])}

    eventually(lambda: shown() == pytest.approx(expected, rel=0.1), f"the tiles to be {expected}")
    # A scrape that times out on a busy machine leaves a query without an answer for a moment.
    assert eventually(lambda: answer(prometheus, instant["Held"], host="node2", gpu="2"))[0]["value"][1] == "0"
    [wasted] = eventually(lambda: answer(prometheus, instant["Held but idle, over this range"]))
    assert wasted["metric"] == {"user": "5002", "slurm_job": "78"}
    assert 1 <= round(float(wasted["value"][1]) * 3600) <= 61


def test_the_dashboards_variables_have_values(prometheus: Prometheus) -> None:
    found = {}
    for variable in DASHBOARD["templating"]["list"]:
        if asked := re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]):
            found[variable["name"]] = prometheus.api(f"label/{asked[2]}/values", **{"match[]": filled(asked[1])})
    assert found == {"host": ["node1", "node2", "node3"], "gpu": ["0", "1", "2"]}


def test_dashboard_12239_finds_what_it_needs(prometheus: Prometheus) -> None:
    """It picks GPUs by `instance` and `gpu`, whose values it takes from the temperature."""
    [temperature] = prometheus.wait_for('DCGM_FI_DEV_GPU_TEMP{Hostname="node1", hostname="node1", gpu="0"}')
    expected = {
        "DCGM_FI_DEV_GPU_TEMP": 70,
        "DCGM_FI_DEV_POWER_USAGE": 500,
        "DCGM_FI_DEV_SM_CLOCK": 1980,
        "DCGM_FI_DEV_GPU_UTIL": 90,
        "DCGM_FI_DEV_FB_USED": 2048,
        "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE": 0.4,
    }
    picked = f'{{instance=~"{temperature.labels["instance"]}", gpu=~"0"}}'
    assert {name: prometheus.wait_for(f"sum({name}{picked})")[0].value for name in expected} == expected


def test_the_alerts_notice_the_real_servers(prometheus: Prometheus) -> None:
    expected = {("GpuHeldButIdle", "node1", "1"), ("GpuLost", "node2", "1"), ("GpuDriverDown", "node3", None)}
    for name in ("GpuXidError", "GpuThrottled", "GpuMemoryErrors", "GpuRepairFailed", "GpuCannotWork"):
        expected.add((name, "node2", "0"))

    def pending_or_firing() -> set[tuple[str | None, ...]]:
        return {tuple(map(each.labels.get, ("alertname", "host", "gpu"))) for each in prometheus.query("ALERTS")}

    eventually(lambda: pending_or_firing() == expected, f"the alerts to be {expected}")
    for name in set(re.findall(r"\bgpuscope_\w+", (DEPLOY / "alerts.yml").read_text())):
        assert prometheus.wait_for(name)


def test_promtool_passes_the_tests_of_every_alert() -> None:
    need("promtool", "prometheus")
    succeed("promtool", "check", "rules", "--lint-fatal", DEPLOY / "alerts.yml")
    succeed("promtool", "test", "rules", RULE_TESTS)
    alerts = re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yml").read_text())
    assert set(re.findall(r"alertname: (\w+)", RULE_TESTS.read_text())) == set(alerts)


def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path: Path) -> None:
    need("systemd-analyze", "systemd")
    unit = tmp_path / "gpuscope.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("ExecStart=gpuscope", f"ExecStart={GPUSCOPE}"))
    # It only warns of a key that it does not know.
    verified = subprocess.run(["systemd-analyze", "verify", unit], text=True, capture_output=True)
    assert verified.returncode == 0 and unit.name not in verified.stderr, verified.stderr
    succeed("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_units_command_serves_metrics(cluster: Cluster) -> None:
    unit = (DEPLOY / "gpuscope.service").read_text()
    [options] = re.findall(r'^Environment="GPUSCOPE_OPTIONS=(.*)"$', unit, re.MULTILINE)
    [command] = re.findall(r"^ExecStart=gpuscope serve (.*)$", unit, re.MULTILINE)
    arguments = shlex.split(command.replace("$GPUSCOPE_OPTIONS", options))
    listen = arguments.index("--listen")
    del arguments[listen : listen + 2]  # Tests stay on loopback.
    server = cluster.serve(cluster.node({"gpus": [{}]}), *arguments)
    assert server.scrape_when(lambda scrape: scrape.find("gpuscope_gpu_info"))
    assert server.get("/")[0] == 404
