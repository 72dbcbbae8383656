import pandas as pd
import pytest

from sureness.cli import main
from tests.robustness.cohorts import assess, cohort, paper_table

INTERFACE = """
feature stratum condition_a condition_b ks_p_negative ks_p_positive ks_differs_negative
ks_differs_positive direction auc_a auc_a_low auc_a_high auc_b auc_b_low auc_b_high delta_auc
delta_auc_low delta_auc_high informative auc_differs smallest_margin paper_verdict verdict
"""


@pytest.fixture
def run(tmp_path):
    def run(table, *options):
        table.to_csv(tmp_path / "table.csv", index=False)
        common = ["--label", "y", "--positive", "True", "--condition", "site", "--resamples", "500"]
        out = ["--out", str(tmp_path / "out"), "--no-report"]
        return main(["robustness", str(tmp_path / "table.csv"), *common, *out, *options])

    return run


def test_the_command_gives_pythons_numbers(run, tmp_path, capsys):
    options = {"by": "field_strength", "reference": "later", "margin": 0.3}
    words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
    assert run(paper_table(), *words, "--random-seed", "3", "--jobs", "1") == 0
    saved = pd.read_csv(tmp_path / "out" / "robustness.csv")
    expected = assess(paper_table(), rng=3, **options).features
    assert set(INTERFACE.split()) <= set(saved)
    pd.testing.assert_frame_equal(saved.drop(columns="notes"), expected.drop(columns="notes"))
    assert "before against later, within field_strength 1.5" in capsys.readouterr().out
    assert not (tmp_path / "out" / "report.html").exists()


def test_repeated_lesions_need_a_pair_column(run, capsys):
    table = cohort({"a": (20, 20), "b": (20, 20)}, x=0.8).assign(id=[*range(40)] * 2)
    assert run(table) == 2
    assert "repeats" in capsys.readouterr().err
    assert run(table, "--pair", "id") == 0


def test_a_condition_that_is_the_label_is_refused_in_one_message(run, tmp_path, capsys):
    assert run(cohort({"a": (20, 0), "b": (0, 20)}, x=0.8)) == 2
    assert "needs two conditions with at least 5 lesions in each class" in capsys.readouterr().err
    assert not (tmp_path / "out" / "robustness.csv").exists()


def test_a_users_own_file_is_not_replaced(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "cases.csv").write_text("mine")
    assert run(cohort({"a": (20, 20), "b": (20, 20)}, x=0.8)) == 2
    assert (tmp_path / "out" / "cases.csv").read_text() == "mine"
