"""In a real kernel."""

from __future__ import annotations

import html
import importlib
import os
from pathlib import Path
from typing import Any

import pytest
from support import PATIENCE

CELLS = {
    "load": "%load_ext gpuscope",
    "setup": "import gpuscope, time\ndemo = gpuscope.read('demo:analysis')",
    "magic": """%%gpuscope run -i 50ms
with gpuscope.step('</iframe>"&'):
    while not gpuscope._run._runs[-1].samples('job'):
        time.sleep(0.05)
answer = 6
answer * 7""",
    "after": "print(answer, run.steps()['step'], run.path.parent.name[:9], set(run.samples('job')['prompt_percent']))",
    "error": "%%gpuscope -o 'kept here.gpuscope' --show summary\nanswer = 0\n1 / answer",
    "kept": "print(_gpuscope.path.name, _gpuscope.report['complete'])",
    "silent": "%%gpuscope --show none\n6 * 7;",
    "usage": "%%gpuscope a.gpuscope\nprint('ran')",
    "recording": "demo",
    "plot": "demo.plot(panels='power')",
    "assigned": "figure = demo.plot(panels='power')",
}
Outputs = dict[str, list[Any]]


@pytest.fixture
def outputs(tmp_path: Path) -> Outputs:
    nbformat, nbclient = importlib.import_module("nbformat"), importlib.import_module("nbclient")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in CELLS.values()])
    own = {"IPYTHONDIR": str(tmp_path / "ipython"), "JUPYTER_DATA_DIR": str(tmp_path / "jupyter")}
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    client = nbclient.NotebookClient(notebook, timeout=2 * PATIENCE, startup_timeout=2 * PATIENCE, allow_errors=True)
    client.execute(env={**environment, **own})
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells)}


def printed(outputs: list[Any]) -> str:
    return "".join(output.text for output in outputs if output.output_type == "stream")


def page_in(output: Any) -> str:
    frame: str = output.data["text/html"]
    assert frame.count("</iframe>") == 1 and "allow-same-origin" not in frame
    return html.unescape(frame.split('srcdoc="')[1].split('"')[0])


def test_a_notebook(outputs: Outputs) -> None:
    assert outputs["load"] == outputs["setup"] == outputs["silent"] == []

    report, value = outputs["magic"]
    assert page_in(report).rstrip().endswith("</html>") and '</iframe>"&' in report.data["text/plain"]
    assert value.data["text/plain"] == "42"
    # A kernel may be waiting for its user, but a cell that runs is not.
    assert printed(outputs["after"]) == "6 ['</iframe>\"&'] gpuscope- {0}\n"

    error = outputs["error"][-1]
    assert error.ename == "ZeroDivisionError" and "answer" in error.traceback[-2]
    assert "About this run" in printed(outputs["error"])
    assert printed(outputs["kept"]) == "kept here.gpuscope True\n"
    assert "to name a file, use -o" in printed(outputs["usage"]) and "ran" not in printed(outputs["usage"])

    assert "neighbours" in page_in(outputs["recording"][0])
    for name in ("plot", "assigned"):
        assert ["image/png" in output.data for output in outputs[name]] == [True]
