"""Every `sh` and `python` example in the manual runs, in the folder that the demo leaves."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


WITH_EXAMPLES = [page for page in PAGES if examples(page, "(?:sh|python)")]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    run("demo", folder := tmp_path_factory.mktemp("demo"))
    return folder


def test_the_examples_were_found():
    assert {"README", "commands", "features", "guide", "python"} <= {
        page.stem for page in WITH_EXAMPLES
    }


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, demo, tmp_path):
    folder = shutil.copytree(demo, tmp_path / "demo")
    shell, python = examples(page, "sh"), examples(page, "python")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command in (["bash", "-eo", "pipefail", "-c", shell], [sys.executable, "-c", python]):
        subprocess.run(command, cwd=folder, env=environment, check=True, timeout=400)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
