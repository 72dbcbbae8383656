"""Forwards to `sureness.settings`."""

from sureness.settings import EvaluationSettings as EvaluationSettings
from sureness.settings import OutputPrevalence as OutputPrevalence
from sureness.settings import ThresholdRule as ThresholdRule
from sureness.settings import check_classifier_names as check_classifier_names
from sureness.settings import name_classifiers as name_classifiers
from sureness.settings import name_prevalences as name_prevalences
from sureness.settings import split_names as split_names
