"""Fixtures that start what rig.py offers, and stop it after the test or, with `shared_`, after the module."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest
from lab import SSHD, Lab
from rig import Json, Node, Prometheus, Server


def need(program: str, package: str) -> None:
    """Skips the test if the program is missing, which GPUSCOPE_NO_SKIP forbids."""
    if not shutil.which(program):
        message = f"******** no {program} is on PATH (apt install {package}) ********"
        if os.environ.get("GPUSCOPE_NO_SKIP"):
            pytest.fail(message)
        pytest.skip(message)


class Cluster:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack, self._made = folder, stack, 0

    def _new_folder(self, name: str) -> Path:
        self._made += 1
        return self.folder / f"{self._made}-{name}"

    def node(self, scenario: Json, name: str = "node1") -> Node:
        return Node(self._new_folder("node"), scenario, name)

    def serve(self, node: Node, *arguments: str, environment: Mapping[str, str] | None = None) -> Server:
        return self._stack.enter_context(Server(node, arguments, environment))

    def prometheus(self, servers: Sequence[Server | str] = (), **options: Any) -> Prometheus:
        """It scrapes those servers or addresses. `options` are those of rig.Prometheus."""
        need("prometheus", "prometheus")
        targets = [each if isinstance(each, str) else each.address for each in servers]
        folder = options.pop("folder", None) or self._new_folder("prometheus")
        return self._stack.enter_context(Prometheus(folder, targets, **options))


@pytest.fixture
def cluster(tmp_path: Path) -> Iterator[Cluster]:
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def lab(tmp_path: Path) -> Iterator[Lab]:
    need(SSHD, "openssh-server")
    with Lab(tmp_path) as made:
        yield made
