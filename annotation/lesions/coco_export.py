"""Shapes and marks as a COCO file, in the pixels of the files that were imported."""

import json
from collections.abc import Iterable, Iterator
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
from django.http import StreamingHttpResponse

from annotation.chunks import in_chunks
from annotation.errors import Refusal
from annotation.export.columns import GRADE_COLUMNS, Row, pseudonymise, queried_row
from annotation.export.grade_rows import PHOTOGRAPH, GradeTable
from annotation.export.photograph_rows import Table
from annotation.export.pseudonyms import RowSubject
from annotation.export.responses import attachment, stamp
from annotation.export.selection import NO_ATTRIBUTES, RowLevel, Selection
from annotation.export.tables import export_table
from annotation.lesions.coco import MARKS, Exif, orientation_of
from annotation.lesions.placing import UPRIGHT, Size, crop_of
from annotation.lesions.shapes import Shape, extremes, is_drawing, polygon_of, rounded
from annotation.models import Grade, Photograph, Project, User
from annotation.photographs.field_masks import Marks, marks_outline_of
from annotation.protocols.question_types.shapes import drawn
from annotation.protocols.schema import Protocol
from methods.stats.overlap import area

CHUNK = 500
LEVELS = {
    RowLevel.IMAGE.value: "Final labels",
    RowLevel.GRADE.value: "Each grade, with its marks",
}
MARK = "mark"
MARK_SIZE = 0.01
"""How wide a dot a mark is given, as a share of the photograph's shorter side."""
VISIBLE = 2
"""COCO's code for a keypoint that is labelled and can be seen."""
OF_PHOTOGRAPH = ("photograph", "camera", "patient", "visit", "eye", "field", "split", "resolution")
OF_GRADE = ("grader", "reading_stage", "reading_purpose", "reading_counts")


class _Drawing(NamedTuple):
    """What one label or grade has drawn. It becomes one of the file's images."""

    id: int
    photograph: Photograph
    described: Row
    shapes: dict[str, list[Shape]]
    """By supercategory."""


def export_coco(*, actor: User | None, project: Project, given: dict[str, Any]) -> Iterator[bytes]:
    """The file's blocks. `given` has a `Selection`'s values, and perhaps an `exif`."""
    selection = Selection.among(given | {"attributes": NO_ATTRIBUTES})
    protocols = [version.protocol for version in project.protocol_versions.order_by("number")]
    by_grade = selection.level == RowLevel.GRADE
    if not by_grade and not any(drawn(protocol.questions) for protocol in protocols):
        raise Refusal(
            "The protocol asks for no shapes, so the labels have none. Graders' marks are in the "
            "export of each grade (--level grade)."
        )
    table = export_table(actor=actor, project=project, selection=selection, format="coco")
    file = _CocoFile(table, protocols, Exif(given.get("exif") or Exif.APPLIED))
    # A damaged original must be a refusal, and not a download that breaks off.
    return iter(list(file)) if file.exif == Exif.IGNORED else iter(file)


def coco_response(*, actor: User, project: Project, given: dict[str, Any]) -> StreamingHttpResponse:
    blocks = export_coco(actor=actor, project=project, given=given)
    return attachment(f"{project.slug}-coco.json", "application/json", blocks)


