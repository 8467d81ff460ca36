"""DICOM files as cameras write them."""

import io

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate


def dicom(pixels, *, frame=None, syntax=uid.ExplicitVRLittleEndian, **tags):
    """The bytes of an ophthalmic photograph, with these samples or this compressed `frame`."""
    pixels = np.asarray(pixels)
    colour, bits = pixels.ndim == 3, 8 * pixels.itemsize
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(
        {
            "SOPClassUID": uid.OphthalmicPhotography8BitImageStorage,
            "SOPInstanceUID": "1.2.3.4",
            "Modality": "OP",
            "PatientName": "SECRET^Name",
            "Rows": pixels.shape[0],
            "Columns": pixels.shape[1],
            "SamplesPerPixel": 3 if colour else 1,
            "PhotometricInterpretation": "RGB" if colour else "MONOCHROME2",
            "PlanarConfiguration": 0,
            "BitsAllocated": bits,
            "BitsStored": bits,
            "HighBit": bits - 1,
            "PixelRepresentation": 0,
            "PixelData": encapsulate([frame]) if frame else pixels.tobytes(),
        }
        | tags
    )
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def oct_volume():
    kind = uid.OphthalmicTomographyImageStorage
    scan = np.zeros((40, 40), np.uint8)
    return dicom(scan, SOPClassUID=kind, Modality="OPT", NumberOfFrames=2, PixelData=bytes(3200))
