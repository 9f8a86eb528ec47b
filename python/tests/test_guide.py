"""Runs the examples of docs/guides/python.md as they stand."""

from __future__ import annotations

import doctest
import re
from pathlib import Path
from typing import Any

from support import ROOT, outline

GUIDE = ROOT / "docs/guides/python.md"


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", GUIDE.read_text(), re.DOTALL | re.MULTILINE)


def test_the_scripts_record_plot_and_write_a_report() -> None:
    names: dict[str, Any] = {"load": list, "pca": sorted}
    for block in blocks("python"):
        exec(block, names)
    assert outline(names["run"]) == [("load", None), ("pca", None)]
    assert {path.name for path in Path().iterdir()} == {"analysis.gpuscope", "analysis.pdf", "analysis.html"}


def test_the_output_is_what_the_guide_shows() -> None:
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks("pycon")), {}, GUIDE.name, None, None)
    result = doctest.DocTestRunner(verbose=False).run(examples)
    assert result.attempted > 0 and result.failed == 0
