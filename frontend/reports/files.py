"""A report's sentences, tables and figures as files. Each is written when it is asked for."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.template.loader import render_to_string
from django.utils.text import slugify
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from annotation.export.spreadsheets import csv_lines
from annotation.protocols.schema import Protocol
from frontend.charts.flow_diagram import flow_diagram
from frontend.charts.report import plots_of
from frontend.reports.answer import answer_of
from frontend.reports.estimates import estimate_tables
from frontend.reports.reference import reference_in_words
from frontend.reports.tables import Table, flow_table, missing_data_table, participants_table
from learning.models import Report
from learning.reports.schemas import EvaluatedSet, EvaluationBody, ReportBody

CONTENT_TYPES = {"csv": "text/csv", "svg": "image/svg+xml", "txt": "text/plain"}


@dataclass(frozen=True)
class ReportFile:
    name: str
    group: str
    """The heading that it is listed under."""
    write: Callable[[], str]

    @property
    def content_type(self) -> str:
        return f"{CONTENT_TYPES[self.name.rpartition('.')[2]]}; charset=utf-8"

    def content(self, *, excel: bool) -> bytes:
        """Excel reads a CSV as UTF-8 only after a byte-order mark, which scripts do not expect."""
        return self.write().encode("utf-8-sig" if excel and self.name.endswith(".csv") else "utf-8")


def files_of(report: Report) -> Iterator[ReportFile]:
    """The files of a report as `access_report` gave it, so that they withhold what it does."""
    body, protocol = report.body, report.version.camera.project.protocol
    assert body is not None
    if isinstance(body, EvaluationBody):
        yield from _sentences(report, body, protocol)
        for name, table in _study_tables(body, protocol):
            yield ReportFile(f"{name}.csv", "Tables", partial(_csv, table.header, table))
    for name, records in estimate_tables(body).items():
        if next(records, None):
            yield ReportFile(f"{name}.csv", "Tables", partial(_estimates_csv, body, protocol, name))
    if isinstance(body, EvaluationBody):
        for judged in body.sets:
            yield from _figures(judged, protocol, presumed=bool(body.without_patient_id))


def zipped(files: Iterable[ReportFile], *, excel: bool) -> bytes:
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for file in files:
            # An entry without a date keeps a report's archive the same at every download.
            archive.writestr(ZipInfo(file.name), file.content(excel=excel), ZIP_DEFLATED)
    return content.getvalue()


def _sentences(report: Report, body: EvaluationBody, protocol: Protocol) -> Iterator[ReportFile]:
    if body.answer:
        title = f"{report}, as of {report.created_at:%Y-%m-%d}"
        yield ReportFile("summary.txt", "Text", lambda: f"{title}\n\n{answer_of(report)}")
    if texts := [f"{s.title}\n{text}\n" for s in body.sets if (text := reference_in_words(s))]:
        write = partial(protocol.reword, "\n".join(texts))
        yield ReportFile("reference-standard.txt", "Text", write)


def _study_tables(body: EvaluationBody, protocol: Protocol) -> Iterator[tuple[str, Table]]:
    if people := body.participants:
        presumed = bool(body.without_patient_id)
        yield "participants", participants_table(people, presumed=presumed)
        yield "missing-data", missing_data_table(people, presumed=presumed)
    yield "flow-counts", flow_table(body, protocol)


def _figures(judged: EvaluatedSet, protocol: Protocol, *, presumed: bool) -> Iterator[ReportFile]:
    if diagram := flow_diagram(judged, protocol, presumed=presumed):
        write = partial(_svg, "flow_diagram", diagram=diagram)
        yield ReportFile(f"{judged.key}-flow.svg", judged.title, write)
    for target in judged.targets:
        plots = plots_of(target.levels)
        for title, chart in plots.charts.items() if plots.levels else ():
            name = slugify(f"{protocol.target_name(target.name)} {title.replace('–', ' ')}")
            write = partial(
                _svg,
                "plot_file",
                chart=chart,
                levels=plots.levels,
                has_dots=any(series.dots for series in chart.series),
                title=f"{title}: {target.label}",
                subtitle=judged.title,
            )
            yield ReportFile(f"{judged.key}-{name}.svg", judged.title, write)


def _csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "".join(csv_lines(header, rows))


def _estimates_csv(body: ReportBody, protocol: Protocol, name: str) -> str:
    records = list(estimate_tables(body)[name])
    for record in (each for each in records if "target" in each):
        record["target"] = protocol.target_name(str(record["target"]))
    return _csv(list(records[0]), map(dict.values, records))


def _svg(template: str, **context: object) -> str:
    drawing = render_to_string(f"frontend/learning/report/{template}.html", context)
    return ILLEGAL_CHARACTERS_RE.sub("", drawing).strip() + "\n"  # XML allows no control character.
