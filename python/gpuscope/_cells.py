"""Gives the recorder a notebook's cells, which are on no disk. docs/reference/json.md has the format."""

from __future__ import annotations

import ast
import contextlib
import itertools
import linecache
import sys
import tempfile
from typing import Any


def running_shell() -> Any:
    """IPython's shell, or None."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def cell_numbers(shell: Any) -> dict[str, int]:
    """The number of each cell that has run, by the file name that it was compiled with. IPython 7 keeps none."""
    return dict(getattr(shell.compile, "_filename_map", {}))


class Cells:
    """A file without a name, which has the cells that have run so far, and gets each later one just before it runs."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._names: dict[str, str] = {}
        self.file = tempfile.TemporaryFile("ab", buffering=0)  # noqa: SIM115
        self._write_new()
        shell.ast_transformers.append(self)

    def visit(self, tree: ast.AST) -> ast.AST:
        """IPython has no event between naming a cell and running it, but it calls its transformers then."""
        self._write_new()
        return tree

    def _write_new(self) -> None:
        taken = set(self._names.values())
        # Code that an editor runs in the background has the number of the next cell, so the later one gets the name.
        for file, number in reversed(cell_numbers(self._shell).items()):
            if file not in self._names:
                names = (f"Cell {number}" + (f" ({n})" if n > 1 else "") for n in itertools.count(1))
                self._names[file] = name = next(each for each in names if each not in taken)
                taken.add(name)
                text = "".join(linecache.getlines(file)).replace("\n", "\r")
                with contextlib.suppress(OSError):  # The disk is full. The job comes first.
                    self.file.write(f"#Python\t{file}\t{name}\t{text}\n".encode(errors="replace"))

    def close(self) -> None:
        with contextlib.suppress(ValueError):
            self._shell.ast_transformers.remove(self)
        self.file.close()
