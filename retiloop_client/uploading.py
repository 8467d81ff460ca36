"""Uploading a folder to the study, as the import page does.

The server previews the files' names, with any pattern or sheet. Each file is then sent with the
details that the preview found for it.
"""

import json
import logging
from base64 import b64encode
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypedDict

from tqdm.auto import tqdm

from retiloop_client.connection import Connection, Refused, RetiloopError, Row
from retiloop_client.folders import StrPath, dicom_tags, find_pictures

logger = logging.getLogger(__name__)

AT_ONCE = 3
"""Enough to keep the server's cores busy, and few enough to leave it time for graders."""
FAULT_OF_THE_FILE = (400, 413)


class ImportOptions(TypedDict, total=False):
    """The flags of the command `import_photographs`."""

    camera: str
    pattern: str
    sheet: StrPath
    cohort: str
    columns: Mapping[str, str]
    values: Mapping[str, Mapping[str, str]]
    tab: str
    prefix: str
    dates: Literal["day-first", "month-first"]
    loose_paths: bool
    unlisted: bool
    override_tags: bool
    dry_run: bool


class UploadResult(TypedDict):
    file: str
    photograph: int | None
    outcome: str
    """Such as `added`, `unchanged` or `failed`. After a dry run, `ready`."""
    message: str
    """Completes a sentence that begins with the file's name."""


def upload_folder(
    api: Connection, project: str, folder: StrPath, options: ImportOptions, progress: bool
) -> list[UploadResult]:
    if unknown := options.keys() - ImportOptions.__annotations__.keys():
        raise TypeError(f"There is no option “{min(unknown)}”.")
    files, within = find_pictures(folder), Path(folder).expanduser().resolve().name
    key, planned = _preview(api, project, files, within, options)
    ready = [] if options.get("dry_run") else [row for row in planned if row["outcome"] == "ready"]

    def send(row: Row) -> Row:
        return _send(api, project, row, files[row["name"]], {"within": within, "import_key": key})

    with ThreadPoolExecutor(AT_ONCE) as lanes:
        try:
            sending = lanes.map(send, ready)
            replies = list(
                tqdm(sending, "Uploading", len(ready), unit=" files", disable=not progress)
            )
        finally:
            lanes.shutdown(cancel_futures=True)  # Or Ctrl-C would wait for the whole folder.
    # A later file can cause an earlier one to be set aside.
    revised = {each["id"]: each for reply in replies for each in reply.get("revised", [])}
    for row, reply in zip(ready, replies, strict=True):
        row.update(revised.get(reply.get("id"), reply), name=row["name"])
    return [
        UploadResult(
            file=row["name"],
            photograph=row.get("id"),
            outcome=row["outcome"],
            message=row["message"],
        )
        for row in planned
    ]


def _preview(
    api: Connection, project: str, files: Mapping[str, Path], within: str, options: ImportOptions
) -> tuple[str, list[Row]]:
    """The import's key, and what is to become of each file."""
    given: dict[str, Any] = {**options, "kind": "photographs", "within": within, "dry_run": True}
    lines = (f"{name}\t{b64encode(dicom_tags(file)).decode()}\n" for name, file in files.items())
    uploads = {"names": ("names.txt", "".join(lines).encode(errors="surrogateescape"))}
    if sheet := given.pop("sheet", None):
        uploads["sheet"] = Path(sheet).name, Path(sheet).expanduser().read_bytes()
    address = f"{project}imports/"
    # A preview stores nothing, and one that is left behind expires.
    started = api.request("POST", address, data=_form(given), files=uploads, repeatable=True).json()
    address += f"{started['id']}/"
    state = api.wait(address)
    planned = list(api.pages(f"{address}results/", limit=5000))
    with suppress(RetiloopError):
        api.request("DELETE", address)
    if state["status"] != "done":
        raise RetiloopError(state["error"] or "The import was stopped.")
    for note in state["notes"]:
        logger.warning(note)
    return state["id"], planned


def _send(api: Connection, project: str, planned: Row, file: Path, common: Row) -> Row:
    name = planned["name"]
    fields = {
        **planned["details"],
        **{key: planned[key] for key in ("name", "attributes", "answers")},
        **common,
        "override_tags": True,  # The preview has weighed the details against the file's tags.
    }
    try:
        content = {"file": (file.name, file.read_bytes())}
    except OSError as error:
        return {"outcome": "failed", "message": f"cannot be read: {error.strerror}"}
    try:
        # The server stores a picture once, however often it comes.
        address = f"{project}photographs/"
        reply = api.request("POST", address, data=_form(fields), files=content, repeatable=True)
    except Refused as refusal:
        if refusal.status not in FAULT_OF_THE_FILE:
            raise
        return {"outcome": "failed", "message": refusal.reason.removeprefix(name).strip(":. ")}
    return dict(reply.json())


def _form(fields: Row) -> Row:
    """A multipart request writes an object as JSON."""
    return {
        name: json.dumps(value) if isinstance(value, Mapping) else value
        for name, value in fields.items()
    }
