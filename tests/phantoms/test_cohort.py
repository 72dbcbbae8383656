import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sureness.features.extraction import extract_features
from sureness.files import OutputFolder
from sureness.phantoms.cohort import phantom_cohort, write_cohort
from sureness.readers.study import read_study
from sureness.segmentation.repeats import dice
from sureness.segmentation.seeded import segment


def test_the_files_hold_the_phantoms(tmp_path):
    manifest = pd.read_csv(write_cohort(OutputFolder(tmp_path), 3, 5))
    for row, case in zip(manifest.itertuples(), phantom_cohort(3, 5), strict=True):
        study = read_study(tmp_path / row.study)
        assert (row.id, row.diagnosis, row.biopsy) == case[:3]
        assert np.array_equal(study.read(study.grid.box), case.phantom.study.signal)
        seed = (-row.seed_l, -row.seed_p, row.seed_s)
        expected = case.phantom.study.grid.to_voxel(case.phantom.seed_ras)
        assert np.allclose(study.grid.to_voxel(seed), expected, atol=0.01)


def test_every_lesion_is_outlined_and_the_classes_overlap():
    rows, groups, overlaps, flagged = [], [], [], 0
    for _, diagnosis, condition, (study, truth, seed) in phantom_cohort(100):
        lesion = segment(study, seed_ras=seed)
        rows.append(list(extract_features(study, lesion, n_jobs=1).values()))
        groups.append((diagnosis, condition))
        overlaps.append(dice(lesion, truth))
        flagged += bool(lesion.flags)
    assert np.isfinite(rows).all()
    assert min(overlaps) > 0.8
    assert np.median(overlaps) > 0.95
    assert flagged <= 5
    assert sorted(map(groups.count, set(groups))) == [15, 17, 30, 38]
    classifier = make_pipeline(StandardScaler(), LogisticRegression(C=0.1))
    labels = [diagnosis for diagnosis, _ in groups]
    assert 0.77 < cross_val_score(classifier, rows, labels, scoring="roc_auc").mean() < 0.93
