"""The manual's commands work and print what it shows, and its links lead somewhere."""

import re
import runpy
import sqlite3
from contextlib import closing

import pytest
from markdown import anchors, examples, gpuscope_calls, links, pages, shows
from support import ROOT


def each_page(has):
    return pytest.mark.parametrize("page", list(filter(has, pages(ROOT))), ids=lambda page: str(page.relative_to(ROOT)))


def in_terminal(place, command):
    """What a shell command prints in a terminal that is 100 columns wide."""
    return place.attempt(
        "script", "-qc", f"stty cols 100\n{command}", "/dev/null", SHELL="/bin/bash", NO_COLOR="1", TZ="UTC"
    ).stdout


def broken_links(root):
    for page in pages(root):
        for link in links(page):
            file, _, anchor = link.partition("#")
            target = (page.parent / file).resolve() if file else page
            if not target.is_relative_to(root) or not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.relative_to(root)}: {link}"


@each_page(examples)
def test_the_examples_print_what_the_page_shows(installed, page):
    for command, shown in examples(page):
        printed = in_terminal(installed, command)
        assert shows(shown, printed), f"$ {command}\n{printed}"


@each_page(lambda page: any(gpuscope_calls(page)))
def test_the_commands_that_need_a_gpu_use_options_that_exist(installed, page):
    for words in gpuscope_calls(page):
        command = [word for word in words[:1] if not word.startswith("-")]
        known = re.findall(r"(?<![\w-])--?[\w-]+", installed.run("gpuscope", *command, "--help"))
        options = [word.partition("=")[0] for word in words if re.match("--?[a-z]", word)]
        assert set(options) <= set(known), words


def test_the_tutorials_changes_fit_its_script():
    scripts = runpy.run_path(str(ROOT / "demos/record.py"))["tutorial_scripts"]()
    assert list(scripts) == ["finetune-1", "finetune-2", "finetune-3"]
    for name, script in scripts.items():
        with closing(sqlite3.connect(f"file:{ROOT}/demos/{name}.gpuscope?immutable=1", uri=True)) as recording:
            assert (script,) in recording.execute("SELECT source FROM stack_sources").fetchall(), (
                "record the demo again"
            )


def test_the_links_work_in_the_repository():
    assert list(broken_links(ROOT)) == []


def test_the_links_work_in_the_installed_manual(product):
    manual = product / "share/doc/gpuscope"
    assert [page.relative_to(manual) for page in pages(manual)] == [page.relative_to(ROOT) for page in pages(ROOT)]
    assert list(broken_links(manual)) == []


def test_links_lead_from_the_readme_to_every_page():
    reached, waiting = set(), [ROOT / "README.md"]
    while waiting:
        page = waiting.pop()
        if page.suffix == ".md" and page.exists() and page not in reached:
            reached.add(page)
            waiting += [(page.parent / link.partition("#")[0]).resolve() for link in links(page)]
    assert sorted(reached) == pages(ROOT)


def test_a_missing_page_and_a_missing_heading_are_found(place):
    place.write("README.md", "# Why, `run`?\n[a](#why-run) [b](#how) [c](docs/a.md#part) [d](docs/b.md) `[e](f)`\n")
    place.write("docs/a.md", "## Part\n```sh\n# Comment\n```\n[a](../README.md) [b](#comment)\n")
    assert list(broken_links(place.folder)) == ["README.md: #how", "README.md: docs/b.md", "docs/a.md: #comment"]


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [("a\nb\nc\n", True), ("a\n…\n", True), ("…\nb\n…\n", True), ("a\nc\n", False), ("a\nb\n", False), ("", False)],
)
def test_only_an_ellipsis_may_leave_lines_out(shown, is_right):
    assert shows(shown, "a\nb\nc\n") == is_right
