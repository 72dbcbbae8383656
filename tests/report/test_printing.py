"""Paper neither scrolls nor unfolds, and must lose nothing."""

import re
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest

import sureness
from tests.evaluation.cases import cohort
from tests.viewer.conftest import browser  # noqa: F401

LONG = "wavelet_LLH_first_order_" * 4


def many_conditions():
    X, y = cohort(60, 60, 2)
    sites = np.empty(120, object)
    sites[np.argsort(y)] = [f"University_Hospital_{n % 5}" for n in range(120)]
    return sureness.assess_robustness(X, y, sites, n_resamples=100)


def many_features():
    X, y = cohort(30, 30, 40)
    return sureness.assess_robustness(X.add_prefix(LONG), y, np.arange(60) % 2, n_resamples=100)


def many_classifiers():
    X, y = cohort()
    names = {f"discriminant_number_{n}": "lda" for n in range(5)}
    return sureness.evaluate(X.add_prefix(LONG), y, names, 30, subgroup=np.arange(100) % 30)


def squeezed(text):
    return re.sub(r"[\s\ufffe\x02-]", "", text)  # PDFium marks a hyphen that ends a line


@pytest.mark.parametrize("make", [many_conditions, many_features, many_classifiers])
def test_a4_holds_every_figure_and_column(browser, tmp_path, make):  # noqa: F811
    make().save(tmp_path)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    pdf = pypdfium2.PdfDocument(page.pdf(format="A4"))
    # A long list of names may go on past the foot of a page, so each is looked for alone.
    cells = {x for cell in page.locator("th, td").all_text_contents() for x in cell.split(", ")}
    sheets = [squeezed(sheet.get_textpage().get_text_bounded()) for sheet in pdf]
    printed = "".join(sheets)
    assert [cell for cell in cells if squeezed(cell) not in printed] == []
    # Chromium would shrink every page to fit a table that is too wide, and clip past a point.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": round(180 / 25.4 * 96), "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()
    for figure in (tmp_path / "figures").glob("*.svg"):
        labels = [squeezed(text) for text in ElementTree.parse(figure).getroot().itertext()]
        beside = [sheet for sheet in sheets if squeezed(f"figures/{figure.stem}") in sheet]
        words = [label for label in labels if "{" not in label and "image/svg" not in label]
        assert any(all(word in sheet for word in words) for sheet in beside), figure.name
