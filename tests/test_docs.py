"""Every `sh` and `python` example in the manual runs, in the folder that the demo leaves."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?~{[]")


def examples(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


WITH_EXAMPLES = [page for page in PAGES if examples(page, "(?:sh|python)")]


def run_in_shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-eo", "pipefail", "-c", script]
    subprocess.run(command, env=os.environ | {"PATH": path}, check=True, timeout=400)


def run_line(line):
    """A plain call of the command runs in this process. Anything else needs a shell."""
    words = shlex.split(line, comments=True)
    if words[:1] == ["soundscene"] and not SHELL_SYNTAX.search(" ".join(words)):
        run(*words[1:])
    elif words:
        run_in_shell(line)


def test_the_examples_were_found():
    assert {"README", "commands", "features", "guide", "python"} <= {
        page.stem for page in WITH_EXAMPLES
    }


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(demo)
    shell, python = examples(page, "sh"), examples(page, "python")
    (script := tmp_path / "example.py").write_text(python, "utf-8")
    if page.name == "README.md":  # The first steps are taken as a user takes them.
        run_in_shell(f"{shell}{shlex.join([sys.executable, str(script)])}")
        return
    for line in shell.replace("\\\n", "").splitlines():
        run_line(line)
    runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
