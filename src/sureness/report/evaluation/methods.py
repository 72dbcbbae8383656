"""A methods paragraph, from the settings that were used."""

import re
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

from sureness.evaluation.measures.analysis import Analysis
from sureness.stats.holm import ALPHA
from sureness.stats.permutation import SHARED_TRAINING
from sureness.tables.dataset import Dataset, Role
from sureness.wording import class_words, count, listing, percent, title

REFERENCES = {
    "Whitney et al., 2023": (
        "Whitney HM, Drukker K, Vieceli M, et al. Role of sureness in evaluating AI/CADx: "
        "Lesion-based repeatability of machine learning classification performance on breast MRI. "
        "Med Phys. 2023. doi:10.1002/mp.16673"
    ),
    "Metz and Pan, 1999": (
        'Metz CE, Pan X. "Proper" binormal ROC curves: theory and maximum-likelihood estimation. '
        "J Math Psychol. 1999;43(1):1-33. doi:10.1006/jmps.1998.1218"
    ),
    "Efron and Tibshirani, 1997": (
        "Efron B, Tibshirani R. Improvements on cross-validation: the .632+ bootstrap method. "
        "J Am Stat Assoc. 1997;92(438):548-560."
    ),
    "Sahiner et al., 2008": (
        "Sahiner B, Chan HP, Hadjiiski L. Classifier performance prediction for computer-aided "
        "diagnosis using a limited dataset. Med Phys. 2008;35(4):1559-1570. doi:10.1118/1.2868757"
    ),
    "Whitney et al., 2022": (
        "Whitney HM, Drukker K, Giger ML. Performance metric curve analysis framework to assess "
        "impact of the decision variable threshold, disease prevalence, and dataset variability in "
        "two-class classification. J Med Imaging. 2022;9(3):035502. doi:10.1117/1.JMI.9.3.035502"
    ),
    "Ojala and Garriga, 2010": (
        "Ojala M, Garriga GC. Permutation tests for studying classifier performance. "
        "J Mach Learn Res. 2010;11:1833-1863."
    ),
    "Riley and Collins, 2023": (
        "Riley RD, Collins GS. Stability of clinical prediction models developed using statistical "
        "or machine learning methods. Biom J. 2023;65(8):e2200302. doi:10.1002/bimj.202200302"
    ),
}
DESCRIPTIONS = {
    "lda": (
        "linear discriminant analysis with stepwise selection by Wilks' lambda (p to enter 0.05, "
        "p to remove 0.10, at most one feature for five distinct training lesions)"
    ),
    "svm": (
        "a linear support vector machine on all standardised features (hinge loss, C = 1, balanced "
        "class weights), calibrated by Platt's sigmoid on five-fold out-of-fold scores"
    ),
    "logistic": "logistic regression on all standardised features (L2 penalty, C = 1)",
    "rbf-svm": (
        "a support vector machine with a radial basis kernel on all standardised features (C = 1, "
        "balanced class weights), calibrated by Platt's sigmoid on five-fold out-of-fold scores"
    ),
    "forest": "a random forest of 100 trees",
}
RULES = {
    "out-of-fold": "five-fold out-of-fold outputs within its training set",
    "training": "its training outputs",
}


def methods_paragraph(analysis: Analysis, dataset: Dataset | None) -> str:
    """`dataset` is None for outputs that were read from a file."""
    parts = [_cases(analysis, dataset)]
    parts += [part(analysis) for part in (_training, _auc, _chance, _thresholds, _lesions)]
    return " ".join(sentence for part in parts for sentence in part)


def references(paragraph: str) -> list[str]:
    return [full for short, full in REFERENCES.items() if short in paragraph]


