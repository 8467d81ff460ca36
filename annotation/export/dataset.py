"""A data set in a ZIP: de-identified pictures in a folder for each split and class."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from django.utils.text import slugify

from annotation.errors import Refusal
from annotation.export.columns import ExportColumn, Row
from annotation.export.formats import as_csv, flattened, headers
from annotation.export.photograph_rows import Table
from annotation.models import Photograph, Snapshot
from annotation.photographs.originals import open_original
from annotation.protocols.schema import REFERABLE, Protocol
from imaging.decoding.picture_file import UnreadablePicture
from imaging.render import as_jpeg, render

ARCHIVE = "zip"
UNKNOWN = "unknown"
SMALLEST, LARGEST = 32, 20_000


@dataclass(frozen=True)
class Layout:
    classes: str = REFERABLE
    """The target or question that the folders stand for."""
    size: int = 1024
    """The pictures' longer side, at most."""

    def __post_init__(self) -> None:
        if not SMALLEST <= self.size <= LARGEST:
            raise Refusal(f"The pictures' size must be from {SMALLEST} to {LARGEST:,} pixels.")


def class_choices(protocol: Protocol) -> dict[str, str]:
    single = (question for question in protocol.questions if question.exclusive_options)
    return {each.name: each.label for each in protocol.targets} | {q.name: q.text for q in single}


def classes_of(protocol: Protocol, name: str) -> dict[str | None, str]:
    """Each answer's folder, whose name begins with its index. The last is for no answer."""
    if protocol.target_key(name) not in (choices := class_choices(protocol)):
        names = ", ".join(map(protocol.target_name, choices))
        raise Refusal(f"The classes can be those of: {names}.")
    labels: dict[str | None, str] = {"no": "no", "yes": "yes"}
    for question in protocol.questions:
        if question.name == name:
            labels = {each.value: slugify(each.label) for each in question.exclusive_options}
    labels[None] = UNKNOWN
    digits = len(str(len(labels) - 1))
    return {value: f"{index:0{digits}}_{labels[value]}" for index, value in enumerate(labels)}


def write_archive(
    file: IO[bytes],
    snapshot: Snapshot,
    table: Table,
    rows: list[Row],
    progress: Callable[[int, int], None],
) -> None:
    layout = Layout(**snapshot.layout)
    classes = classes_of(table.project.protocol, layout.classes)
    folders, column = list(classes.values()), table.project.protocol.target_name(layout.classes)
    splits: dict[str, list[Row]] = defaultdict(list)
    sums = []
    with ZipFile(file, "w") as archive:

        def add(name: str, content: bytes, method: int = ZIP_DEFLATED) -> None:
            archive.writestr(_entry(name), content, method)
            sums.append(f"{hashlib.sha256(content).hexdigest()}  {name}\n")

        for done, row in enumerate(rows):
            progress(done, len(rows))
            current: Row = table.project.protocol.without_aliases(row)
            folder = classes.get(current[column], classes[None])
            name = f"{folder}/{row['file']}.jpg"
            add(f"{row['split']}/{name}", _picture(row["photograph"], layout.size), ZIP_STORED)
            splits[row["split"]].append(row | {"file_name": name, "label": folders.index(folder)})
        for split, theirs in splits.items():
            add(f"{split}/metadata.jsonl", "".join(_metadata(table.columns, theirs)).encode())
            # torchvision numbers the folders that it finds, so a gap would shift the later classes.
            for folder in folders[: max(row["label"] for row in theirs) + 1]:
                archive.mkdir(f"{split}/{folder}")
        add("labels.csv", b"".join(as_csv(table.columns, rows)))
        add("protocol.yaml", table.project.protocol_version.source.encode())
        add("README.md", card(snapshot, table, splits, folders).encode())
        archive.writestr(_entry("SHA256SUMS"), "".join(sums), ZIP_DEFLATED)


def _picture(pk: int, size: int) -> bytes:
    photograph = Photograph.objects.select_related("camera").get(pk=pk)
    try:
        with open_original(photograph) as original:
            return as_jpeg(render(original, size, outline=photograph.shown_outline))
    except UnreadablePicture:
        raise Refusal(f"The stored file of photograph {pk} cannot be read.") from None


