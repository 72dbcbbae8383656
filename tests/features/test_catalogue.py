"""After a change to the catalogue, run this file to write its table into docs/features.md."""

from pathlib import Path

from sureness.catalogue import CATALOGUE, PRESETS

PAGE = Path(__file__).parents[2] / "docs" / "features.md"
START, END = "<!-- From the catalogue: python -m tests.features.test_catalogue -->", "<!-- End -->"


def current_page():
    before, rest = PAGE.read_text(encoding="utf-8").split(START)
    rows = ["| Family | Column | Unit | Definition | Standing |", "|---|---|---|---|---|"]
    rows += [
        f"| {f.family} | `{f.column}` | {f.unit} | {f.definition} | {f.standing} |"
        for f in CATALOGUE
    ]
    return "\n\n".join([before + START, "\n".join(rows), END + rest.split(END)[1]])


def test_the_docs_show_the_catalogue():
    assert PAGE.read_text(encoding="utf-8") == current_page(), __doc__


def test_only_the_seven_features_of_size_and_shape_are_called_confirmed():
    confirmed = [f.code for f in CATALOGUE if f.standing == "confirmed"]
    assert confirmed == ["S1", "S2", "S3", "S4", "G1", "G2", "G3"]


def test_the_presets_have_the_papers_sizes():
    sizes = {name: len({f.code for f in features}) for name, features in PRESETS.items()}
    assert sizes == {"all": 38, "non-size": 34, "size": 4, "sureness-32": 32}


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
