import io
import sys

import numpy as np
import pandas as pd

from sureness.api.arguments import announce
from sureness.cli.printing import print_lines, print_table
from tests.tables.samples import lesions, load


def test_the_terminal_gets_roles_and_rows_left_out(capsys):
    table = lesions().rename(columns={"skew": "<b>"})
    table.loc[0, ["id", "diagnosis"]] = "[red]a", ""
    announce(load(table), in_full=True)
    printed = capsys.readouterr()
    assert not printed.out
    assert "feature: volume, <b>, rate\n" in printed.err
    assert "Left out, no label: [red]a\n" in printed.err


def test_a_table_is_aligned_and_its_text_stays_text(capsys):
    print_table(pd.DataFrame({"name": ["乳腺", "[b]"], "auc": [0.81234, np.nan]}), "Result")
    title, header, _, *rows = capsys.readouterr().out.splitlines()
    assert [title, header, *rows] == ["Result", "name    auc", "乳腺  0.812", "[b]     n/a"]


def test_no_number_of_a_wide_table_is_cut_short(capsys):
    print_table(pd.DataFrame([np.arange(60) + 0.5]), "Wide")
    assert capsys.readouterr().out.split()[-60:] == [f"{n}.500" for n in range(60)]


def test_any_console_can_print_any_text(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\n", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    print_lines("é乳\x1b[2J")
    assert console.buffer.getvalue() == b"\xe9\\u4e73\\x1b[2J\n"
    print_table(pd.DataFrame({"name": ["乳"]}), "Result")
    assert console.buffer.getvalue().endswith(b"\\u4e73\n")