def _metadata(columns: list[ExportColumn], rows: list[Row]) -> Iterator[str]:
    """Values are text, since Hugging Face refuses a column that is null in only some splits."""
    names = headers(columns)
    for row, cells in zip(rows, flattened(columns, rows), strict=True):
        texts = ("" if cell is None else str(cell) for cell in cells)
        as_given = {name: row[name] for name in ("photograph", "file_name", "label")}
        yield json.dumps(dict(zip(names, texts, strict=True)) | as_given) + "\n"


def _entry(name: str) -> ZipInfo:
    entry = ZipInfo(name)
    entry.external_attr = 0o644 << 16
    return entry


CARD = """\
# {project}: {name}

{count:,} retinal photographs with their labels as of {as_of:%Y-%m-%d %H:%M} UTC, exported by
Retiloop {version}. The classes are those of `{classes}`.

{counts}

| | Photographs |
|---|---|
{tallies}

## Loading

`sha256sum --check SHA256SUMS` checks the files.

```python
from torchvision.datasets import ImageFolder

pictures = ImageFolder("{split}", allow_empty=True)
```

```python
from datasets import load_dataset

splits = load_dataset("imagefolder", data_dir=".")
```

Either way, a picture's label is the number that its folder's name begins with. External cohorts,
if there are any, are apart in `cohort/`, which is loaded by its own name.

## Labels

The protocol is “{protocol}”, and `protocol.yaml` defines its answers.
`labels.csv` and each split's `metadata.jsonl` have every answer and target.

- `{unknown}` holds the photographs for which the answer cannot be told, such as ungradable ones.
  They are not negatives.
- `covers` lists the questions that a label rests on. An imported label may leave some out.
- {separation}
- Photographs that a model picked for grading are not a random sample, so these counts need not
  be the clinic's prevalence.

## Pictures

Each is a JPEG of the retinal field, upright, with a longer side of at most {size:,} pixels.
Everything outside the field is black, and there is no metadata. Text that a camera burned in
within the field is still there.

Patient ids and file names are pseudonyms. A visit such as `d0812345` counts days from a secret day
that is the patient's own, so only the intervals are real. Whoever has another photograph of an eye
may still recognise it.
"""

BY_PATIENT = "No patient is in two splits."
BY_PATIENT_ID = """\
No patient id is in two splits. But {count:,} of these photographs have no id, and those were
  divided singly, so one person can be in two splits."""


def card(snapshot: Snapshot, table: Table, splits: dict[str, list[Row]], folders: list[str]) -> str:
    rows = [row for theirs in splits.values() for row in theirs]
    tallies = (
        _line([f"{column.capitalize().replace('_', ' ')}: {value}", f"{count:,}"])
        for column in ("camera", "resolution", "protocol_version")
        for value, count in sorted(Counter(row[column] for row in rows).items())
    )
    unidentified = sum(not row["patient"] for row in rows)
    return CARD.format(
        separation=BY_PATIENT_ID.format(count=unidentified) if unidentified else BY_PATIENT,
        project=table.project.name,
        name=snapshot.name,
        count=len(rows),
        as_of=table.as_of,
        version=metadata.version("retiloop"),
        counts="\n".join(_counts(splits, folders)),
        tallies="\n".join(tallies),
        split="train" if "train" in splits else next(iter(splits), ""),
        protocol=table.project.protocol.title,
        unknown=folders[-1],
        classes=table.project.protocol.target_name(snapshot.layout["classes"]),
        size=snapshot.layout["size"],
    )


def _counts(splits: dict[str, list[Row]], folders: list[str]) -> Iterator[str]:
    all_have_ids = all(row["patient"] for rows in splits.values() for row in rows)
    whose = ["Patients"] if all_have_ids else ["Patients with an id", "Photographs without one"]
    yield _line(["Split", *whose, *(f"`{folder}`" for folder in folders)])
    yield "|---" * (1 + len(whose) + len(folders)) + "|"
    for split, rows in sorted(splits.items()):
        patients = {row["patient"] for row in rows if row["patient"]}
        unidentified = [] if all_have_ids else [sum(not row["patient"] for row in rows)]
        labels = Counter(row["label"] for row in rows)
        counts = [len(patients), *unidentified, *(labels[index] for index in range(len(folders)))]
        yield _line([split, *(f"{count:,}" for count in counts)])


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
