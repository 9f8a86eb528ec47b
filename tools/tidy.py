"""Runs clang-tidy for `./dev lint`: on the files that are named, or else on every C++ file.

Most of its time for a small file goes to the headers. So a run over everything joins the files of each folder into one,
as the build does. Their text is copied and not included, because some checks only look at the main file.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TREE = ROOT / "build/lint"

# In a joined file, a neighbour's use of a name would hide an unused declaration. These checks see each file alone.
DECLARATION_CHECKS = "-*,misc-unused-using-decls,misc-unused-alias-decls"
DECLARATION = re.compile(r"^(using [\w:]+;|namespace \w+ =)", re.MULTILINE)


@dataclass
class Job:
    sources: list[Path]
    options: tuple[str, ...] = ()


def read_flags() -> dict[Path, tuple[str, ...]]:
    """The compiler's flags for each file. The last two name its target, which keeps two programs in a folder apart."""
    flags = {}
    for entry in json.loads((TREE / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        target = entry["output"].split(".dir/")[0]
        # The injected library also compiles some of the product's files. They are checked as the product's.
        if "injected" not in target or "/src/injected/" in entry["file"]:
            flags[Path(entry["file"]).resolve()] = (*words[1 : words.index("-o")], "-o", target)
    return flags


def jobs_by_folder(files: list[Path], flags: dict[Path, tuple[str, ...]]) -> list[Job]:
    groups = defaultdict(list)
    for file in files:
        groups[file.parent, flags.get(file, file)].append(file)
    jobs = [Job(group) for group in groups.values()]
    joined = [file for job in jobs if len(job.sources) > 1 for file in job.sources]
    jobs += [
        Job([file], (f"--checks={DECLARATION_CHECKS}",)) for file in joined if DECLARATION.search(file.read_text())
    ]
    return sorted(jobs, key=lambda job: -sum(file.stat().st_size for file in job.sources))


def precompiled_header(file: Path) -> list[str]:
    path = file.relative_to(ROOT).as_posix()
    if path.startswith(("src/injected/", "tests/fake_driver/")):
        return []
    name = "tests" if path.startswith("tests/") else "product"
    return ["--extra-arg=-include-pch", f"--extra-arg={TREE / name}.hpp.pch"]


def run(command: list[str]) -> tuple[bool, str]:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return result.returncode == 0, result.stdout


def run_joined(command: list[str], sources: list[Path], flags: tuple[str, ...]) -> tuple[bool, str]:
    """Checks the sources as one file, and gives each finding the name and line of the source that it is in."""
    folder = sources[0].parent
    joined = TREE / "joined" / sources[0].relative_to(ROOT)
    joined.parent.mkdir(parents=True, exist_ok=True)
    texts = [source.read_text() for source in sources]
    joined.write_text("".join(texts))
    places = [
        f"{source}:{line + 1}" for source, text in zip(sources, texts, strict=True) for line in range(text.count("\n"))
    ]
    own_rules = [f"--config-file={rules}" for rules in folder.glob(".clang-tidy")]
    passed, output = run([*command, *own_rules, str(joined), "--", *flags, "-iquote", str(folder)])
    return passed, re.sub(rf"{re.escape(str(joined))}:(\d+)", lambda found: places[int(found[1]) - 1], output)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--by-folder", action="store_true", help="join the files of each folder")
    parser.add_argument("--command", required=True, help="clang-tidy with its options, quoted as for a shell")
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()
    files = [file.resolve() for file in arguments.files]
    flags = read_flags()

    def check(job: Job) -> bool:
        first = job.sources[0]
        command = [*shlex.split(arguments.command), *job.options, *precompiled_header(first)]
        if len(job.sources) > 1:
            passed, output = run_joined(command, job.sources, flags[first])
        else:
            passed, output = run([*command, "-p", str(TREE), str(first)])
        print(output, end="", flush=True)
        return passed

    jobs = jobs_by_folder(files, flags) if arguments.by_folder else [Job([file]) for file in files]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, jobs))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
