"""A user's surroundings, outside the checkout and on the fake driver."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from markdown import blocks

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_PATH = "/usr/bin:/bin"
Report = dict[str, Any]


def package(pattern: str) -> Path:
    (path,) = (ROOT / "build/packages").glob(pattern)
    return path


def need(program: str) -> str:
    """The path of an outside program. Without it the test is skipped, which GPUSCOPE_NO_SKIP forbids."""
    path = shutil.which(program)
    if path is None and os.environ.get("GPUSCOPE_NO_SKIP"):
        pytest.fail(f"{program} is not on PATH, and GPUSCOPE_NO_SKIP is set")
    if path is None:
        pytest.skip(f"******** {program} is not on PATH ********")
    return path


def snippets(heading: str, language: str, guide: str = "other-languages") -> list[str]:
    """The code in one language under a heading of a guide."""
    section = (ROOT / f"docs/guides/{guide}.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return blocks(section, language)


def wait_for(condition: Callable[[], object]) -> None:
    limit = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < limit, "it did not come about"
        time.sleep(0.02)


def outline(report: Report) -> list[tuple[str, int, int]]:
    """Each step's name, depth and count."""
    return [(step["name"], step["depth"], step["count"]) for step in report["steps"]]


class Place:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "scenario.json").write_text('{"gpus": [{}]}')
        self.environment = {
            "PATH": SYSTEM_PATH,
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",
            "LD_LIBRARY_PATH": str(ROOT / "build/release/tests/fake_driver/current"),
            "GPUSCOPE_FAKE_SCENARIO": str(folder / "scenario.json"),
        }

    def put_on_path(self, folder: Path) -> None:
        self.environment["PATH"] = f"{folder}:{self.environment['PATH']}"

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
        return path

    def attempt(self, *command: str | Path, timeout: float = 300, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def run(self, *command: str | Path, timeout: float = 300, **variables: str) -> str:
        """The output of a command that succeeds."""
        result = self.attempt(*command, timeout=timeout, **variables)
        assert result.returncode == 0, f"{command} ended with {result.returncode}\n{result.stdout}\n{result.stderr}"
        return result.stdout

    def report(self, file: str = "job.gpuscope") -> Report:
        report: Report = json.loads(self.run("gpuscope", "report", "--json", file))
        assert report["complete"]
        return report

    def record(self, *command: str | Path) -> Report:
        self.run("gpuscope", "run", "--force", "-o", "job.gpuscope", "--interval", "50ms", "--", *command)
        return self.report()
