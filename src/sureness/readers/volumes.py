"""NIfTI, NRRD and MetaImage files, as a stack of volumes on a grid."""

import io
import math
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import nibabel
import nrrd
import numpy as np
from isal import igzip, igzip_lib, isal_zlib
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError
from numpy.typing import NDArray

from sureness import limits
from sureness.errors import InputError
from sureness.image import LPS_TO_RAS, Grid
from sureness.readers.geometry import UnsizedGrid, lacks_size
from sureness.readers.paths import damaged, unreadable
from sureness.readers.signal import CACHE_BYTES

_CHUNK_BYTES = 2**20
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
_MOST_HEADER_LINES = 100_000
_NRRD_MM_PER_UNIT = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "µm": 0.001}
_META_INTEGERS = {"CHAR": 1, "SHORT": 2, "INT": 4, "LONG": 4, "LONG_LONG": 8}
_META_TYPES = {
    **{f"MET_{name}": f"i{size}" for name, size in _META_INTEGERS.items()},
    **{f"MET_U{name}": f"u{size}" for name, size in _META_INTEGERS.items()},
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_META_SYNONYMS = {
    "position": "offset",
    "origin": "offset",
    "orientation": "transformmatrix",
    "rotation": "transformmatrix",
    "elementbyteordermsb": "binarydatabyteordermsb",
}
_NRRD_TO_RAS = {
    "right-anterior-superior": np.ones(3),
    "left-anterior-superior": np.array([-1.0, 1.0, 1.0]),
    "left-posterior-superior": LPS_TO_RAS,
}
_NRRD_SPACES = {"".join(word[0] for word in name.split("-")): name for name in _NRRD_TO_RAS}
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    HeaderDataError,
    LookupError,
    OSError,
    StopIteration,
    ValueError,
    WrapStructError,
    isal_zlib.error,
    nrrd.NRRDError,
    zlib.error,
)


class Scale(NamedTuple):
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, stored: NDArray[Any]) -> NDArray[Any]:
        return stored if self == (1, 0) else stored * np.float64(self.slope) + self.intercept


@dataclass(frozen=True, eq=False)
class Volumes:
    stored: NDArray[Any]
    """(volume, i, j, k), before scaling."""
    grid: Grid
    scale: Scale = field(default_factory=Scale)
    fields: Mapping[str, str] = field(default_factory=dict)
    """The keys and values of a NRRD header, where 3D Slicer keeps segments and times."""
    notes: tuple[str, ...] = ()


def read_volumes(path: Path, memory_bytes: int = CACHE_BYTES) -> Volumes:
    """The whole file is checked. Past `memory_bytes`, voxels wait in a temporary file."""
    with _naming_faults(path):
        if path.suffix.lower() in (".nrrd", ".nhdr"):
            return _read_nrrd(path, memory_bytes)
        if path.suffix.lower() in (".mha", ".mhd"):
            return _read_meta(path, memory_bytes)
        return _read_nifti(path, memory_bytes)


def count_volumes(path: Path) -> int:
    """From the header alone."""
    with _naming_faults(path), _open(path) as stream:
        if path.suffix.lower() in (".nrrd", ".nhdr"):
            return _nrrd_shape(_nrrd_header(stream)[0], path)[0]
        if path.suffix.lower() in (".mha", ".mhd"):
            return _meta_shape(_meta_header(stream), path)[0]
        return _nifti_shape(_nifti_header(stream, path), path)[0]


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno:
            raise unreadable(path, error) from error
        raise damaged(path) from error


def _open(path: Path) -> Any:
    return igzip.open(path) if path.name.lower().endswith(".gz") else path.open("rb")