def _cases(analysis: Analysis, dataset: Dataset | None) -> Iterator[str]:
    bootstrap = analysis.bootstrap
    n_lesions, n_positive = len(bootstrap.ids), int(bootstrap.positive.sum())
    negative, positive = class_words(bootstrap.class_names)
    if dataset and (n_out := len(dataset.left_out)):
        yield f"Of {n_lesions + n_out:,} lesions, {n_out:,} could not be used."
    patients = f" of {bootstrap.n_patients:,} patients" if bootstrap.n_patients else ""
    features = f", with {count(len(bootstrap.features), 'feature')}" if bootstrap.features else ""
    yield (
        f"We analysed {n_lesions:,} lesions{patients} ({n_positive:,} {positive}, "
        f"{n_lesions - n_positive:,} {negative}){features}, using sureness {version('sureness')}."
    )
    if dataset and (labels := dataset.columns_by_role().get(Role.LABEL)):
        yield f"A lesion was positive if its value of {labels[0]} was {dataset.class_names[1]}."
    if dataset and (n_missing := int(dataset.features.isna().to_numpy().sum())):
        yield f"Each training set's medians stood in for {count(n_missing, 'missing value')}."
    if bootstrap.selection_used_labels:
        yield "The features had been chosen with these lesions' labels, which inflates the AUCs."


def _training(analysis: Analysis) -> Iterator[str]:
    bootstrap, settings = analysis.bootstrap, analysis.settings
    n_resamples = len(bootstrap.counts)
    if bootstrap.methods:
        drawn = (
            "patients, stratified by whether they had a positive lesion"
            if bootstrap.n_patients
            else "lesions, stratified by class"
        )
        yield (
            f"We drew {count(n_resamples, 'bootstrap resample')} of {drawn} (random seed "
            f"{settings.random_seed}), and tested each resample's models on the lesions not drawn."
        )
        if bootstrap.redrawn:
            yield f"We replaced {count(bootstrap.redrawn, 'draw')} with too few of a class."
        for name, method in bootstrap.methods.items():
            yield f"The classifier {title(name)} was {DESCRIPTIONS.get(method) or _built(method)}."
        if {"svm", "rbf-svm"} & set(bootstrap.methods.values()) and any(
            one.flat or one.flat_share for one in analysis.classifiers.values()
        ):
            yield "Where a sigmoid would have reversed the scores, the output was the prevalence."
        yield "Any imputation, scaling, selection and calibration was fitted within each resample."
    if outside := [name for name in analysis.classifiers if name not in bootstrap.methods]:
        names = listing(map(title, outside))
        yield f"Outputs of {names} on {count(n_resamples, 'resample')} were computed elsewhere."
    whose = "the cohort's" if settings.prevalence is None else "a"
    yield f"Outputs are probabilities at {whose} prevalence of {percent(bootstrap.prevalence)}."


def _built(estimator: str) -> str:
    """From an estimator's repr, of which a reader needs only the classes."""
    classes = list(dict.fromkeys(re.findall(r"\b[A-Z]\w*(?=\()", estimator)))
    steps = [name for name in classes if name != "Pipeline"]
    kind = "pipeline" if len(steps) < len(classes) else "estimator"
    return f"a scikit-learn {kind}" + (f" built from {listing(steps)}" if steps else "")


def _auc(analysis: Analysis) -> Iterator[str]:
    corrected = any(one.intervals["auc"].known for one in analysis.classifiers.values())
    yield (
        "The area under the ROC curve (AUC) of each test set was estimated by the Wilcoxon "
        "statistic and by the proper binormal model (Metz and Pan, 1999)"
        + (
            ", and the latter was corrected by the 0.632+ rule (Efron and Tibshirani, 1997; "
            "Sahiner et al., 2008)."
            if corrected
            else "."
        )
    )
    yield "Results are medians over the resamples, with the 2.5th and 97.5th percentiles."
    yield "ROC curves are pointwise percentiles of the test sets' empirical curves."
    if analysis.comparisons or analysis.baseline:
        by = ", by both estimates" if corrected else ""
        yield f"Two AUCs were taken to differ if the 95% range of their difference excluded 0{by}."
    if analysis.baseline:
        sizes = listing(analysis.bootstrap.size_features)
        yield f"A stepwise LDA on {sizes} (logarithms, if positive) was the size-only baseline."
    for breakdown in filter(None, (analysis.conditions, analysis.subgroups)):
        yield f"The test sets were also divided by {breakdown.column}, without refitting."


