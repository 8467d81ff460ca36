"""Exports and other files as downloads, for the page and the API alike."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import TypeVar, overload

from django.http import FileResponse, HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotation.export.formats import FORMATS
from annotation.export.selection import RowLevel, Selection
from annotation.export.snapshots import open_snapshot
from annotation.export.tables import export_table
from annotation.models import Project, Snapshot, User

Download = TypeVar("Download", bound=HttpResponse | StreamingHttpResponse)

AS_OF = "X-As-Of"
NAMES: dict[str, str] = {
    RowLevel.IMAGE: "consensus",
    RowLevel.EYE: "eyes",
    RowLevel.PATIENT: "patients",
    RowLevel.GRADE: "grades",
}


def table_response(
    *, actor: User, project: Project, selection: Selection, format: str
) -> StreamingHttpResponse:
    table = export_table(actor=actor, project=project, selection=selection, format=format)
    name = f"{project.slug}-{NAMES[selection.level]}.{format}"
    _, content_type, write = FORMATS[format]
    response = attachment(name, content_type, write(table.columns, table))
    response[AS_OF] = stamp(table.as_of)
    return response


@overload
def attachment(name: str, content_type: str, content: str | bytes) -> HttpResponse: ...
@overload
def attachment(
    name: str, content_type: str, content: Iterator[str | bytes]
) -> StreamingHttpResponse: ...
def attachment(
    name: str, content_type: str, content: str | bytes | Iterator[str | bytes]
) -> HttpResponse | StreamingHttpResponse:
    """A file to save under this name, which no cache keeps. An iterator's pieces are streamed."""
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "Cache-Control": "no-store",
    }
    response = HttpResponse if isinstance(content, str | bytes) else StreamingHttpResponse
    return response(content, content_type, headers=headers)


def snapshot_response(*, actor: User, snapshot: Snapshot) -> FileResponse:
    title = slugify(f"{snapshot.project.slug} {snapshot.name}", allow_unicode=True)
    table = FORMATS.get(snapshot.format)
    return FileResponse(
        open_snapshot(actor=actor, snapshot=snapshot),
        as_attachment=True,
        filename=f"{title}.{snapshot.format}",
        content_type=table.content_type if table else "application/zip",
        headers={"Cache-Control": "no-store"},
    )


def for_excel(response: Download) -> Download:
    """Excel reads a CSV as UTF-8 only after a byte-order mark, which scripts do not expect."""
    if response["Content-Type"].startswith("text/csv"):
        if isinstance(response, HttpResponse):
            response.content = BOM_UTF8 + response.content
        else:
            response.streaming_content = chain([BOM_UTF8], iter(response))
        del response["Content-Length"]
    return response


def stamp(time: datetime) -> str:
    """With no plus sign, which an address would turn into a space."""
    return time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
