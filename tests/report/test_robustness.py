import numpy as np
import pandas as pd
import pytest

from sureness.report.robustness import section
from sureness.report.robustness.findings import cautions
from tests.robustness.cohorts import assess, cohort, paper_table

SIZES = {"a": (30, 30), "b": (30, 30)}


def test_findings_never_take_a_failed_test_for_robustness():
    text = " ".join(assess(cohort(SIZES, x=0.85, z=0.85)).findings)
    assert text.startswith("Of 2 features tested, none was shown to hold up across site.")
    assert "robust" not in text.replace("that is not evidence of robustness", "")
    assert "inconclusive for 2" in text and "against 120 here" in text


def test_findings_name_shifts_reversals_and_confounded_voxels():
    result = assess(paper_table())
    text = " ".join(result.findings)
    assert "for 2 features (1 among negative and 2 among positive lesions)" in text
    assert "mean positive in before mean negative in later: T3_difference_entropy." in text
    assert cautions(result.analysis)[0].startswith(
        "Voxel size differs between the classes in later"
    )


def test_methods_follow_the_settings():
    table = cohort(SIZES, x=0.8).assign(room="r")
    plain = assess(table, 300, margin=0.15, rng=4).methods
    assert all(
        words in plain for words in ("300 bootstrap resamples of lesions", "±0.15", "seed 4")
    )
    assert not any(words in plain for words in ("paired", "permutations", "each level"))
    paired = assess(table, groups=np.arange(120) % 60, by="room").methods
    assert all(words in paired for words in ("of patients", "paired", "each level of room"))


@pytest.mark.filterwarnings("error")
def test_the_report_holds_every_figure_and_users_text_stays_text(tmp_path):
    hostile = "<script>$\\x$_乳"
    table = cohort({hostile: (30, 30), "_b": (30, 30)}, **{hostile: 0.85, "gaps": 0.6})
    table = table.assign(flat=1.0, kind=[hostile, ""] * 60, voxel_volume_mm3=1.0)
    table.loc[table.site == "_b", "gaps"] = np.nan
    assess(table, breakdown="kind", features=[hostile, "gaps", "flat"]).save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert page.index("hold up across") < page.index("<figure") < page.index("We compared")
    kinds = ("cases", "distributions", "boxes", "ks", "auc", "differences", "precision", "summary")
    written = {path.name for path in (tmp_path / "figures").iterdir()}
    assert written == {f"robustness-{kind}.{end}" for kind in kinds for end in ("png", "svg")}
    assert page.count("<figure") == len(kinds)


@pytest.mark.filterwarnings("error")
def test_a_report_with_nothing_measurable_says_so(tmp_path):
    table = cohort(SIZES, x=0.8)
    table.loc[table.site == "b", "x"] = np.nan
    table["z"] = np.where(table.site == "b", np.arange(120) % 7, np.nan)
    assess(table).save(tmp_path)
    assert "none has a verdict" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_wide_tables_are_split_into_pages_and_keep_what_matters():
    table = cohort(SIZES, x=0.9)
    noise = np.random.default_rng(0).normal(size=(120, 300))
    table = table.join(pd.DataFrame(noise).add_prefix("noise")).assign(last=table.x)
    result = assess(table, 100)
    shown = section.pictured_features(result.analysis)
    assert len(shown) == section.MOST_FEATURES and {"x", "last"} <= set(shown)
    pages = [draw() for name, draw in result.section().figures.items() if "-ks" in name]
    assert sum(len(page.axes[0].get_yticks()) for page in pages) == len(shown)
    assert max(page.get_figheight() for page in pages) < 10


def test_features_that_pass_the_screen_by_luck_are_not_called_better_than_chance():
    rng = np.random.default_rng(0)
    table = cohort(SIZES, x=0.5)
    result = assess(table.join(pd.DataFrame(rng.normal(size=(120, 900))).add_prefix("n")), 100)
    assert result.features.informative.any()
    text = " ".join(result.findings)
    assert "no feature was shown to be better than chance" in text and "by luck" in text
    assert "Better than chance in" not in text and "better than chance, no diff" not in text
