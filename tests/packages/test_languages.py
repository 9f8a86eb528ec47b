"""Runs the shell's and Octave's examples as they stand in the guides."""

import pytest
from support import Place, need, outline, snippets


@pytest.fixture
def with_programs(installed: Place) -> Place:
    for name in ("prepare", "train"):
        installed.write(name, f'#!/bin/sh\necho {name} "$@"\n')
    return installed


def test_a_shell_script(with_programs: Place) -> None:
    script, command, _ = snippets("Shell", "sh")
    with_programs.write("pipeline.sh", script)
    said = "prepare\ntrain 1\ntrain 2\ntrain 3\n"
    assert with_programs.run("./pipeline.sh") == said
    assert with_programs.run("sh", "-c", command) == said
    assert outline(with_programs.report()) == [("prepare", 0, 1), ("train", 0, 1), ("fold", 1, 3)]


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh"])
def test_an_open_shell(with_programs: Place, shell: str) -> None:
    with_programs.run(need(shell), "-c", snippets("Shell", "sh")[2])
    assert outline(with_programs.report("session.gpuscope")) == [("prepare", 0, 1)]


def test_an_octave_script(installed: Place) -> None:
    need("octave")
    function, script = snippets("Record a script", "matlab", guide="matlab")
    installed.write("gpuscope_mark.m", function)
    installed.write("analysis.m", script)
    assert installed.run("octave", "analysis.m") == ""
    installed.run("sh", "-ec", snippets("Record a script", "sh", guide="matlab")[0])
    assert outline(installed.report()) == [("simulate", 0, 1), ("decompose", 0, 1)]


def test_an_open_octave(installed: Place) -> None:
    # Octave lives on until the summary is there, so it is the example that has stopped the recorder.
    stay = "while isempty(strfind(fileread('session.log'), 'Next:')), pause(0.05); end"
    (example,) = snippets("Record a session that is already open", "matlab", guide="matlab")
    installed.run(need("octave"), "--eval", example + stay, timeout=60)
    report = installed.report("session.gpuscope")
    assert outline(report) == [("decompose", 0, 1)]
    assert "octave" in report["command"]
