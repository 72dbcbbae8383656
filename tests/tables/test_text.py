"""Users' text stays text, wherever it goes."""

import io
import re

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.testing import assert_array_equal

from sureness.tables.reading import read_table
from sureness.tables.writing import csv_bytes, safe_file_name
from tests.tables.samples import lesions, load, save

ODD = ["<script>x</script>", "=cmd|x", "@a", "-a", "'=a", "$x$", "../up", "乳腺", "[red]a", "NUL"]


def test_formulas_are_guarded_and_everything_reads_back(tmp_path):
    frame = pd.DataFrame({"id": ODD, "=name": np.random.default_rng(0).normal(size=len(ODD))})
    content = csv_bytes(frame)
    as_a_spreadsheet_sees_it = pd.read_csv(io.BytesIO(content), header=None)
    assert not as_a_spreadsheet_sees_it.stack().str.match(r"[=@]|[+-]\D").any()
    table = read_table(save(content, tmp_path / "t.csv")).frame
    assert table.id.tolist() == ODD
    assert_array_equal(table["=name"].astype(float), frame["=name"])


def test_numbers_kept_as_text_are_not_guarded():
    frame = pd.DataFrame({"times": ["-60 0 60", "-1.5", "-100 " * 60 + "s"]})
    assert csv_bytes(frame).decode().split("\r\n")[1:4] == [*frame.times[:2], "'" + frame.times[2]]


@given(st.lists(st.text() | st.sampled_from([*ODD, "a", "A", "a.", "x" * 300]), unique=True))
def test_file_names_are_plain_and_distinct(ids):
    names = [safe_file_name(name, ids) for name in ids]
    assert len({name.lower() for name in names}) == len(ids)
    assert all(re.fullmatch(r"[\w~][\w.~-]{0,99}", name, re.ASCII) for name in names)
    assert "NUL" not in names
    assert safe_file_name("duke-153.a") == "duke-153.a"


def odd_dataset():
    table = lesions().rename(columns={"skew": ODD[0]})
    table.loc[0, ["id", "diagnosis"]] = ODD[8], ""
    table.loc[1, "rate"] = np.nan
    return load(table)


def test_the_report_escapes_names():
    templates = Environment(
        loader=PackageLoader("sureness.report"), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("dataset.html").module.flow(odd_dataset())
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "Missing feature values" in page
