import csv
import gzip
import io
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sureness import limits
from sureness.errors import InputError
from sureness.tables.cells import to_numbers
from sureness.tables.loading import load_new_lesions
from sureness.tables.reading import read_table
from tests.tables.samples import FEATURES, lesions, save

CLEAN = lesions().round({"skew": 12, "rate": 19})  # A workbook keeps 16 digits.
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = TEXT.splitlines()
GERMAN = CLEAN.to_csv(index=False, sep=";", decimal=",")


def lines(*rows):
    return "\n".join(rows) + "\n"


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


GRID = [list(CLEAN), *CLEAN.to_numpy().tolist()]
FORMS = {
    "clean": TEXT,
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "semicolons": CLEAN.to_csv(index=False, sep=";"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": CLEAN.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "all quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaces": TEXT.replace(",", " , "),
    "spaces before quotes": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "gzip": gzip.compress(TEXT.encode()),
    "parquet": CLEAN.to_parquet(),
    "parquet with lists": CLEAN.assign(box=[["a", "b"]] * 12).to_parquet(),
    "parquet with an index": CLEAN.set_index("id").to_parquet(),
    "xlsx": workbook(data=GRID),
    "xlsx, second sheet": workbook(about=[["Read", "me"]], data=[["Title"], [], *GRID]),
    "xlsx, off the corner": workbook(data=[[], *([None, *row] for row in GRID)]),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "windows-1252": GERMAN.encode("cp1252"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "titles": lines("Lesions, 2021", "", "Exported by hand", HEADER, *ROWS),
    "padded titles": lines("Lesions,,,,,", ",,,Size,Texture,", HEADER, *ROWS),
    "Excel's hint": "sep=;\n" + GERMAN,
    "units": lines(HEADER, ",,,mm3,,1/s", *ROWS),
    "empty rows": lines("", HEADER, "", *ROWS[:3], ",,,,,", *ROWS[3:], "", ""),
    "empty columns": TEXT.replace("\n", ",,\n"),
    "two files joined": lines(HEADER, *ROWS[:5], HEADER, *ROWS[5:]),
    "case and spaces": lines("ID, Site ,DIAGNOSIS,volume,skew,rate", *ROWS).replace(
        "benign", " Benign ", 2
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form, from_file):
    dataset = from_file(FORMS[form], categories=["site"])
    pd.testing.assert_frame_equal(dataset.features, CLEAN[FEATURES], check_exact=True)
    assert_array_equal(dataset.ids, CLEAN.id)
    assert_array_equal(dataset.categories["site"], CLEAN.site)
    assert_array_equal(dataset.positive, CLEAN.diagnosis == "malignant")
    assert not dataset.left_out


def test_what_is_passed_over_is_noted_and_rows_keep_their_numbers(tmp_path):
    table = read_table(save(lines("Title", HEADER, "", ROWS[0], HEADER, ROWS[1]), tmp_path / "t"))
    assert table.frame.index.tolist() == [4, 6]
    assert table.notes == ["The header is row 2; not read as data: 1, 5."]


@given(
    n_rows=st.integers(1, 30),
    n_columns=st.sampled_from([1, 2, 5, 40]),
    name=st.sampled_from(["Müller", "Zoë", "a b", "O'Neil", "x, y", "x; y", 'a "b"', "a\nb", "µm"]),
    marks=st.sampled_from([",.", "\t.", "\t,", ";,", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_small_tables_read_back(n_rows, n_columns, name, marks, encoding, tmp_path_factory):
    values = np.random.default_rng(n_rows).normal(size=(n_rows, n_columns))
    frame = pd.DataFrame(values).add_prefix("f").assign(site=name)
    text = frame.to_csv(index=False, sep=marks[0], decimal=marks[1])
    table = read_table(save(text.encode(encoding), tmp_path_factory.mktemp("t") / "t.csv")).frame
    assert table.site.tolist() == [name] * n_rows
    assert_array_equal(table.drop(columns="site").astype(float), values)


@pytest.mark.parametrize("names", [["Zoë", "乳腺"], ["Иван", "Müller"], ["a"] * 200_000 + ["é"]])
def test_valid_utf8_is_never_taken_for_another_encoding(names, tmp_path):
    assert read_table(save(lines("site", *names), tmp_path / "t.csv")).frame.site.tolist() == names


@pytest.mark.parametrize("marks", [",.", ";,"])
def test_a_header_of_many_long_names(marks, tmp_path):
    frame = pd.DataFrame(np.full((3, 1200), 0.5)).add_prefix("wavelet-LLH_glszm_ZoneEntropy")
    text = frame.to_csv(index=False, sep=marks[0], decimal=marks[1])
    assert_array_equal(read_table(save(text, tmp_path / "t.csv")).frame.astype(float), frame)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (['"1,234.5",0', "7,0"], [1234.5, 7]),
        (['"12,804",0.5', "731,0.25"], [12804, 731]),
        (["1 234.5,0", "1'234,0"], [1234.5, 1234]),
        (["−0.5,0", "\uff11\uff12.\uff15,0"], [-0.5, 12.5]),
        (["+1E3,0", ".5,0"], [1000, 0.5]),
        (["1.234,5;0", "1.234;0"], [1234.5, 1234]),
        (["12.804;0,5", "731;0,25"], [12804, 731]),
        (["1,234;0,5", "2;0,25"], [1.234, 2]),
        (["1.234;0.5", "2;0.25"], [1.234, 2]),
    ],
)
def test_numbers_as_people_write_them(rows, expected, tmp_path):
    table = read_table(save(lines("a;b" if ";" in rows[0] else "a,b", *rows), tmp_path / "t")).frame
    assert to_numbers(table.a, "t").tolist() == expected


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n"1,234",5\n2,6',
        'a,b\n"1,234",0.5\n2.5,0.5',
        "a;b\n1.234;5\n2;6",
        "a;b\n1.234;0,5\n2,5;0,5",
    ],
)
def test_a_mark_that_could_mean_either_is_refused(text, tmp_path):
    with pytest.raises(InputError, match=r"row 2, column 'a'.*decimals or thousands"):
        load_new_lesions(save(text, tmp_path / "t"), ["a"])


def test_identifiers_are_not_taken_for_numbers(tmp_path):
    table = read_table(save("id;a\n1.100;0,5\n1,5;0,25", tmp_path / "t")).frame
    assert table.to_dict("list") == {"id": ["1.100", "1,5"], "a": ["0.5", "0.25"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "has no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (TEXT.replace("Malmö", "Mal\0", 1), "damaged.*NUL"),
        (FORMS["gzip"][:-20], "cut short"),
        (FORMS["xlsx"][:-200], "cut short"),
        (FORMS["parquet"][:-20], "cut short"),
        (TEXT[:-40], "row 13, has . cells where the header has 6"),
        (lines(HEADER, *ROWS[:2], ROWS[2].replace(".", ",", 1)), "row 4, has 7 cells"),
        (lines(HEADER, ROWS[0], ROWS[1].replace(",", ',"', 1), *ROWS[2:]), "line 3: a quotation"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_damaged_file_is_refused(content, message, from_file):
    with pytest.raises(InputError, match=message):
        from_file(content)


def test_a_row_may_leave_off_its_last_text(tmp_path):
    table = read_table(save("id,a,remark\nx,1,fine\ny,2\nz,3,", tmp_path / "t")).frame
    assert table.remark.tolist() == ["fine", "", ""]


def test_a_path_that_is_no_file_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="Cannot read"):
            read_table(path)


@pytest.mark.parametrize("form", ["clean", "gzip", "xlsx", "parquet"])
@pytest.mark.parametrize("limit", ["COLUMNS", "CELLS", "TABLE_BYTES", "ROWS"])
def test_limits_hold_in_every_format(form, limit, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, getattr(limits, limit)._replace(most=5))
    with pytest.raises(InputError, match="the limit is 5"):
        read_table(save(FORMS[form], tmp_path / "t"), row_limit=limits.ROWS)


def test_one_far_cell_is_refused_before_the_sheet_is_laid_out(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD900000"] = "id"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="cells; the limit"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("values", "form", "marks"),
    [
        (np.linspace(1.1, 1.9, 12), "{:.3f}".format, ";,"),
        (np.linspace(1.1, 1.9, 12), lambda x: f"{x:.3f}".replace(".", ","), ",."),
        (np.linspace(800, 9000, 12), lambda x: f"{x:,.0f}".replace(",", "."), "\t"),
    ],
)
def test_a_column_in_the_other_convention_is_named(values, form, marks, from_file):
    table = CLEAN if marks[1:] else CLEAN[["id", "diagnosis"]].assign(age=np.arange(12) * 3 + 40)
    text = table.assign(adc=list(map(form, values))).to_csv(
        index=False, sep=marks[0], decimal=marks[1:] or "."
    )
    with pytest.raises(InputError, match=r"column 'adc'.*decimals or thousands"):
        from_file(text)
    assert len(from_file(text, exclude="adc").ids) == 12


@pytest.mark.parametrize("form", ["{}.00{}", "{},{}", "1.00{}.00{}"])
def test_named_identifiers_stay_as_written(form, from_file):
    ids = [form.format(n // 2 + 1, n % 2 + 1) for n in range(12)]
    text = (
        CLEAN.assign(id=ids)
        .rename(columns={"id": "Herd"})
        .to_csv(index=False, sep=";", decimal=",")
    )
    assert from_file(text, id="Herd").ids.tolist() == ids


@pytest.mark.parametrize(
    "dictionary",
    [
        [["Variable", "Meaning"], *([name, "some words"] for name in CLEAN)],
        [["No", "Variable", "Least"], *([n, name, 0] for n, name in enumerate(CLEAN))],
        [list(CLEAN), ["some words"] * 6],
        [["id", "diagnosis", "mean volume"], [6, "benign", 10.5], [6, "malignant", 20.5]],
    ],
)
def test_a_dictionary_is_not_taken_for_the_data(dictionary, from_file):
    dataset = from_file(workbook(about=dictionary, data=GRID))
    pd.testing.assert_frame_equal(dataset.features, CLEAN[FEATURES])


def test_a_sheet_can_be_chosen_and_messages_name_it(from_file, tmp_path):
    book = workbook(train=GRID, Test=GRID[:9])
    assert len(from_file(book).ids) == 12
    assert len(from_file(book, sheet="test").ids) == 8
    labels = save(book, tmp_path / "labels.xlsx")
    assert len(from_file(CLEAN.drop(columns="diagnosis"), labels=labels, sheet="Test").ids) == 8
    with pytest.raises(InputError, match=r"no sheet 'tset'.*'train', 'Test'"):
        from_file(book, sheet="tset")
    with pytest.raises(InputError, match=r"\(sheet 'train'\) has no column 'outcome'"):
        from_file(book, label="outcome")


def with_rows(rows):
    """The clean workbook with more rows in its XML, and the extent that Excel would then state."""
    file = io.BytesIO()
    with ZipFile(io.BytesIO(FORMS["xlsx"])) as old, ZipFile(file, "w") as new:
        for name in old.namelist():
            xml = old.read(name).replace(b"A1:F13", b"A1:XFD900000")
            if name.endswith("sheet2.xml"):
                xml = xml.replace(b"</sheetData>", rows + b"</sheetData>")
            if "sharedStrings" not in name or b"<si>" in xml:
                new.writestr(name, xml)
    return file.getvalue()


@pytest.mark.parametrize("cell", [b'<c r="XFD900000" s="0"/>', b'<c r="XFD900000" s="0"></c>'])
def test_a_formatted_empty_cell_has_no_effect(cell, from_file):
    content = with_rows(b'<row r="900000">%s</row>' % cell)
    assert from_file(content).features.shape == (12, 3)


def repeated_text():
    file = io.BytesIO(with_rows((b"<row>" + b'<c t="s"><v>0</v></c>' * 10 + b"</row>") * 1000))
    with ZipFile(file, "a") as book:
        book.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 32_000}</t></si></sst>")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: with_rows(b'<row r="6000"><c r="XFD6000"><v>1</v></c></row>'), "far from"),
        (lambda: with_rows(b'<row r="9000">%s</row>' % (b"<c><v>1</v></c>" * 9000)), "far from"),
        (repeated_text, "bytes of text"),
        (
            lambda: pd.DataFrame({"id": pd.Categorical(["x" * 32_000] * 10_000)}).to_parquet(),
            "bytes of text",
        ),
        (
            lambda: lines(HEADER, *ROWS * 600).replace("002", "x" * 5000, 1),
            "Row 3 of column 'id' has 5,000 characters",
        ),
        (lambda: gzip.compress(TEXT.encode() * 10 + b"," * 10**5), "columns; the limit"),
    ],
)
def test_a_small_file_cannot_claim_much_memory(content, message, from_file):
    with pytest.raises(InputError, match=message):
        from_file(content())
