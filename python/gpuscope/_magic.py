"""`%%gpuscope`, for IPython and Jupyter."""

from __future__ import annotations

import argparse
import ast
import contextlib
import re
import shlex
import tempfile
from typing import Any, NoReturn

from ._cells import cell_numbers, running_shell
from ._display import framed
from ._errors import Error, warn
from ._run import Run, record

# The recordings that were given no name. They last as long as the kernel.
_folders: list[tempfile.TemporaryDirectory[str]] = []


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from IPython.core.error import UsageError

        raise UsageError(f"{message}. `%%gpuscope?` lists the options.")


def _parser() -> _Parser:
    parser = _Parser("%%gpuscope", description="Records the cell, and shows why it was slow.", add_help=False)
    parser.add_argument("name", nargs="?", default="_gpuscope", help="the variable for the recording (_gpuscope)")
    parser.add_argument("-o", "--output", metavar="FILE", help="keep the recording in this file")
    parser.add_argument("--force", action="store_true", help="overwrite that file")
    parser.add_argument("-g", "--gpu", metavar="LIST", help="the job's GPUs, if they are not detected correctly")
    parser.add_argument("-i", "--interval", metavar="TIME", default="200ms", help="between readings (200ms)")
    parser.add_argument("--sync", action="store_true", help="wait for the GPU around each step, and at the end")
    parser.add_argument("--trace", action="store_true", help="time kernels and copies; CUDA must not have started yet")
    parser.add_argument("--no-stacks", dest="stacks", action="store_false", help="do not sample the call stacks")
    parser.add_argument("--show", choices=["report", "summary", "plot", "none"], default="report")
    return parser


def _source_of(shell: Any, line: str, cell: str) -> tuple[str, str]:
    """The cell as Python, and its file name. Its lines keep the numbers that they have in the notebook."""
    blank_lines = re.findall(r"\A(?:[ \t]*\n)*", cell)[0]  # IPython removes them.
    source = f"# %%gpuscope {line}\n{blank_lines}{shell.transform_cell(cell[len(blank_lines) :])}"
    number = max(cell_numbers(shell).values(), default=shell.execution_count)  # IPython 9 has already counted on.
    return source, shell.compile.cache(source, number, raw_code=source)


def _execute(shell: Any, source: str, name: str) -> object:
    """Runs the cell and gives its last value. `shell.run_cell` would swallow an error, and "run all" would go on."""
    tree = shell.transform_ast(shell.compile.ast_parse(source, filename=name))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    statements = shell.compile(tree, name, "exec")
    expression = last and shell.compile(ast.Expression(last.value), name, "eval")
    exec(statements, shell.user_global_ns, shell.user_ns)
    return eval(expression, shell.user_global_ns, shell.user_ns) if expression else None


def _show(shell: Any, run: Run, form: str) -> None:
    from IPython.display import display

    show: Any = display
    if form == "plot":
        show(run.plot())
    elif form == "summary" or (form == "report" and not hasattr(shell, "kernel")):
        print(run.summary(), end="")
    elif form == "report":
        show({"text/plain": str(run.summary()), "text/html": framed(run._ask("report", "--html=-").decode())}, raw=True)


def _record_cell(shell: Any, line: str, cell: str) -> object:
    parser = _parser()
    try:
        options = parser.parse_args(shlex.split(line, comments=True))
    except ValueError as error:
        parser.error(str(error))
    if not options.name.isidentifier():
        parser.error(f"{options.name!r} is not a variable name; to name a file, use -o")
    if options.output is None and not _folders:
        _folders.append(tempfile.TemporaryDirectory(prefix="gpuscope-"))
    path = options.output or _folders[0].name
    source, name = _source_of(shell, line, cell)
    run = record(
        path,
        gpus=options.gpu,
        interval=options.interval,
        sync=options.sync,
        overwrite=options.force,
        stacks=options.stacks,
        trace=options.trace,
    )
    try:
        with run:
            return _execute(shell, source, name)
    finally:
        shell.user_ns[options.name] = run
        try:
            _show(shell, run, options.show)
        except (Error, ImportError) as error:  # It must not hide the cell's own value or error.
            warn(str(error))


def load_ipython_extension(shell: Any) -> None:
    """Adds `%%gpuscope`. IPython calls this at `%load_ext gpuscope`; `import gpuscope` is enough too."""

    def gpuscope(line: str, cell: str) -> object:
        return _record_cell(shell, line, cell)

    gpuscope.__doc__ = _parser().format_help()
    with contextlib.suppress(ImportError):  # A semicolon at the cell's end hides its value, from IPython 8.10 on.
        from IPython.core.magic import output_can_be_silenced

        silenced: Any = output_can_be_silenced
        silenced(gpuscope)
    shell.register_magic_function(gpuscope, "cell")


def register_if_in_ipython() -> None:
    shell = running_shell()
    if shell is not None:
        load_ipython_extension(shell)
