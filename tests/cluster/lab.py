"""Made-up machines behind real SSH servers on the loopback interface, and a user who has a key for them.

Benchmarks use this module too, so it needs only the standard library.
"""

import contextlib
import getpass
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Self

from rig import GPUSCOPE, PATIENCE_SECONDS, ROOT, Json, Node, Server, eventually

SSHD = "/usr/sbin/sshd"
TMUX = ROOT / "build/env/bin/tmux"


def write_script(path: Path, text: str) -> None:
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def make_key(path: Path) -> str:
    """Gives the public half."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def descendants(pid: int) -> list[int]:
    children = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += [int(word) for word in task.read_text().split()]
    return [each for child in children for each in (child, *descendants(child))]


class Host(Node):
    """A Node with an sshd of its own. `programs` says which of gpuscope and nvidia-smi are on its PATH."""

    def __init__(self, lab: "Lab", name: str, scenario: Json, programs: str) -> None:
        super().__init__(lab.folder / name, scenario, name)
        self.port = free_port()
        self.log = self.folder / "sshd.log"
        self.bin, self.home = self.folder / "bin", self.folder / "home"
        self.bin.mkdir()
        self.home.mkdir()
        self._server: subprocess.Popen[bytes] | None = None
        if "gpuscope" in programs:
            (self.bin / "gpuscope").symlink_to(GPUSCOPE)
        if "nvidia-smi" in programs:
            command = shlex.join([sys.executable, str(Path(__file__).with_name("nvidia_smi.py"))])
            write_script(self.bin / "nvidia-smi", f'exec {command} "$@"')
        self.log_in_with()
        variables = {key: value for key, value in self.environment().items() if key.startswith(("GPUSCOPE_", "LD_LIB"))}
        variables |= {"PATH": f"{self.bin}:/usr/bin:/bin", "HOME": str(self.home), "TMPDIR": str(self.home)}
        self.settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": lab.folder / "host_key",
            "AuthorizedKeysFile": lab.folder / "user_key.pub",
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
            "SetEnv": " ".join(f'"{key}={value}"' for key, value in variables.items()),
            "ForceCommand": f"exec {self.folder}/login",
        }

    def log_in_with(self, before: str = "", shell: str = "sh") -> None:
        """Sets the login shell, and what a login does before it runs the user's command."""
        write_script(self.folder / "login", f'{before}\nexec {shell} -c "$SSH_ORIGINAL_COMMAND"')

    def start(self) -> None:
        config = self.folder / "sshd_config"
        config.write_text("".join(f"{key} {value}\n" for key, value in self.settings.items()))
        starts = self.log.read_text().count("Server listening") if self.log.exists() else 0
        self.log.touch()
        self._server = subprocess.Popen([SSHD, "-D", "-f", config, "-E", self.log], stdin=subprocess.DEVNULL)

        def listens() -> bool:
            assert self._server and self._server.poll() is None, self.log.read_text()
            return self.log.read_text().count("Server listening") > starts

        eventually(listens, "sshd to listen")

    def sessions(self) -> list[int]:
        """The PIDs of all that its sshd has started."""
        return descendants(self._server.pid) if self._server else []

    def processes(self) -> list[int]:
        """The PIDs of all that its logins have started, even if they have outlived their parents."""
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if f"GPUSCOPE_HOST_ROOT={self.folder}\0".encode() in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    def logins(self) -> int:
        return self.log.read_text().count("Accepted publickey")

    def signal_all(self, number: signal.Signals) -> None:
        for pid in [self._server.pid, *self.sessions()] if self._server else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def stop(self) -> None:
        """As if it crashed."""
        self.signal_all(signal.SIGKILL)
        if self._server:
            self._server.wait()
        self._server = None


class Lab:
    """The `ssh` on its PATH is the real one, with a configuration that knows only the lab's hosts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.hosts: list[Host] = []
        self._started: list[subprocess.Popen[str]] = []
        self.config = folder / "ssh_config"
        self.known_hosts = folder / "known_hosts"
        self.user = Node(folder / "user", {"gpus": []})
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # Under root, sshd does not start without it.
        make_key(folder / "user_key")
        self.known_hosts.write_text(f"lab {make_key(folder / 'host_key')}")
        (folder / "bin").mkdir()
        write_script(folder / "bin/ssh", f'exec {shutil.which("ssh")} -F {self.config} "$@"')
        self._entries: dict[str, dict[str, object]] = {}
        self.configure("*")

    def configure(self, name: str, **settings: object) -> None:
        """Adds to the user's settings for that name."""
        self._entries.setdefault(name, {}).update(settings)
        for_all: dict[str, object] = {
            "HostName": "127.0.0.1",
            "User": getpass.getuser(),
            "IdentityFile": self.folder / "user_key",
            "IdentitiesOnly": "yes",
            "HostKeyAlias": "lab",
            "UserKnownHostsFile": self.known_hosts,
            "KexAlgorithms": "curve25519-sha256",  # The default takes ten times the CPU, which all hosts share here.
        }
        entries = [*self._entries.items(), ("*", for_all)]
        self.config.write_text(
            "".join(f"Host {host}\n" + "".join(f"  {k} {v}\n" for k, v in each.items()) for host, each in entries)
        )

    def host(self, name: str, gpus: list[Json], programs: str = "gpuscope", start: bool = True) -> Host:
        host = Host(self, name, {"gpus": gpus}, programs)
        self.hosts.append(host)
        self.configure(name, Port=host.port)
        if start:
            host.start()
        return host

    def environment(self) -> dict[str, str]:
        return self.user.environment() | {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}

    def run(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [GPUSCOPE, *arguments],
            env=self.environment() | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [GPUSCOPE, *arguments],
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._started.append(process)
        return process

    def serve(self, hosts: str, *arguments: str) -> Server:
        return Server(self.user, ["--hosts", hosts, *arguments], self.environment())

    def snapshot(self, hosts: str, *arguments: str) -> Json:
        return json.loads(self.run("snapshot", "--json", "--hosts", hosts, "--timeout", "60s", *arguments).stdout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._started:
            process.kill()
            process.communicate()
        for host in self.hosts:
            host.stop()


class Terminal:
    """`gpuscope ARGUMENTS` in a tmux of its own."""

    def __init__(self, lab: Lab, *arguments: str, columns: int = 150, rows: int = 45, in_shell: bool = False) -> None:
        self._command = [str(TMUX), "-u", "-f", "/dev/null", "-S", "tmux"]
        self._lab = lab
        command = [str(GPUSCOPE), *arguments]
        self.tmux(
            "new-session", "-d", "-x", str(columns), "-y", str(rows), *(["bash", "--norc"] if in_shell else command)
        )
        if in_shell:
            self.press(shlex.join(command), "Enter")

    def tmux(self, *arguments: str) -> str:
        # The socket's path is relative, because that of a test's folder may be too long for one.
        command, lab = [*self._command, *arguments], self._lab
        return subprocess.run(
            command, cwd=lab.folder, env=lab.environment(), capture_output=True, text=True, check=False
        ).stdout

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern: str) -> str:
        """Waits for it, and gives the screen."""
        try:
            return eventually(lambda: text if re.search(pattern, text := self.screen()) else "")
        except TimeoutError:
            raise AssertionError(f"{pattern} is not on this screen:\n{self.screen()}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.tmux("kill-server")
