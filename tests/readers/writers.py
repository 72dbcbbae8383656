"""Writing a study as scanners and converters do: DICOM in the vendors' layouts, NIfTI and NRRD.

The DICOM writers need whole numbers from 0 to 65,535, on a grid whose axes are at right angles.
Each header carries the made-up identity `IDENTITY`, so that tests can look for leaks.
"""

from pathlib import Path

import gdcm
import nibabel
import nrrd
import numpy as np
from pydicom import Dataset, FileMetaDataset, dcmread
from pydicom.uid import (
    EnhancedMRImageStorage,
    ExplicitVRLittleEndian,
    MRImageStorage,
    generate_uid,
)

from sureness.image import LPS_TO_RAS, Grid, Study

IDENTITY = "ZZIDENTITY"
LAYOUTS = ("series-a-frame", "one-series", "pre-and-dynamic", "enhanced", "enhanced-a-frame")
AXIAL = np.diag([-1.0, -1.0, 1.0])
SAGITTAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])


def small_study(shape=(8, 6, 5), times=(0, 90, 150, 215), axes=AXIAL, origin=(30, 20, -10), rng=0):
    """Noise, so that any misplaced voxel shows. `axes` has RAS unit vectors as its columns."""
    signal = np.random.default_rng(rng).integers(50, 1000, (len(times), *shape), np.uint16)
    affine = np.eye(4)
    affine[:3] = np.column_stack([axes * [0.75, 0.625, 2.0], origin])
    return Study(signal, Grid(shape, affine), np.array(times, float))


def write_nifti(study, path):
    nibabel.save(nibabel.Nifti1Image(np.moveaxis(study.signal[:], 0, -1), study.affine), path)
    return path


def write_nifti_frames(study, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(study.signal[:]):
        nibabel.save(nibabel.Nifti1Image(frame, study.affine), folder / f"t{number}.nii.gz")
    return folder


def write_nrrd(study, path):
    return write_nrrd_array(study.signal[:], study.affine, path)


def write_nrrd_array(voxels, affine, path, **fields):
    """As 3D Slicer does: in LPS, with any frames or layers first."""
    directions = affine[:3, :3].T * LPS_TO_RAS
    listed = voxels.ndim - 3
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list"] * listed + ["domain"] * 3,
        "space directions": np.vstack([np.full((listed, 3), np.nan), directions]),
        "space origin": affine[:3, 3] * LPS_TO_RAS,
    }
    nrrd.write(str(path), voxels, header | fields)
    return path


def write_dicom(study, folder, layout="series-a-frame", **options):
    """In one of `LAYOUTS`. The options are those of `classic_slices`."""
    if layout.startswith("enhanced"):
        return save(enhanced_files(classic_slices(study, layout, **options)), folder)
    return save(classic_slices(study, layout, **options), folder)


def classic_slices(
    study, layout="series-a-frame", *, clock="AcquisitionTime", start_s=36_000, series=2, **tags
):
    """A dataset a slice, frame by frame, to change at will and then `save`.

    `clock` is the one attribute that advances, or None. `series` is the first series' number,
    and `tags` are attributes for every slice.
    """
    signal = np.asarray(study.signal[:]).astype("<u2")
    spacing = study.grid.spacing_mm
    cosines = (study.affine[:3, :2] / spacing[:2]).T * LPS_TO_RAS
    slices = []
    for frame, seconds in enumerate(study.start_times):
        offset = {"series-a-frame": frame, "enhanced-a-frame": frame, "pre-and-dynamic": frame > 0}
        number = series + int(offset.get(layout, 0))
        for k in range(signal.shape[3]):
            dataset = _common(number, _time(start_s))
            dataset.InstanceNumber = len(slices) + 1
            dataset.ImagePositionPatient = _decimals(study.grid.to_ras([0, 0, k]) * LPS_TO_RAS)
            dataset.ImageOrientationPatient = _decimals(cosines.ravel())
            dataset.PixelSpacing = _decimals(spacing[1::-1])
            dataset.SliceThickness = round(2 * spacing[2], 3)  # interpolated slices overlap
            dataset.Columns, dataset.Rows = signal.shape[1:3]
            dataset.PixelData = signal[frame, :, :, k].T.tobytes()
            if clock == "TriggerTime":
                dataset.TriggerTime = round(1000 * seconds)
            elif clock:
                date = "20000101" if clock.endswith("DateTime") else ""
                setattr(dataset, clock, date + _time(start_s + seconds))
            dataset.update(tags)
            slices.append(dataset)
    return slices


