"""The code in the manual and the examples runs, and the manual's links lead somewhere."""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eigenlens.estimators.pca

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path}
    run = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shell(f"cd '{folder}' && eigenlens demo")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in FENCED.findall(page.read_text(encoding="utf-8")):
        assert language in ("python", "sh", "text", "console")
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        elif language == "sh":
            shell(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_on_a_page_lead_somewhere(page):
    prose = FENCED.sub("", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@pytest.mark.parametrize(
    ("example", "lines"),
    [
        ("iris_notebook", ["2 components keep 95.8%"]),
        ("penguins_with_gaps", ["4 measurements on 300 rows"]),
        ("questionnaire", ["Components: 3"]),
        ("monitor_spectra", ["Flagged rows: [4]", "Blamed wavelength: 1600"]),
        ("compress_embeddings", ["16 times smaller, still float32", "Accuracy: 1.00"]),
    ],
)
def test_an_example_finds_what_was_put_in(example, lines, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [example])
    runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    output = capsys.readouterr().out
    assert [line for line in lines if line not in output] == []


def test_the_estimators_docstring_is_true():
    failed, attempted = doctest.testmod(eigenlens.estimators.pca)
    assert (failed, attempted > 0) == (0, True)
