"""A COCO file as a sheet of grades, with a row for each of its images."""

import codecs
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from annotation.errors import Refusal
from annotation.grading.imported import ImportedLabel
from annotation.importing.report import ImportReport, Outcome, counted
from annotation.importing.sheets.columns import Sheet, read_sheet
from annotation.importing.sheets.graded_rows import GradedRow, graded_rows
from annotation.importing.sheets.legend import Legend, LegendValue, legends
from annotation.lesions.coco import MARKS, Exif, orientation_of
from annotation.lesions.placing import UPRIGHT, Orientation, Size, placed
from annotation.lesions.shapes import extremes, rectangle, rounded
from annotation.models import Photograph, Project
from annotation.protocols.question_types.shapes import ShapeClass, Shapes, drawn
from annotation.protocols.schema import Answers, Protocol
from imaging.details import label_studio, tables
from imaging.details.cells import LONGEST, told, word
from imaging.details.columns import Column
from imaging.details.faults import Faults
from imaging.details.options import Options
from imaging.details.tables import Row

OVERHANG = 2
"""By how many pixels a shape may cross the frame's edge, as drawing tools let it. It is trimmed."""
DETAILS = {"file": "file_name", "camera": "camera", "grader": "grader"}
"""The meanings of a sheet's columns that an image can have, each with its key."""

CATEGORIES = "categories"
"""The heading under which they are explained, and by which an earlier grader is named."""

Id = Annotated[str, Field(coerce_numbers_to_str=True)]
Numbers = list[FiniteFloat]


class _Image(BaseModel):
    id: Id
    file_name: Id
    width: int | None = None
    height: int | None = None
    camera: Any = ""
    grader: Any = ""
    questions: list[str] | None = None
    """In Retiloop's own files, those that were answered."""


class _Category(BaseModel):
    id: Id
    name: Id
    supercategory: Any = ""


class _Annotation(BaseModel):
    id: Any = None
    image_id: Id
    category_id: Id
    bbox: Numbers | None = None
    segmentation: list[Numbers] | dict[str, Any] | None = None
    keypoints: Numbers | None = None


class _Coco(BaseModel):
    info: Any = None
    images: list[_Image] = Field(min_length=1)
    categories: list[_Category]
    annotations: list[_Annotation]


