"""The examples in the README, the docs and the docstrings are true."""

import doctest
import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import PACKAGE, ROOT, needs_c, needs_unix, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = [p for p in sorted(PACKAGE.rglob("*.py")) if ">>> " in p.read_text()]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def timeless(text):
    """Without what depends on the machine."""
    return re.sub(r"( on \d+ workers)? in [\d.]+ m?s\b|\b\d\.\d{4,6}\b|\b[\d.]+e-0\d", "", text)


def passes(test):
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    return outcome.failed == 0


@pytest.mark.slow
@needs_c
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=lambda p: p.name)
@needs_unix
def test_commands(page, tmp_path):
    python = shlex.quote(sys.executable)
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
            command = command.replace(
                "scripts/run scripts/", f"{python} {shlex.quote(str(ROOT))}/scripts/"
            )
            command = re.sub(
                "scripts/run |parallel-solver ", f"{python} -m parallel_solver ", command
            )
            done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            same = doctest.OutputChecker().check_output
            assert not shown or same(timeless(shown), timeless(done.stdout), doctest.ELLIPSIS), done


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "pycon")], ids=lambda p: p.name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\n".join(blocks(page, "pycon"))
    assert passes(doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0))


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.name)
def test_docstrings(path):
    module = importlib.import_module(
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    )
    assert doctest.testmod(module).failed == 0


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, (page.name, anchor)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@needs_c
@needs_unix
def test_the_client_of_query(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    (client,) = blocks(ROOT / "docs/query.md", "js")
    said = run("-e", client, command=["node"]).stdout
    assert (said.count("} win"), "verdict: 'blunder'" in said) == (2, True)
