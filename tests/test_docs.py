import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import slu_port

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_examples(page, language, interpreter, folder):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    (folder / "corpora").symlink_to(ROOT / "corpora")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [*interpreter, "\n".join(blocks)],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorial_runs(tmp_path):
    assert '"label":"city"' in run_examples("docs/tutorial.md", "sh", ["sh", "-ec"], tmp_path)
    assert "habitación" in (tmp_path / "out/mine/es/nlu.yml").read_text()


def test_the_python_example_runs(tmp_path):
    printed = run_examples("docs/api.md", "python", [sys.executable, "-c"], tmp_path)
    assert "('city', 'Málaga')" in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", slu_port.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(slu_port, name).__doc__