@dataclass(frozen=True)
class CocoSheet(Sheet):
    coco: _Coco
    images: dict[Row, _Image]

    @cached_property
    def questions(self) -> list[Shapes]:
        return drawn(self.protocol.questions)

    @cached_property
    def grader(self) -> str:
        """Who drew it all, if that is said as for a column: `categories=lesions@NAME`."""
        return self.options.columns.get(CATEGORIES, "").partition("@")[2].strip()

    @cached_property
    def classes(self) -> dict[str, tuple[Shapes, ShapeClass] | None]:
        """What each category stands for, by its id: None if left out, and absent if not known."""
        found: dict[str, tuple[Shapes, ShapeClass] | None] = {}
        for category in self.coco.categories:
            own_first = sorted(self.questions, key=lambda each: each.name != category.supercategory)
            said = [(q, told(self.options, q.name).get(word(category.name))) for q in own_first]
            meant = [(question, text) for question, text in said if text is not None]
            if category.supercategory == MARKS or (meant and not any(text for _, text in meant)):
                found[category.id] = None
            for question, text in meant or [(each, category.name) for each in own_first]:
                if known := _class_called(question, text):
                    found.setdefault(category.id, (question, known))
        return found

    @cached_property
    def annotations(self) -> dict[str, list[_Annotation]]:
        """By image id."""
        by_image = defaultdict(list)
        for annotation in self.coco.annotations:
            by_image[annotation.image_id].append(annotation)
        return by_image

    @cached_property
    def answered(self) -> dict[str, Shapes]:
        """The questions for which the file has a category, by name."""
        return {each[0].name: each[0] for each in self.classes.values() if each}

    def labels(
        self, project: Project, report: ImportReport
    ) -> list[tuple[GradedRow, ImportedLabel]]:
        """The label of each image that names a photograph. Any fault refuses the whole file."""
        self._refuse_unknown_categories()
        faults, found = Faults(), []
        rows = [row for row in graded_rows(project, self, faults, report) if row.photographs]
        stored = Photograph.objects.only("width", "height", "original", "sha256")
        photographs = stored.in_bulk([row.photographs[0].pk for row in rows])
        for row in rows:
            [(pk, name, _)] = row.photographs
            with faults.at(f"{row.row.place} ({name})"):
                if label := self._label(row.row, photographs[pk], self.grader or row.grader):
                    found.append((row, label))
                else:
                    report.add(f"{row.row.place}: {name}", Outcome.NO_ANSWERS)
        faults.refuse_if_any()
        return found

    def _refuse_unknown_categories(self) -> None:
        used = {annotation.category_id for annotation in self.coco.annotations}
        unknown = [c.name for c in self.coco.categories if c.id in used - self.classes.keys()]
        if unknown or not self.answered:
            name, question = (unknown or ["CATEGORY"])[0], self.questions[0]
            values = ", ".join(each.value for asked in self.questions for each in asked.classes)
            fault = f"The category “{name}” is none" if unknown else "No category is one"
            raise Refusal(
                f"{fault} of {values}. Say what it means (--value '{question.name}:{name}=…'), "
                "or leave it out, with nothing after the equals sign."
            )

    def _label(self, row: Row, photograph: Photograph, grader: str) -> ImportedLabel | None:
        """What a row says of its photograph. An image without annotations has no lesions."""
        image, frame = self.images[row], (photograph.width, photograph.height)
        asked = self.answered if image.questions is None else image.questions
        given: Answers = {name: [] for name in self.answered if name in asked}
        theirs = self.annotations.get(image.id, [])
        kept = [(each, meant) for each in theirs if (meant := self.classes[each.category_id])]
        turn = self._orientation(image, photograph) if kept else UPRIGHT
        for annotation, (question, known) in kept:
            for points in _geometry(annotation, known):
                within = _trimmed(annotation, points, turn.stored_size(frame))
                shape = {"class": known.value, "points": rounded(turn.to_upright(within, frame))}
                given.setdefault(question.name, []).append(shape)
        if not given:
            return None
        clean = {name: self.answered[name].clean(shapes) for name, shapes in given.items()}
        answers = placed(self.protocol, self.protocol.with_implied(clean), frame)
        covers = [name for name in self.protocol.question_names if name in answers]
        return ImportedLabel(answers, covers, grader)

    def _orientation(self, image: _Image, photograph: Photograph) -> Orientation:
        """How its coordinates are turned upright: as it is said, or as only its size allows."""
        frame, info = (photograph.width, photograph.height), self.coco.info
        said = self.options.exif or (isinstance(info, dict) and info.get("exif_orientation"))
        turns = {UPRIGHT} if said == Exif.APPLIED else {orientation_of(photograph)}
        turns |= set() if said == Exif.IGNORED else {UPRIGHT}
        if image.width and image.height:
            turns = {
                each for each in turns if each.stored_size(frame) == (image.width, image.height)
            }
        if not turns:
            raise Refusal(
                f"it is {image.width} by {image.height} pixels, but the photograph is "
                f"{photograph.width} by {photograph.height} when upright. Shapes must be in the "
                "pixels of the file that was imported, neither resized nor cropped."
            )
        if len(turns) > 1:
            raise Refusal(
                "its file has an EXIF orientation. Say whether the tool that drew the shapes "
                "turned the picture by it (--exif applied), or not (--exif ignored)."
            )
        return turns.pop()


def read_grades(file: IO[bytes], protocol: Protocol, options: Options) -> Sheet:
    """Read a COCO file, or any other sheet."""
    tables.check_size(file.seek(0, io.SEEK_END))
    file.seek(0)
    if not re.match(rb'\s*\{\s*["}]', file.read(1000).removeprefix(codecs.BOM_UTF8)):
        return read_sheet(file, protocol, options)
    file.seek(0)
    coco = _parse(tables.decode(file.read()))
    if not (questions := drawn(protocol.questions)):
        raise Refusal(
            "The protocol asks for no shapes. Publish a version that does, and try again."
        )
    if unknown := sorted(options.values.keys() - {question.name for question in questions}):
        raise Refusal(f"Values are given for “{unknown[0]}”, which is no question of shapes.")
    for heading, meaning in options.columns.items():
        name, _, grader = meaning.partition("@")
        is_known = heading == CATEGORIES and name in (question.name for question in questions)
        if not is_known or len(grader) > LONGEST["grader"]:
            raise Refusal(
                f"A COCO file has no columns but “{CATEGORIES}”, which can mean "
                f"{questions[0].name} or {questions[0].name}@GRADER."
            )
    # Other tools have a `camera` too, so these keys are read only from Retiloop's own files.
    is_ours = all(image.questions is not None for image in coco.images)
    details = DETAILS if is_ours else {"file": DETAILS["file"]}
    columns = [Column(i, key, name, name) for i, (name, key) in enumerate(details.items())]
    images = {
        Row(
            f"Image {image.id}", [str(getattr(image, key) or "") for key in details.values()]
        ): image
        for image in coco.images
    }
    sheet = CocoSheet(columns, list(images), options, file.tell(), [], protocol, coco, images)
    sheet.notes.extend(_notes(sheet))
    return sheet


