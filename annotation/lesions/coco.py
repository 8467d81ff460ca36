"""What the export and the import of COCO files share."""

from django.db.models import TextChoices

from annotation.errors import Refusal
from annotation.lesions.placing import ORIENTATIONS, Orientation
from annotation.models import Photograph
from annotation.photographs.originals import open_original
from imaging.decoding.picture_file import exif_orientation
from imaging.errors import UnreadablePicture

MARKS = "unclassed marks"
"""The supercategory of graders' marks. No question can have this name."""


class Exif(TextChoices):
    """Whether coordinates are those of a picture that its EXIF orientation has turned upright."""

    APPLIED = "applied", "Applied, as by viewers and OpenCV"
    IGNORED = "ignored", "Ignored, as by Pillow and torchvision"


def orientation_of(photograph: Photograph) -> Orientation:
    """It reads the stored file, and refuses one that is damaged."""
    try:
        with open_original(photograph) as original:
            return ORIENTATIONS[exif_orientation(original)]
    except UnreadablePicture:
        raise Refusal(f"The stored file of photograph {photograph.pk} cannot be read.") from None
