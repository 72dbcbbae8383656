from .errors import InputError as InputError
from .errors import LesionError as LesionError
from .image import Grid as Grid
from .image import Lesion as Lesion
from .image import Study as Study
from .classifiers.estimators import CalibratedSVM as CalibratedSVM
from .classifiers.estimators import StepwiseLDA as StepwiseLDA
from .stats.binormal import fit_proper_binormal as fit_proper_binormal