def explain_grades(sheet: Sheet) -> list[Legend]:
    """How a sheet is being read. Of a COCO file, that is what each category stands for."""
    if not isinstance(sheet, CocoSheet):
        return legends(sheet)
    counts = Counter(annotation.category_id for annotation in sheet.coco.annotations)
    found = []
    for question in sheet.questions:
        values = []
        for category in sheet.coco.categories:
            known, count = sheet.classes.get(category.id), counts[category.id]
            if known and known[0] is question:
                values.append(LegendValue(category.name, count, known[1].value))
            elif not known and count and category.supercategory != MARKS:
                read_as = "" if category.id in sheet.classes else None
                values.append(LegendValue(category.name, count, read_as))
        choices = {each.value: each.label for each in question.classes}
        meaning = "@".join(filter(None, [question.name, sheet.grader]))
        found.append(Legend(CATEGORIES, meaning, question.name, [], choices, values, fixed=True))
    return [legend for legend in found if legend.values]


def _parse(text: str) -> _Coco:
    if text.count("{") + text.count("[") > label_studio.MAX_OBJECTS:
        limit = f"{label_studio.MAX_OBJECTS:,} JSON objects"
        raise Refusal(f"The COCO file is over the limit of {limit}. Split it.")
    try:
        coco = _Coco.model_validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in problem["loc"][:3])
        raise Refusal(f"This is not a COCO file ({where}{problem['msg']}).") from None
    parts: dict[str, list[Any]] = {"image": coco.images, "category": coco.categories}
    for kind, listed in parts.items():
        ids = Counter(each.id for each in listed)
        if twice := [id for id, count in ids.items() if count > 1]:
            raise Refusal(f"The COCO file has the {kind} id {twice[0]} twice.")
        for annotation in coco.annotations:
            if (id := getattr(annotation, f"{kind}_id")) not in ids:
                raise Refusal(f"An annotation is of the {kind} {id}, which the file does not list.")
    return coco


def _notes(sheet: CocoSheet) -> Iterator[str]:
    found = {(each[0].name, each[1].value) for each in sheet.classes.values() if each}
    for name, question in sheet.answered.items():
        if absent := [each.value for each in question.classes if (name, each.value) not in found]:
            listed = ", ".join(absent)
            yield f"No category stands for these {name}, so they count as absent: {listed}."
    yield (
        "A photograph that has no label yet gets one of shapes alone, and leaves the queue. "
        "Import its other grades too, or reopen it."
    )
    ignored = {id for id, known in sheet.classes.items() if not known}
    if count := sum(annotation.category_id in ignored for annotation in sheet.coco.annotations):
        yield f"Left out {counted(count, 'annotation')} of categories that stand for no class."


def _class_called(question: Shapes, text: str) -> ShapeClass | None:
    spellings = ((each, (each.value, each.label, *each.aliases)) for each in question.classes)
    return next((each for each, texts in spellings if word(text) in map(word, texts)), None)


def _geometry(annotation: _Annotation, known: ShapeClass) -> list[np.ndarray]:
    """The points of each shape that an annotation gives, in the form that its class takes."""
    segmentation, box, keypoints = annotation.segmentation, annotation.bbox, annotation.keypoints
    flat = segmentation if isinstance(segmentation, list) else []
    if (
        any(len(each) % 2 for each in flat)
        or len(box or ()) not in (0, 4)
        or len(keypoints or ()) % 3
    ):
        raise _fault(annotation, "has a wrong number of coordinates")
    polygons = [np.reshape(each, (-1, 2)) for each in flat if len(each) >= 6]
    labelled = [each[None, :2] for each in np.reshape(keypoints or [], (-1, 3)) if each[2]]
    if known.shape == "point" and labelled:
        return labelled
    if known.shape == "outline" and polygons:
        return polygons
    if known.shape == "outline" and isinstance(segmentation, dict):
        raise _fault(annotation, "is a run-length mask. Export the masks as polygons")
    if not box and not polygons:
        raise _fault(annotation, "has no box and no polygon")
    corners = np.reshape(box, (2, 2)).cumsum(axis=0) if box else extremes(np.concatenate(polygons))
    if known.shape == "point":
        return [corners.mean(axis=0, keepdims=True)]
    return [corners if known.shape == "box" else rectangle(corners)]


def _trimmed(annotation: _Annotation, points: np.ndarray, size: Size) -> np.ndarray:
    within = points.clip(0, size)
    if abs(points - within).max() > OVERHANG:
        raise _fault(annotation, f"lies outside the photograph, of {size[0]} by {size[1]} pixels")
    return within


def _fault(annotation: _Annotation, problem: str) -> Refusal:
    which = "an annotation" if annotation.id is None else f"annotation {annotation.id}"
    return Refusal(f"{which} {problem}.")
