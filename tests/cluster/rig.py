"""Real gpuscope servers on the fake driver, and a real Prometheus, all on free ports of the loopback interface.

The tests get them from conftest.py. Benchmarks use this module too, so it needs only the standard library.
"""

import json
import os
import re
import select
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "build/dist"
GPUSCOPE = DIST / "bin/gpuscope"
FAKE_DRIVER = ROOT / "build/release/tests/fake_driver/current"
PATIENCE_SECONDS = 90.0

Json = Any
T = TypeVar("T")
# Loopback is never reached through a proxy.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(probe: Callable[[], T], what: str = "", seconds: float = PATIENCE_SECONDS) -> T:
    """The first result of `probe` that is true."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what or probe}; the last result was {result!r}")
        time.sleep(0.1)
    return result


def get(url: str, headers: Mapping[str, str] | None = None) -> tuple[int, str]:
    """The status and the body."""
    try:
        with OPENER.open(urllib.request.Request(url, headers=dict(headers or {})), timeout=PATIENCE_SECONDS) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


@dataclass(frozen=True)
class Series:
    name: str
    labels: dict[str, str]
    value: float


class Scrape(list[Series]):
    """The series of one answer of /metrics."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                head, value = line.rsplit(" ", 1)
                name, _, rest = head.partition("{")
                labels = {key: json.loads(quoted, strict=False) for key, quoted in LABEL.findall(rest)}
                self.append(Series(name, labels, float(value)))

    def find(self, name: str, /, **labels: str) -> list[Series]:
        return [each for each in self if each.name == name and labels.items() <= each.labels.items()]

    def value(self, name: str, /, **labels: str) -> float | None:
        """Of the one series that matches; None if there is none."""
        found = self.find(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None


LABEL = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*")')


class Running:
    process: subprocess.Popen[bytes]

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Node:
    """A made-up machine: a scenario of the fake driver (tests/fake_driver/README.md), and a /proc of its own."""

    def __init__(self, folder: Path, scenario: Json, name: str = "node1") -> None:
        self.folder, self.name = folder, name
        self.calls = folder / "calls"
        (folder / "proc").mkdir(parents=True, exist_ok=True)
        self.play(scenario)

    def play(self, scenario: Json) -> None:
        """Replaces the scenario, also under a running gpuscope. GPUs get UUIDs that no other node has."""
        node = f"{int.from_bytes(self.name.encode()) % 0xFFFFFFFB:08x}"
        gpus = [
            {"uuid": f"GPU-{node}-0000-4000-8000-{index:012x}", **gpu} for index, gpu in enumerate(scenario["gpus"])
        ]
        (self.folder / "next.json").write_text(json.dumps({**scenario, "gpus": gpus}))
        (self.folder / "next.json").replace(self.folder / "scenario.json")

    def add_process(
        self, pid: int, name: bytes = b"python", uid: int = 0, slurm_job: str = "", command: bytes = b"python\0train.py"
    ) -> None:
        """Puts a process into its /proc. The scenario says which GPU it is on."""
        folder = self.folder / f"proc/{pid}"
        folder.mkdir()
        cgroup = f"/system.slice/slurmstepd.scope/job_{slurm_job}/step_0/user/task_0" if slurm_job else "/user.slice"
        (folder / "cgroup").write_text(f"0::{cgroup}\n")
        (folder / "status").write_text(f"Uid:\t{uid}\t{uid}\t{uid}\t{uid}\n")
        (folder / "cmdline").write_bytes(command + b"\0")
        fields = b"S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 100 0 256" + b" 0" * 28
        (folder / "stat").write_bytes(b"%d (%s) %s" % (pid, name, fields))

    def environment(self) -> dict[str, str]:
        ours = ("CUDA_", "GPUSCOPE_", "SLURM_")
        return {key: value for key, value in os.environ.items() if not key.startswith(ours)} | {
            "LD_LIBRARY_PATH": str(FAKE_DRIVER),
            "GPUSCOPE_FAKE_SCENARIO": str(self.folder / "scenario.json"),
            "GPUSCOPE_HOST_ROOT": str(self.folder),
        }


class Server(Running):
    """`gpuscope serve ARGUMENTS` on a node. `printed` is its URL, and `address` its HOST:PORT."""

    def __init__(self, node: Node, arguments: Sequence[str] = (), environment: Mapping[str, str] | None = None) -> None:
        self.node = node
        others = ("--prometheus", "--hosts", "demo:")
        live = not any(each.startswith(others) or each.endswith(".gpuscope") for each in arguments)
        live = live and not any(each.endswith("/") for each in arguments)  # the folder of a job
        named = ["--host-label", node.name] if live else []
        with (node.folder / "stderr").open("wb") as errors:
            self.process = subprocess.Popen(
                [GPUSCOPE, "serve", "--listen", "127.0.0.1:0", *named, *arguments],
                env=node.environment() | dict(environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        assert self.process.stdout
        ready = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]
        self.printed = self.process.stdout.readline().decode().strip() if ready else ""
        if not self.printed:
            self.stop()
            raise RuntimeError(f"gpuscope serve did not start: {(node.folder / 'stderr').read_text()}")
        url = urllib.parse.urlsplit(self.printed)
        self.address = url.netloc
        self.token = urllib.parse.parse_qs(url.query).get("token", [""])[0]

    def get(self, target: str, headers: Mapping[str, str] | None = None) -> tuple[int, str]:
        return get(f"http://{self.address}{target}", headers)

    def api(self, route: str) -> Json:
        status, body = self.get(f"/api/{route}{'&' if '?' in route else '?'}token={self.token}")
        assert status == 200, body
        return json.loads(body)

    def scrape(self) -> Scrape:
        status, body = self.get("/metrics")
        assert status == 200, body
        return Scrape(body)

    def scrape_when(self, condition: Callable[[Scrape], object]) -> Scrape:
        return eventually(lambda: scrape if condition(scrape := self.scrape()) else Scrape(""), "a scrape")


class Prometheus(Running):
    """Scrapes `targets` (HOST:PORT) as the job `gpuscope`, and keeps its data in `folder`/data.

    `config` and `scrape_config` add to its configuration and to that of the job, and `flags` to its command line.
    """

    def __init__(
        self,
        folder: Path,
        targets: Sequence[str] = (),
        interval: str = "1s",
        config: Json = None,
        scrape_config: Json = None,
        flags: Sequence[str] = (),
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        job = {"job_name": "gpuscope", "static_configs": [{"targets": list(targets)}], **(scrape_config or {})}
        settings = {"global": {"scrape_interval": interval, "evaluation_interval": interval}, "scrape_configs": [job]}
        (folder / "prometheus.yml").write_text(json.dumps(settings | (config or {})))  # JSON is YAML.
        self.log = folder / "log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [
                    "prometheus",
                    f"--config.file={folder}/prometheus.yml",
                    f"--storage.tsdb.path={folder}/data",
                    "--web.listen-address=127.0.0.1:0",
                    *flags,
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.address = eventually(self._address_once_ready, "Prometheus to start")
        except BaseException:
            self.stop()
            raise
        self.url = f"http://{self.address}"

    def _address_once_ready(self) -> str:
        log = self.log.read_text()
        if self.process.poll() is not None:
            raise RuntimeError(f"Prometheus did not start:\n{log}")
        listening = re.search(r'msg="Listening on".* address=(127\.0\.0\.1:\d+)', log)
        return listening[1] if listening and "Server is ready" in log else ""

    def api(self, route: str, **parameters: object) -> Json:
        """The `data` of an answer of /api/v1/ROUTE that has neither an error nor a warning."""
        status, body = get(f"{self.url}/api/v1/{route}?{urllib.parse.urlencode(parameters)}")
        assert status == 200, f"{parameters}: {body}"
        answer = json.loads(body)
        assert not answer.get("warnings"), f"{parameters}: {body}"
        return answer["data"]

    def query(self, expression: str) -> list[Series]:
        found = self.api("query", query=expression)["result"]
        return [Series(each["metric"].pop("__name__", ""), each["metric"], float(each["value"][1])) for each in found]

    def wait_for(self, expression: str) -> list[Series]:
        """Its result, once it has one. Prometheus takes five seconds to begin scraping."""
        return eventually(lambda: self.query(expression), expression)
