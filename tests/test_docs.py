"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest

import sureness
from sureness import limits
from sureness.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    table = sureness.extract_cohort(sureness.write_phantoms(folder, 40), n_jobs=1)
    table.to_csv(folder / "features.csv", index=False)
    return folder


@pytest.fixture
def as_a_reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(text(p))], ids=lambda p: p.stem)
def test_the_examples_run(page, cohort, as_a_reader):
    shutil.copytree(cohort, ".", dirs_exist_ok=True)
    names = {}
    for language, code in BLOCK.findall(text(page)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "sureness" and main(arguments) == 0, line


def test_the_notebook_runs(as_a_reader):
    names = {}
    for cell in json.loads(text(ROOT / "examples/phantoms.ipynb"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert "<table" in names["result"]._repr_html_()
    assert Path("results/report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(path).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_reference_has_every_public_name():
    reference = text(ROOT / "docs/python.md")
    assert [name for name in sureness.__all__ if f"`{name}" not in reference] == []


def test_every_limit_is_stated():
    stated = text(ROOT / "docs/files.md")
    known = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert known and [limit for limit in known if f" {limit.most:,}" not in stated] == []
