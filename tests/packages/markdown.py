"""Reads the parts of the manual's pages that the tests check."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def pages(root: Path) -> list[Path]:
    return sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")])


def blocks(text: str, language: str) -> list[str]:
    return [code for kind, code in FENCE.findall(text) if kind == language]


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def links(page: Path) -> list[str]:
    """The targets of the links and pictures that lead into the manual."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if not re.match("https?://", target)]


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def examples(page: Path) -> list[tuple[str, str]]:
    """Each command of the `console` blocks, with the output that the page shows for it."""
    parts = [
        part
        for block in blocks(page.read_text(), "console")
        for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
    ]
    found = [re.match(r"((?:.*\\\n)*.*)\n", part) for part in parts]
    return [(match[1], match.string[match.end() :]) for match in found if match]


def shows(shown: str, printed: str) -> bool:
    """Whether the output on a page is what was printed. A line that is only … stands for any lines."""
    lines = [line.rstrip() for line in shown.strip("\n").splitlines()]
    pattern = "".join(r"(?:.*\n)*?" if line == "…" else re.escape(line) + " *\n" for line in lines)
    return re.fullmatch(pattern, printed.strip("\n") + "\n" if printed.strip() else "") is not None


def gpuscope_calls(page: Path) -> Iterator[list[str]]:
    """The words after `gpuscope` in the `sh` blocks, up to the job's own command or the end of the call."""
    for block in blocks(page.read_text(), "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            for call in re.finditer(r"(?:^|[ (])gpuscope ([^|&;)>]*)", re.sub(r"(^| )#.*|'.*?'|\".*?\"", " ", line)):
                yield shlex.split(call[1].split(" -- ")[0])
