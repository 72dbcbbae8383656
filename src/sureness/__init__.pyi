from .errors import InputError as InputError
from .errors import LesionError as LesionError
from .image import Grid as Grid
from .image import Lesion as Lesion
from .image import Study as Study
