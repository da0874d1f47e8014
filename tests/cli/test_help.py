"""The help pages, and the short options."""

import json
import os
import subprocess
import sys
from pathlib import Path

import click
import pytest

from parallel_solver.cli.app import commands
from tests.support import RULES, needs_c, needs_unix, run

# In an order in which each example finds the files of those before it.
PAGES = [
    *(
        "",
        "solve",
        "query",
        "sweep",
        "batch",
        "plot",
        "play",
        "review",
        "table",
        "cache",
        "devices",
    ),
    *("cache info", "cache verify", "cache export", "cache import", "cache merge", "cache clear"),
]


@pytest.mark.slow
@needs_c
@needs_unix
def test_every_page_ends_with_examples_that_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for page in PAGES:
        examples = run(*page.split(), "--help").stdout.partition("Examples:\n")[2].splitlines()
        assert 1 <= len(examples) <= 2, page
        for example in examples:
            assert f"parallel-solver {page}" in example
            done = subprocess.run(example, shell=True, cwd=tmp_path, input=b"", capture_output=True)
            assert done.returncode == 0, done
            assert b"error" not in done.stdout


def test_no_summary_is_cut_off_and_every_rule_is_explained():
    for page in [], ["cache"]:
        assert "..." not in run(*page, "-h").stdout.partition("Commands:")[2]
    explained = "".join(run("solve", "-h").stdout.partition("--rule")[2].split())
    assert all(rule in explained for rule in RULES)


def test_a_mistyped_command_gets_a_suggestion():
    assert "'solve'?" in run("slove", 10, 40, code=2).stderr


def test_short_options(tmp_path):
    assert run("-V").stdout == run("--version").stdout
    assert run("sweep", "--n", 5, "-q", "-o", tmp_path / "out.csv").stderr == ""
    assert (tmp_path / "out.csv").read_text().startswith("n,total")
    done = run("solve", 10, 40, "--jobs", 1, "-j", 2, "-v", "--json")
    assert json.loads(done.stdout)["workers"] == 2
    assert ("running blocks" in done.stderr, "--jobs is given" in done.stderr) == (True, True)


def test_a_table_refuses_an_engine_that_it_would_not_use():
    assert "only blocks" in run("table", 10, 40, "--engine", "reference", code=2).stderr


def test_a_table_takes_neither_the_engine_search_nor_cached_only():
    assert "only blocks" in run("table", 10, 40, "--engine", "search", code=2).stderr
    assert "--cached-only" in run("table", 10, 40, "--cached-only", code=2).stderr


def test_the_help_lists_every_command_and_option():
    listed = run("--help").stdout.partition("Commands:")[2].partition("Examples:")[0]
    names = [page for page in PAGES if page and " " not in page]
    assert [line.split()[0] for line in listed.strip().splitlines()] == names
    for name in names:
        command = commands.get_command(None, name)
        page = command.get_help(click.Context(command))
        options = [p for p in command.params if isinstance(p, click.Option)]
        assert [word for option in options for word in option.opts if word not in page] == []
