"""Label Studio's JSON export of image choices, as a sheet with a row for each annotation."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from pydantic import BaseModel, TypeAdapter, ValidationError

from annotation.errors import Refusal

MAX_OBJECTS = 2_000_000


class Value(BaseModel):
    choices: list[str] = []


class Control(BaseModel):
    from_name: str = ""
    value: Value = Value()


class Annotator(BaseModel):
    email: str


class Annotation(BaseModel):
    result: list[Control]
    completed_by: Annotator | int | None = None
    was_cancelled: bool = False
    ground_truth: bool = False

    @property
    def grader(self) -> str:
        """Nobody, for ground truth: that is a final grade."""
        who = self.completed_by
        if self.ground_truth or who is None:
            return ""
        return who.email if isinstance(who, Annotator) else f"Annotator {who}"


class Task(BaseModel):
    id: int
    data: dict[str, Any]
    annotations: list[Annotation] = []


def lines(text: str) -> Iterator[tuple[str, list[str]]]:
    if text.count("{") + text.count("[") > MAX_OBJECTS:
        raise Refusal(f"The export is over the limit of {MAX_OBJECTS:,} JSON objects. Split it.")
    try:
        tasks = TypeAdapter(list[Task]).validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}: " for part in problem["loc"][1:])
        raise Refusal(
            f"This is not Label Studio's JSON export ({where}{problem['msg']}). "
            "In Label Studio, choose Export and then JSON."
        ) from None
    records = [(f"Task {task.id}", record) for task in tasks for record in _records(task)]
    header = list(dict.fromkeys(name for _, record in records for name in record))
    yield "", header
    for place, record in records:
        yield place, [record.get(name, "") for name in header]


def _records(task: Task) -> Iterator[dict[str, str]]:
    # The labelling configuration names the picture's field. Its templates call it "image".
    address = task.data.get("image") or next(iter(task.data.values()), "")
    file = {"file": _file_name(str(address))}
    finished = [each for each in task.annotations if not each.was_cancelled]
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
    # An upload is filed under the project's number, with eight random digits before its name.
    return re.sub(r"^/?(data/)?upload/\d+/([0-9a-f]{8}-)?", "", unquote(parts.path))