class _CocoFile:
    def __init__(self, table: Table, oldest_first: list[Protocol], exif: Exif) -> None:
        self.table, self.exif, self.protocol = table, exif, oldest_first[-1]
        self.categories = _categories(oldest_first, marks=isinstance(table, GradeTable))
        self.questions = list(dict.fromkeys(name for name, _ in self.categories if name != MARKS))

    def __iter__(self) -> Iterator[bytes]:
        """The annotations, which are most of it, are written first and never all held."""
        head = {"info": self._info(), "licenses": [], "categories": [*self.categories.values()]}
        yield f'{json.dumps(head)[:-1]}, "annotations": ['.encode()
        images: list[str] = []
        for chunk in in_chunks(enumerate(self._annotations(images), 1), CHUNK):
            lines = ",\n".join(json.dumps({"id": id} | each) for id, each in chunk)
            yield f"{'' if chunk[0][0] == 1 else ','}\n{lines}".encode()
        yield ('], "images": [\n' + ",\n".join(images) + "]}").encode()

    def _info(self) -> dict[str, str]:
        return {
            "description": self.table.project.name,
            "contributor": f"Retiloop {metadata.version('retiloop')}",
            "date_created": stamp(self.table.as_of),
            "exif_orientation": self.exif,
        }

    def _annotations(self, images: list[str]) -> Iterator[dict[str, Any]]:
        """Every annotation. It adds each image to `images` on its way."""
        for id, photograph, described, shapes in self._drawings():
            frame = photograph.width, photograph.height
            turn = orientation_of(photograph) if self.exif == Exif.IGNORED else UPRIGHT
            width, height = size = turn.stored_size(frame)
            questions = [name for name in shapes if name != MARKS]
            image = {"id": id, "width": width, "height": height, "questions": questions}
            images.append(json.dumps(image | described))
            for name, theirs in shapes.items():
                for shape in theirs:
                    ids = {
                        "image_id": id,
                        "category_id": self.categories[name, shape["class"]]["id"],
                    }
                    yield ids | _geometry(turn.to_stored(shape, frame), size)

    def _drawings(self) -> Iterator[_Drawing]:
        table = self.table
        if isinstance(table, GradeTable):
            for chunk in in_chunks(_once_each(table), CHUNK):
                yield from self._of_grades(table, {row["photograph"]: row for row in chunk})
            return
        answered = ((row, shapes) for row in table if (shapes := self._shapes_in(row)))
        for labels in in_chunks(answered, CHUNK):
            ids = [row["photograph"] for row, _ in labels]
            photographs = Photograph.objects.only("width", "height", "original", "sha256").in_bulk(
                ids
            )
            for row, shapes in labels:
                if photograph := photographs.get(
                    row["photograph"]
                ):  # It may just have been erased.
                    yield _Drawing(photograph.pk, photograph, _described(row), shapes)

    def _of_grades(self, table: GradeTable, rows: dict[int, Row]) -> Iterator[_Drawing]:
        """The table has rows only for the photographs whose grades its reader may see."""
        given = Grade.objects.standing().live().filter(created_at__lte=table.as_of)
        records = given.filter(**{f"{PHOTOGRAPH}__in": list(rows)}).values_list(
            *(column.value for column in GRADE_COLUMNS), "pk", PHOTOGRAPH, "answers", "marks"
        )
        drew = [each for each in records.order_by("pk") if each[-1] or self._shapes_in(each[-2])]
        photographs = Photograph.objects.in_bulk({each[-3] for each in drew})
        row_of, replaced = queried_row(GRADE_COLUMNS), table.to_pseudonymise(GRADE_COLUMNS)
        for *values, pk, photograph_id, answers, marks in drew:
            if photograph := photographs.get(photograph_id):
                row, shapes = row_of(values), self._shapes_in(answers)
                pseudonymise(row, replaced, RowSubject(table.project, photograph_id, ""))
                described = _described(rows[photograph_id]) | {name: row[name] for name in OF_GRADE}
                shapes |= {MARKS: _as_points(marks, photograph)} if marks else {}
                yield _Drawing(pk, photograph, described, shapes)

    def _shapes_in(self, answers: Row) -> dict[str, list[Shape]]:
        given = {name: answers[name] for name in self.questions if is_drawing(answers.get(name))}
        return self.protocol.without_aliases(given) if given else {}


def _once_each(rows: Iterable[Row]) -> Iterator[Row]:
    seen = set()
    for row in rows:
        if row["photograph"] not in seen:
            seen.add(row["photograph"])
            yield row


def _described(row: Row) -> Row:
    return {"file_name": row["file"]} | {name: row[name] for name in OF_PHOTOGRAPH}


def _categories(oldest_first: list[Protocol], *, marks: bool) -> dict[tuple[str, str], Row]:
    """By question and class. A new version of the protocol changes no earlier class's id."""
    newest = {question.name: question for question in drawn(oldest_first[-1].questions)}
    classes = {}
    for question in (each for protocol in oldest_first for each in drawn(protocol.questions)):
        for each in question.classes:
            current = newest.get(question.name, question).class_named(each.value) or each
            classes[question.name, current.value] = current.label, current.shape
    if marks:
        classes[MARKS, MARK] = "Mark", "point"
    return {
        (name, value): {"id": id, "name": value, "supercategory": name, "label": label}
        | ({"keypoints": [value], "skeleton": []} if shape == "point" else {})
        for id, ((name, value), (label, shape)) in enumerate(classes.items(), 1)
    }


def _as_points(marks: Marks, photograph: Photograph) -> list[Shape]:
    crop = crop_of(photograph, marks_outline_of(photograph))
    frame = photograph.width, photograph.height
    points = crop.pixels(np.array([(mark["x"], mark["y"]) for mark in marks])).clip(0, frame)
    size = MARK_SIZE * min(frame)
    return [
        {"class": MARK, "shape": "point", "points": [at], "size": size} for at in rounded(points)
    ]


def _geometry(shape: Shape, size: Size) -> dict[str, Any]:
    """Every shape has a box and a polygon, so that tools for detection and for masks both work."""
    polygon = polygon_of(shape).clip(0, size)
    lowest, highest = extremes(polygon)
    corner, sides = rounded([lowest, highest - lowest])
    geometry = {
        "bbox": corner + sides,
        "segmentation": [np.ravel(rounded(polygon)).tolist()],
        "area": round(area(polygon), 2),
        "iscrowd": 0,
    }
    if shape["shape"] == "point":
        return geometry | {"keypoints": [*shape["points"][0], VISIBLE], "num_keypoints": 1}
    return geometry
