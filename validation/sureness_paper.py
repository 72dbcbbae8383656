"""A cohort shaped like the sureness paper's, beside its published results."""

import numpy as np

import sureness
from benchmarks.cohorts import Population
from sureness.evaluation.measures.comparison import ClassifierPair
from validation.tables import Table

SCALES = {
    "Ours, both at 81%": {"lda": None, "svm": None},
    "Ours, both at 50%": {"lda": 0.5, "svm": 0.5},
    "Ours, LDA at 19% and SVM at 50%": {"lda": 201 / 1052, "svm": 0.5},
}
# Whitney et al. 2023: section 3.1.1, Table 1 and section 3.2.3.
PUBLISHED = {
    "AUC, LDA": "0.822 [0.782, 0.849]",
    "AUC, SVM": "0.819 [0.775, 0.848]",
    "Difference": "-0.003 [-0.031, 0.018]",
    "Threshold, LDA": "0.06 [0.04, 0.07]",
    "Threshold, SVM": "0.28 [0.23, 0.36]",
    "Test sensitivity, LDA": "0.941 [0.908, 0.975]",
    "Test sensitivity, SVM": "0.930 [0.875, 0.971]",
    "Test specificity, LDA": "0.390 [0.265, 0.516]",
    "Test specificity, SVM": "0.418 [0.271, 0.573]",
    "Tiers 1, 2, 3: LDA surer, benign": "59, 3, 84",
    "LDA surer, malignant": "152, 127, 46",
    "SVM surer, benign": "13, 36, 5",
    "SVM surer, malignant": "7, 434, 85",
    "Net gain with SVM: benign, malignant": "+33, +307",
}


def column(cohort, prevalences):
    both = [
        sureness.evaluate(
            *cohort, name, prevalence=prevalence, threshold_from="training"
        ).analysis.classifiers[name]
        for name, prevalence in prevalences.items()
    ]
    pair = ClassifierPair("lda", "svm", *both)
    tiers = [counts for surer in pair.tiers().values() for counts in surer.values()]
    return [
        *(one.intervals["auc"].text() for one in both),
        pair.delta_auc.text(),
        *(one.point.threshold.text(2) for one in both),
        *(one.point.sensitivity.text() for one in both),
        *(one.point.specificity.text() for one in both),
        *(", ".join(map(str, counts.values())) for counts in tiers),
        ", ".join(f"{gain:+d}" for gain in pair.net_gain(paper=True).values()),
    ]


def study():
    cohort = Population(seed=3).draw(201, 851, np.random.default_rng(1))
    columns = [column(cohort, prevalences) for prevalences in SCALES.values()]
    rows = list(zip(PUBLISHED, PUBLISHED.values(), *columns, strict=True))
    return [Table("A cohort shaped like the sureness paper's", ("", "Published", *SCALES), rows)]
