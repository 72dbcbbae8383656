"""From a folder of DICOM files to a time series."""
