"""The completions in real shells, and the man page, held against what --help says."""

import os
import pty
import re
import select
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from support import Place, need, wait_for

Complete = Callable[[str], list[str]]

# Splits the line as bash does. Completing files is readline's work, which `compopt -o default` asks for.
BASH = r"""
source "$1"
compopt() { [[ $2 != default ]] || compgen -f -- "${COMP_WORDS[COMP_CWORD]}"; }
COMP_LINE=$2 COMP_POINT=${#2} broken=${2//=/ = }
read -ra COMP_WORDS <<<"${broken//:/ : }"
[[ $2 != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
$(complete -p gpuscope | cut -d ' ' -f 3) gpuscope "${2##*[ =:]}"
printf '%s\n' "${COMPREPLY[@]}"
"""
# zsh completes only in its line editor. Ctrl-T there writes what matches into a file.
ZSH = r"""
fpath=($FOLDER $fpath)
autoload -U compinit && compinit -u -D
compadd() {
    if ((${@[(I)-[ODA]]})); then builtin compadd "$@"; return; fi
    local -a found
    builtin compadd -O found "$@"
    print -rl -- $found >>matches.part
    builtin compadd "$@"
}
attempt() { : >matches.part; zle complete-word; BUFFER=''; command mv matches.part matches }
zle -N attempt
bindkey -e '^T' attempt
unsetopt auto_list
: >ready
"""


def in_zsh(place: Place, product: Path) -> Iterator[Complete]:
    place.write(".zshrc", ZSH)
    ours, theirs = pty.openpty()
    variables = place.environment | {"FOLDER": f"{product}/share/zsh/site-functions", "TERM": "xterm"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    shell = subprocess.Popen([need("zsh"), "-d", "-i"], cwd=place.folder, env=variables, **streams)

    def has_written(name: str) -> bool:
        while select.select([ours], [], [], 0)[0]:
            os.read(ours, 65536)
        return (place.folder / name).exists()

    def complete(line: str) -> list[str]:
        (place.folder / "matches").unlink(missing_ok=True)
        os.write(ours, line.encode() + b"\x14")
        wait_for(lambda: has_written("matches"))
        return (place.folder / "matches").read_text().split()

    try:
        wait_for(lambda: has_written("ready"))
        yield complete
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.fixture(params=["bash", "zsh", "fish"])
def complete(request: pytest.FixtureRequest, installed: Place, product: Path) -> Iterator[Complete]:
    installed.put_on_path(installed.write("bin/train-model", "#!/bin/sh\n").parent)
    if request.param == "zsh":
        yield from in_zsh(installed, product)
    elif request.param == "bash":
        script = product / "share/bash-completion/completions/gpuscope"
        yield lambda line: installed.run("bash", "-c", BASH, "-", script, line).split()
    else:
        fish = [need("fish"), "--no-config", "-c", "source $argv[1]; complete -C $argv[2] | cut -f 1"]
        script = product / "share/fish/vendor_completions.d/gpuscope.fish"
        yield lambda line: installed.run(*fish, script, line).split()


def commands(place: Place) -> list[str]:
    names = re.findall(r"^  ([a-z]+) {2,}[A-Z]", place.run("gpuscope", "--help"), re.MULTILINE)
    assert {"run", "report", "completion"} < set(names)
    return names


def options(place: Place, *command: str) -> set[str]:
    names = re.findall(r"^ {2}(?:-\w, )?(--[\w-]+)", place.run("gpuscope", *command, "--help"), re.MULTILINE)
    assert "--help" in names
    return set(names)


def test_every_command_and_option_is_completed(installed: Place, complete: Complete) -> None:
    assert set(complete("gpuscope ")) == set(commands(installed))
    assert set(complete("gpuscope --")) == options(installed)
    for command in commands(installed):
        assert set(complete(f"gpuscope {command} --")) == options(installed, command), command


def test_values_are_completed(installed: Place, complete: Complete) -> None:
    installed.write("job.gpuscope", "")
    for line, wanted in {
        "gpuscope export --format p": {"perfetto"},
        "gpuscope export --format=p": {"perfetto"},
        "gpuscope --theme l": {"light"},
        "gpuscope report --date-order ": {"dmy", "mdy"},
        "gpuscope report --fail-on stalled,cpu-s": {"cpu-spin"},
        "gpuscope demo sp": {"spin"},
        "gpuscope report demo:spi": {"spin"},
        "gpuscope compare demo:starved demo:starved-": {"starved-fixed"},
        "gpuscope import demo:spi": set(),
        "gpuscope completion f": {"fish"},
        "gpuscope report --all jo": {"job.gpuscope"},
        "gpuscope compare job.gpuscope jo": {"job.gpuscope"},
        "gpuscope record -o jo": {"job.gpuscope"},
        "gpuscope record --duration jo": set(),
        "gpuscope run -o out -- train-mo": {"train-model"},
        "gpuscope run -- train-model jo": {"job.gpuscope"},
        "gpuscope run -- train-model --inte": set(),
    }.items():
        assert {re.split("[,=:]", match)[-1] for match in complete(line)} == wanted, line


def test_an_unknown_shell_is_refused(installed: Place) -> None:
    result = installed.attempt("gpuscope", "completion", "csh")
    assert (result.returncode, result.stdout) == (2, "")
    assert "bash, zsh or fish" in result.stderr


def test_man_finds_a_page_with_every_option(installed: Place) -> None:
    result = installed.attempt(need("man"), "--warnings", "gpuscope", MANWIDTH="100", LC_ALL="C")
    assert (result.returncode, result.stderr) == (0, "")
    main, *sections = re.split(r"^   gpuscope (\w+)$", result.stdout, flags=re.MULTILINE)
    assert sections[::2] == commands(installed)
    for words, text in [
        ([], main),
        *(([name], text) for name, text in zip(sections[::2], sections[1::2], strict=True)),
    ]:
        assert options(installed, *words) - {"--help"} <= set(re.findall(r"--[\w-]+", text)), words


def test_the_notices_name_every_library_that_is_shipped(product: Path) -> None:
    notices = (product / "share/doc/gpuscope/THIRD_PARTY.md").read_text()
    libraries = [path.name.split(".")[0] for path in (product / "lib/gpuscope").rglob("*.so*")]
    assert "libsqlite3" in libraries
    assert [name for name in libraries if "gpuscope" not in name and f"`{name}`" not in notices] == []
    for header in ("cuda.h", "cupti.h", "nvml.h"):
        assert "U.S. Government End Users" in (product / f"share/doc/gpuscope/licences/nvidia/{header}.txt").read_text()