def _chance(analysis: Analysis) -> Iterator[str]:
    whose = "whole patients" if analysis.bootstrap.n_patients else "the lesions"
    yield (
        f"A classifier was taken to beat chance if a one-sided permutation test gave p of {ALPHA} "
        "or less (Ojala and Garriga, 2010), without correction for the number of classifiers."
    )
    tests = defaultdict(list)
    for name, one in analysis.classifiers.items():
        tests[one.chance.refitted, one.chance.permutations].append(title(name))
    for (refitted, n_shuffles), names in tests.items():
        how = (
            "and the AUC of five-fold cross-validation was found anew each time, training included"
            if refitted
            else "against each lesion's mean test rank, without retraining; the variance of the "
            f"shuffles was multiplied by {SHARED_TRAINING:g} to allow for shared training data"
        )
        shuffled = f"the labels of {whose} were shuffled {n_shuffles} times"
        yield f"For {listing(names)}, {shuffled}, {how}."


def _thresholds(analysis: Analysis) -> Iterator[str]:
    target = percent(analysis.settings.target_sensitivity)
    rules = {name: one.rule for name, one in analysis.classifiers.items()}
    for rule in dict.fromkeys(filter(None, rules.values())):
        names = listing(title(name) for name in rules if rules[name] == rule)
        whose = f" for {names}" if len(set(rules.values())) > 1 else ""
        if rule in RULES:
            yield (
                f"Each resample's threshold{whose} was the highest that reached {target} "
                f"sensitivity on {RULES[rule]}."
            )
        else:
            yield f"Each resample's threshold{whose} was supplied with its outputs."
    yield "Performance metric curves follow Whitney et al., 2022."


def _lesions(analysis: Analysis) -> Iterator[str]:
    yield (
        "A lesion's sureness, as published (Whitney et al., 2023), was 1 minus the distance "
        "between the 2.5th and 97.5th percentiles of its test outputs, with a Monte Carlo error "
        "from random halves of the resamples."
    )
    yield from _correction(analysis)
    yield (
        "Rank sureness was the published measure of a lesion's mid-rank fraction in each test set, "
        "which no rescaling of the outputs changes."
    )
    if any(pair.has_tiers for pair in analysis.comparisons):
        yield (
            "For the surer of two classifiers by the published estimate, a lesion was in tier 1, "
            "2 or 3 as it was classified correctly more often than, as often as or less often than "
            "by the other. "
            "Net gains leave out the lesions that both always misclassified."
        )
    yield "Calibration and the Brier score were assessed at the cohort's prevalence."
    if any(one.intervals["auc"].known for one in analysis.classifiers.values()):
        yield "Instability was measured against the full-data model (Riley and Collins, 2023)."


def _correction(analysis: Analysis) -> Iterator[str]:
    classifiers = analysis.classifiers
    lacking = [title(name) for name, one in classifiers.items() if one.corrected_sureness is None]
    factors = [
        f"{one.outputs.distinct.widening:.2f} for {title(name)}"
        for name, one in classifiers.items()
        if one.outputs.distinct
    ]
    if factors:
        yield (
            "Copies of a lesion in a resample bias that estimate, so our conclusions rest on "
            "corrected sureness: each classifier was trained again on each resample's distinct "
            "lesions, and each lesion's test logits were widened about their median, since those "
            "training sets overlap more than independent cohorts would."
        )
        yield (
            f"The factor was {listing(factors)}; it grows with the share of the outputs' variance "
            "that is additive in the training lesions and, under Platt's calibration, with the "
            "number of features for each lesion."
        )
    if lacking:
        yield f"For {listing(lacking)}, sureness was not corrected for the copies in a resample."
    if margins := [p.margin for p in analysis.comparisons if p.delta_corrected is not None]:
        span = " to ".join(dict.fromkeys(f"{end(margins):.2f}" for end in (min, max)))
        yield (
            "A classifier was called the surer only if the median difference in corrected "
            f"sureness exceeded an allowance for that estimate's own error, here {span}."
        )