def _common(number, time):
    dataset = Dataset()
    dataset.update(
        {
            "SOPClassUID": MRImageStorage,
            "SOPInstanceUID": generate_uid(),
            "StudyInstanceUID": "2.25.1",
            "FrameOfReferenceUID": "2.25.2",
            "SeriesInstanceUID": f"2.25.3.{number}",
            "SeriesNumber": number,
            "SeriesDescription": "dynamic",
            "ImageType": ["ORIGINAL", "PRIMARY", "M"],
            "Modality": "MR",
            "Manufacturer": "SIEMENS",
            "MagneticFieldStrength": 1.5,
            "ScanningSequence": "GR",
            "ScanOptions": "FS",
            "RepetitionTime": 4.5,
            "EchoTime": 1.6,
            "FlipAngle": 10,
            "StudyDate": "20000101",
            "PatientBirthDate": "19370405",
            "PatientSex": "F",
            "SamplesPerPixel": 1,
            "PhotometricInterpretation": "MONOCHROME2",
            "BitsAllocated": 16,
            "BitsStored": 16,
            "HighBit": 15,
            "PixelRepresentation": 0,
        }
        | dict.fromkeys(("StudyTime", "SeriesTime", "AcquisitionTime", "ContentTime"), time)
        | dict.fromkeys(("PatientID", "AccessionNumber", "StudyID", "InstitutionName"), IDENTITY)
        | dict.fromkeys(("PatientName", "ReferringPhysicianName"), f"{IDENTITY}^")
    )
    return dataset


def _time(seconds):
    minutes, seconds = divmod(seconds % 86_400, 60)
    return f"{int(minutes // 60):02}{int(minutes % 60):02}{seconds:09.6f}"


def _decimals(values):
    return [f"{value:.8g}" for value in values]


_GROUPS = {
    "PlanePositionSequence": ("ImagePositionPatient",),
    "PlaneOrientationSequence": ("ImageOrientationPatient",),
    "PixelMeasuresSequence": ("PixelSpacing", "SliceThickness"),
    "PixelValueTransformationSequence": ("RescaleSlope", "RescaleIntercept"),
}


def enhanced_files(slices):
    """An enhanced multi-frame dataset for each series of these classic slices."""
    files = []
    for number in dict.fromkeys(item.SeriesNumber for item in slices):
        own = [item for item in slices if item.SeriesNumber == number]
        dataset = Dataset()
        dataset.update({element.tag: element for element in own[0]})
        for keyword in ("AcquisitionTime", *(name for names in _GROUPS.values() for name in names)):
            dataset.pop(keyword, None)
        dataset.PerFrameFunctionalGroupsSequence = list(map(_frame_groups, own))
        dataset.SharedFunctionalGroupsSequence = [Dataset()]
        dataset.NumberOfFrames = len(own)
        dataset.SOPClassUID = EnhancedMRImageStorage
        dataset.PixelData = b"".join(item.PixelData for item in own)
        files.append(dataset)
    return files


def _frame_groups(item):
    contents = {
        sequence: {keyword: item.get(keyword) for keyword in keywords if keyword in item}
        for sequence, keywords in _GROUPS.items()
    }
    contents["MRImageFrameTypeSequence"] = {"FrameType": item.ImageType}
    contents["FrameContentSequence"] = {
        "FrameAcquisitionDateTime": f"20000101{item.AcquisitionTime}"
    }
    groups = Dataset()
    for sequence, values in contents.items():
        content = Dataset()
        content.update(values)
        setattr(groups, sequence, [content])
    return groups


def save(datasets, folder, syntax=ExplicitVRLittleEndian, prefix=""):
    """A subfolder a series, with files numbered in the order given."""
    for number, dataset in enumerate(datasets):
        path = Path(folder, f"series{dataset.SeriesNumber}", f"{prefix}{number:04}.dcm")
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.save_as(path, enforce_file_format=True)
    return folder


def compress(folder, syntax):
    """Rewrite each DICOM file of the folder in this transfer syntax."""
    for path in Path(folder).rglob("*.dcm"):
        dataset = dcmread(path)
        _compress_with_gdcm(str(path), str(syntax))
        # GDCM also rewrites the geometry, so only its pixels are taken.
        dataset["PixelData"] = dcmread(path)["PixelData"]
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.save_as(path)
    return folder


def _compress_with_gdcm(name, syntax):
    reader = gdcm.ImageReader()
    reader.SetFileName(name)
    assert reader.Read()
    change = gdcm.ImageChangeTransferSyntax()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(syntax)))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer = gdcm.ImageWriter()
    writer.SetFileName(name)
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