def _nifti_header(stream: io.BufferedIOBase, path: Path) -> Any:
    # Extensions are skipped: they can hold a whole DICOM header, and claim any size.
    block = stream.read(nibabel.Nifti1Header.sizeof_hdr)
    if block[4:7] == b"n+2":
        block += stream.read(nibabel.Nifti2Header.sizeof_hdr - len(block))
        return nibabel.Nifti2Header(block, check=False)
    header = nibabel.Nifti1Header(block, check=False)
    if header["magic"] != b"n+1":
        raise InputError(f"{path} is not a NIfTI file, whatever its name says.")
    return header


def _nifti_shape(header: Any, path: Path) -> tuple[int, ...]:
    sizes = (*map(int, header.get_data_shape()), 1, 1)
    return _checked_shape(sizes[:3], sizes[3:], path)


def _checked_shape(space: tuple[int, ...], others: tuple[int, ...], path: Path) -> tuple[int, ...]:
    if min(*space, *others, 1) < 1:
        raise damaged(path)
    if sum(size > 1 for size in others) > 1:
        raise InputError(f"{path} has more than four dimensions. Save one kind of image a file.")
    limits.check_study_size(math.prod(others), math.prod(space), path)
    return (math.prod(others), *space)


def _read_nifti(path: Path, memory_bytes: int) -> Volumes:
    with _open(path) as stream:
        header = _nifti_header(stream, path)
        n_volumes, *space = _nifti_shape(header, path)
        dtype = _checked_dtype(header.get_data_dtype(), path)
        offset = max(header.get_data_offset(), header.single_vox_offset)
        size = n_volumes * math.prod(space) * dtype.itemsize
        if isinstance(stream, igzip.IGzipFile):
            stream.seek(offset)
            content = _inflate(stream, size, memory_bytes)
        else:
            content = np.asarray(np.memmap(path, np.uint8, "r", offset, size))
    stored = content.view(dtype).reshape(n_volumes, *space[::-1]).transpose(0, 3, 2, 1)
    affine, notes = _nifti_affine(header)
    affine[:3] *= _MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    # Writers mark an unused slope or intercept with 0 or NaN.
    slope, intercept = (float(np.nan_to_num(header[name])) for name in ("scl_slope", "scl_inter"))
    stated = header["sform_code"] or header["qform_code"] or header["xyzt_units"] % 8
    grid = _checked_grid(tuple(space), affine, path, stated=bool(stated))
    return Volumes(stored, grid, Scale(slope, intercept) if slope else Scale(), notes=notes)


def _nifti_affine(header: Any) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    """In the standard's order: sform, qform, voxel size alone."""
    if header["sform_code"] > 0:
        return header.get_sform(), ()
    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1  # the standard reads 0 as 1
    if header["qform_code"] > 0:
        # Rounding can make a half turn's quaternion longer than 1. The standard's code shortens it.
        parts = ("quatern_b", "quatern_c", "quatern_d")
        length = max(1.0, math.hypot(*(float(header[part]) for part in parts)))
        for part in parts:
            header[part] = float(header[part]) / length
        return header.get_qform(), ()
    note = "The NIfTI header has no orientation, so positions are indices times the voxel size."
    return np.diag([*header["pixdim"][1:4], 1.0]), (note,)


def _inflate(stream: io.BufferedIOBase, size: int, memory_bytes: int) -> NDArray[np.uint8]:
    if size > memory_bytes:
        starts = range(0, size, _CHUNK_BYTES)
        content = _spill(stream.read(min(_CHUNK_BYTES, size - start)) for start in starts)
    else:
        content = np.empty(size, np.uint8)
        chunks = np.split(content, range(_CHUNK_BYTES, size, _CHUNK_BYTES))
        content = content[: sum(stream.readinto(chunk.data) for chunk in chunks)]
    if content.size < size:
        raise EOFError
    while stream.read(_CHUNK_BYTES):  # the checksum comes last
        pass
    return content


def _spill(chunks: Iterable[bytes]) -> NDArray[np.uint8]:
    """Written before it is mapped: a full disk then raises an error, and does not crash."""
    with tempfile.TemporaryFile() as file:  # the mapping keeps it until the array is dropped
        file.writelines(chunks)
        file.flush()
        return np.asarray(np.memmap(file, np.uint8, "r"))


