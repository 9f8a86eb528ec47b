import ast
import graphlib
from pathlib import Path

import gpuscope


def imports_of(path: Path) -> set[str]:
    """Also those inside functions and for type checking. `from . import x` needs the package's `__init__`."""
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return {node.module or "__init__" for node in nodes if isinstance(node, ast.ImportFrom) and node.level}


def test_no_module_imports_itself_through_others() -> None:
    graph = {path.stem: imports_of(path) for path in Path(gpuscope.__file__).parent.glob("*.py")}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # It raises CycleError, which names the circle.
    assert order.index("_errors") < order.index("_plot") < order.index("_recording") < order.index("__init__")
