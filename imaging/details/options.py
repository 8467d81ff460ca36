"""What the person importing tells us about their files."""

from dataclasses import dataclass, field

DATE_ORDERS = ["day-first", "month-first"]


@dataclass(frozen=True)
class Options:
    camera: str = ""
    cohort: str = ""
    pattern: str = ""
    """Details in file names, such as `{patient}_{eye}`."""
    columns: dict[str, str] = field(default_factory=dict)
    """From a heading to its meaning."""
    values: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each question or detail, from what the sheet says to what that means."""
    folder: str = ""
    """The sheet speaks only of files in this folder."""
    prefix: str = ""
    """What the files' names begin with, and the sheet leaves out."""
    tab: str = ""
    dates: str = ""
    exif: str = ""
    """Whether a COCO file's maker `applied` or `ignored` the pictures' EXIF orientations."""
    loose_paths: bool = False
    """The sheet's folders need not be those that the files are in."""
    unlisted: bool = False
    """Take pictures that the sheet or pattern does not cover."""
    override_tags: bool = False
    """A detail that contradicts a DICOM tag is taken, and is no fault."""
    replace: bool = False
    """A sheet of details corrects those that are stored."""
    name: str = ""
    """Of the model whose predictions the sheet holds. The next three are about it too."""
    threshold: str = ""
    """Such as `0.4`, or `referable=0.4 any_dr=0.3`."""
    out_of: int | None = None
    test_only: bool = False
    dry_run: bool = False