def _nrrd_header(file: io.BufferedIOBase) -> tuple[dict[str, Any], dict[str, str]]:
    """The fields, and the free `key:=value` pairs, which pynrrd mixes up and reads as ASCII."""
    lines, pairs = [], {}
    for raw in islice(file, _MOST_HEADER_LINES):
        line = raw.decode(errors="replace").rstrip()
        if not line:
            break
        key, separator, value = line.partition(":=")
        if separator and ": " not in key:
            pairs[key.strip()] = value.strip()
        else:
            lines.append(line)
    return nrrd.read_header(lines), pairs


def _nrrd_axes(header: Mapping[str, Any], path: Path) -> list[int]:
    """The three axes of space. Slicer puts frames or layers first, and ITK last."""
    if "space directions" not in header:
        raise InputError(f"{path} has no 'space directions', so its voxels have no positions.")
    directions = np.asarray(header["space directions"], float)[:, :3]
    axes = np.flatnonzero(np.nan_to_num(directions).any(axis=1))
    if axes.size != 3:
        raise InputError(f"{path} has {axes.size} axes in space; three are needed.")
    return axes.tolist()


def _nrrd_shape(header: Mapping[str, Any], path: Path) -> tuple[int, ...]:
    axes, sizes = _nrrd_axes(header, path), header["sizes"]
    return _checked_shape(tuple(sizes[axes].tolist()), tuple(np.delete(sizes, axes).tolist()), path)


def _read_nrrd(path: Path, memory_bytes: int) -> Volumes:
    with path.open("rb") as file:
        header, fields = _nrrd_header(file)
        shape = _nrrd_shape(header, path)
        if detached := header.pop("data file", header.pop("datafile", None)):
            with _detached_file(detached, path).open("rb") as voxels:
                stored = nrrd.read_data(header, voxels)
        else:
            stored = nrrd.read_data(header, file)
    axes = _nrrd_axes(header, path)
    stored = np.moveaxis(stored, axes, [-3, -2, -1]).reshape(shape)
    if stored.nbytes > memory_bytes:
        stored = _spill(volume.tobytes() for volume in stored).view(stored.dtype).reshape(shape)

    # ITK names no space in a 4D file, and means its own, LPS.
    space = header.get("space", "lps").lower().removesuffix("-time").removesuffix("t")
    to_ras = _NRRD_TO_RAS.get(_NRRD_SPACES.get(space, space))
    if to_ras is None:
        raise InputError(f"{path} is not in a patient's space. Save it as RAS, LAS or LPS.")
    units = [unit.strip('"').lower() for unit in header.get("space units", ["mm"] * 3)[:3]]
    if not _NRRD_MM_PER_UNIT.keys() >= set(units):
        raise InputError(f"{path} has unknown 'space units'. Save it in mm.")
    to_ras = to_ras * [_NRRD_MM_PER_UNIT[unit] for unit in units]
    affine = np.eye(4)
    affine[:3, :3] = (np.asarray(header["space directions"], float)[axes, :3] * to_ras).T
    affine[:3, 3] = header.get("space origin", np.zeros(3))[:3] * to_ras
    return Volumes(stored, _checked_grid(shape[1:], affine, path), fields=fields)


def _detached_file(name: str, path: Path) -> Path:
    if not (path.parent / name).is_file():
        raise InputError(
            f"{path} is a header, and the one file with its voxels is not where it says. "
            "Copy the two together, or save the image as a single file."
        )
    return path.parent / name


def _meta_header(file: io.BufferedIOBase) -> dict[str, str]:
    """MetaImage's lines of `key = value`, of which the last says where the voxels are."""
    header = {}
    for line in islice(file, _MOST_HEADER_LINES):
        key, _, value = line.decode(errors="replace").partition("=")
        key = key.strip().lower()
        header[_META_SYNONYMS.get(key, key)] = value.strip()
        if key == "elementdatafile":
            return header
    raise EOFError


