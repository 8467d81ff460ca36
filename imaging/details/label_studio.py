"""Label Studio's JSON export of image choices, as a sheet with a row for each annotation."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from pydantic import BaseModel, TypeAdapter, ValidationError

from imaging.details.errors import Refusal
from imaging.details.text import counted

MAX_OBJECTS = 2_000_000

_UPLOAD = re.compile(r"(?:^|/)(?:data/upload|upload/\d+|data/upload/\d+)/([^/]+)$")
_PREFIX = re.compile(r"^[0-9a-f]{8}-")
# Seven random letters and digits, and not words such as "macular" or "LeftEye".
_SUFFIX = re.compile(r"_(?![A-Z\d]{7}|(?:[A-Z]?[a-z]{2,}){1,3}\d*\.)[A-Za-z\d]{7}(?=\.\w+$)")


class ControlValue(BaseModel):
    choices: list[str] = []


class Control(BaseModel):
    from_name: str = ""
    value: ControlValue = ControlValue()


class Annotator(BaseModel):
    email: str


class AnnotationReview(BaseModel):
    id: int = 0
    accepted: bool = True


class Annotation(BaseModel):
    result: list[Control]
    completed_by: Annotator | int | None = None
    was_cancelled: bool = False
    ground_truth: bool = False
    reviews: list[AnnotationReview] | None = None
    last_action: str | None = None

    @property
    def grader(self) -> str:
        """The annotator's name.

        It is never empty, since a grade without a grader overrules the others.

        Ground truth must not: Label Studio marks every annotation that is imported into it so,
        under the name of whoever imported it.
        """
        who = self.completed_by
        name = who.email if isinstance(who, Annotator) else f"Annotator {who or 'unknown'}"
        return f"{name} (ground truth)" if self.ground_truth else name

    @property
    def rejected(self) -> bool:
        if self.last_action in ("accepted", "fixed_and_accepted", "rejected"):
            return self.last_action == "rejected"
        reviews = sorted(self.reviews or [], key=lambda review: review.id)
        return bool(reviews) and not reviews[-1].accepted


class LabelStudioTask(BaseModel):
    id: int
    data: dict[str, Any]
    annotations: list[Annotation] = []


def read(text: str) -> tuple[list[tuple[str, list[str]]], list[str]]:
    """The header and rows, each with its place, and notes on what was left out."""
    if text.count("{") + text.count("[") > MAX_OBJECTS:
        raise Refusal(f"The export is over the limit of {MAX_OBJECTS:,} JSON objects. Split it.")
    try:
        tasks = TypeAdapter(list[LabelStudioTask]).validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in problem["loc"][1:])
        raise Refusal(
            f"This is not Label Studio's JSON export ({where}{problem['msg']}). "
            "In Label Studio, choose Export and then JSON."
        ) from None
    records = [(f"Task {task.id}", record) for task in tasks for record in _records(task)]
    header = list(dict.fromkeys(name for _, record in records for name in record))
    rows = [(place, [record.get(name, "") for name in header]) for place, record in records]
    rejected = sum(each.rejected for task in tasks for each in task.annotations)
    note = f"Left out {counted(rejected, 'annotation')} that a reviewer rejected."
    return [("", header), *rows], [note] if rejected else []


def _records(task: LabelStudioTask) -> Iterator[dict[str, str]]:
    # The labelling configuration names the picture's field. Its templates call it "image".
    address = task.data.get("image") or next(iter(task.data.values()), "")
    file = {"file": _file_name(str(address))}
    finished = [each for each in task.annotations if not (each.was_cancelled or each.rejected)]
    if not finished:
        yield file
    for annotation in finished:
        choices = {c.from_name: "|".join(c.value.choices) for c in annotation.result}
        yield file | {"grader": annotation.grader} | {k: v for k, v in choices.items() if v}


def _file_name(address: str) -> str:
    try:
        parts = urlsplit(address)
    except ValueError:
        return address
    if local := parse_qs(parts.query).get("d"):
        return local[0]
    return unquote(parts.path)


def uploaded_names(address: str) -> list[str]:
    """The names that a file uploaded to this address may have had, with the likeliest first.

    Label Studio puts eight random digits before a name. Its earlier releases put seven random
    characters after one that was taken.
    """
    if not (upload := _UPLOAD.search(unquote(address))):
        return []
    unprefixed = _PREFIX.sub("", upload[1])
    return [name.casefold() for name in (upload[1], unprefixed, _SUFFIX.sub("", unprefixed))]


def names_once_uploaded(name: str) -> set[str]:
    """Spaces become underscores and punctuation is dropped, as are accents sent from a Mac."""
    spellings = (unicodedata.normalize(form, name.strip()) for form in ("NFC", "NFD"))
    kept = {re.sub(r"[^-\w.]", "", each.replace(" ", "_")).casefold() for each in spellings}
    return kept - {"", ".", ".."}