def _meta_shape(header: Mapping[str, str], path: Path) -> tuple[int, ...]:
    sizes = tuple(map(int, header["dimsize"].split()))
    if len(sizes) < 3:
        raise InputError(f"{path} has {len(sizes)} axes in space; three are needed.")
    channels = int(header.get("elementnumberofchannels", 1))
    return _checked_shape(sizes[:3], (*sizes[3:], channels), path)


def _read_meta(path: Path, memory_bytes: int) -> Volumes:
    with path.open("rb") as file:
        header, offset = _meta_header(file), file.tell()
    n_volumes, *space = _meta_shape(header, path)

    def is_set(key: str, default: str = "false") -> bool:
        return header.get(key, default).lower().startswith(("t", "1"))

    def numbers(key: str, default: NDArray[np.float64]) -> NDArray[np.float64]:
        return (
            np.reshape(header[key].split(), default.shape).astype(float)
            if key in header
            else default
        )

    if not is_set("binarydata", "true"):
        raise InputError(f"{path} holds its voxels as text. Save it as binary.")
    kind = _META_TYPES[header["elementtype"].removesuffix("_ARRAY")]
    dtype = np.dtype((">" if is_set("binarydatabyteordermsb") else "<") + kind)
    size = n_volumes * math.prod(space) * dtype.itemsize
    source = path
    if header["elementdatafile"].upper() != "LOCAL":
        source, offset = _detached_file(header["elementdatafile"], path), 0
    if skipped := int(header.get("headersize", 0)):  # -1 means that the voxels come last
        offset = skipped if skipped > 0 else source.stat().st_size - size
    if is_set("compresseddata"):
        with source.open("rb") as file:
            file.seek(offset)
            content = _inflate(_ZlibStream(file.read()), size, memory_bytes)
    else:
        content = np.asarray(np.memmap(source, np.uint8, "r", offset, size))
    if int(header.get("elementnumberofchannels", 1)) > 1:
        stored = content.view(dtype).reshape(*space[::-1], n_volumes).T
    else:
        stored = content.view(dtype).reshape(n_volumes, *space[::-1]).transpose(0, 3, 2, 1)

    ndim = len(header["dimsize"].split())
    spacing = numbers("elementspacing", numbers("elementsize", np.ones(ndim)))[:3]
    affine = np.eye(4)
    affine[:3, :3] = (numbers("transformmatrix", np.eye(ndim))[:3, :3] * LPS_TO_RAS).T * spacing
    affine[:3, 3] = numbers("offset", np.zeros(ndim))[:3] * LPS_TO_RAS
    stated = "elementspacing" in header or "elementsize" in header
    return Volumes(stored, _checked_grid(tuple(space), affine, path, stated=stated))


class _ZlibStream(io.BufferedIOBase):
    """Inflates only as much as is asked for, since a header's size has passed the limits."""

    def __init__(self, packed: bytes) -> None:
        self._inflater = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_ZLIB)
        self._packed = packed

    def read(self, size: int | None = -1) -> bytes:
        if self._inflater.eof:
            return b""
        content, self._packed = self._inflater.decompress(self._packed, size or -1), b""
        if not (content or self._inflater.eof):
            raise EOFError
        return content


def _checked_dtype(dtype: np.dtype[Any], path: Path) -> np.dtype[Any]:
    if dtype.kind not in "iuf":
        raise InputError(f"{path} holds colours or complex numbers; real numbers are needed.")
    return dtype


def _checked_grid(
    shape: tuple[int, ...], affine: NDArray[np.float64], path: Path, *, stated: bool = True
) -> Grid:
    """`stated` is whether the header claims to hold a geometry."""
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError(f"{path} has no usable voxel size or orientation. Convert it again.")
    grid = Grid(shape, affine)
    return UnsizedGrid(shape, affine) if lacks_size(grid) and not stated else grid
