"""Undoing an import: the photographs that it added, its further names, grades and details."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import BigIntegerField, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from annotation import audit, bulk
from annotation.blinding.exposure import recheck_screenings
from annotation.bulk import among, as_text
from annotation.chunks import in_chunks
from annotation.errors import Conflict
from annotation.export.changes import GRADES_UNDONE
from annotation.grading.consensus import supersede_all
from annotation.grading.eyes import follow_corrections
from annotation.importing.history import OF_PHOTOGRAPH
from annotation.importing.report import counted
from annotation.models import (
    Camera,
    Consensus,
    FileName,
    Grade,
    Import,
    ImportedDetails,
    ImportedPass,
    ImportRecord,
    Photograph,
    Project,
    Reading,
    ReadingRequest,
    Sighting,
    User,
)
from annotation.models.photographs import PhotographQuerySet
from annotation.photographs.copies import DESCRIBING
from annotation.photographs.set_aside import resume
from annotation.photographs.storing import draw_visit, update_state
from jobs.models import UNFINISHED
from learning.corrections.photographs import (
    PHOTOGRAPH,
    effects_of_removing,
    effects_on_snapshots,
    losses,
    tidy_patients,
)
from learning.corrections.preview import (
    READ_AT_ONCE,
    Preview,
    ids_and_patients,
    in_slices,
    time_of_preview,
)
from learning.corrections.staleness import Staleness, labels_of
from learning.erasure.copies import delete_imported, take_off_copies
from learning.models import Doubt, Look, ModelVersion, Round

_RULED = Exists(
    Reading.objects.filter(request=OuterRef("pk"), state=Reading.State.DONE).exclude(reader=None)
)


def preview_undoing(*, record: ImportRecord) -> Preview:
    project, made_at = record.project, time_of_preview(record.project)
    _refuse_if_busy(record)
    photographs = Photograph.objects.filter(pk__in=record.file_names.values("photograph"))
    added = set(photographs.filter(added_by(record)).values_list("pk", flat=True))
    named = set(photographs.values_list("pk", flat=True)) - added
    graded = set(record.passes.values_list("request__photograph", flat=True)) - added
    described = set(record.details.values_list("file_name__photograph", flat=True)) - added
    ids, patients = ids_and_patients(in_slices(project, added | named | graded | described))
    if not ids:
        raise Conflict(f"Nothing is left of {record}.")
    lost_grades, of_grading = losses(project, added)
    for each in in_slices(project, graded):
        _refuse_if_built_on(record, each)
        lost_grades += _count_grades(record, each)
    effects = []
    if added:
        effects += [f"It removes the {counted(len(added), 'photograph')} that it added."]
        effects += [*effects_of_removing(), *_effects_on_others(record, added)]
    if named:
        effects.append(
            f"Pictures that were here before stay, without the name that it gave them: "
            f"{len(named):,}."
        )
    if graded:
        effects.append(
            "Each photograph loses the imported grades, and gets back the label or the place in "
            "the queue that it had. Grades and rulings by this project's own readers stay."
        )
    if described:
        effects += [
            "Visits, eyes, fields and attributes are put back, unless they have changed since.",
            "Patient ids and sides of the split stay. To correct an id, import the right one and "
            "have it replace what is stored.",
        ]
    return Preview(
        project,
        f"Undo {record}",
        ids,
        patients,
        effects=[*effects, *effects_on_snapshots(project, ids)],
        lost_grades=lost_grades,
        stale_versions=Staleness.without(project, labels_brought(record, ids)).versions,
        of_grading=of_grading,
        made_at=made_at,
    )


def added_by(record: ImportRecord) -> Q:
    """A filter for the photographs whose first name it gave."""
    # Asked for the record's names instead, SQLite reads them all for each photograph.
    names = FileName.objects.filter(photograph=OuterRef("pk")).order_by("pk")
    first = Subquery(names.values("import_record")[:1], output_field=BigIntegerField())
    return Q(Exact(Coalesce(first, 0), record.pk))


def labels_brought(record: ImportRecord, ids: Collection[int]) -> Iterator[QuerySet[Consensus]]:
    """The labels of these photographs that go when the import is undone."""
    for photographs in in_slices(record.project, ids):
        yield labels_of(photographs.filter(added_by(record)))
        yield Consensus.objects.filter(request__in=_passes(record, photographs).filter(~_RULED))


def take_back(actor: User | None, record: ImportRecord, ids: Collection[int]) -> None:
    """Undo what it did to these photographs, which stay. The caller holds the project's lock."""
    _take_back_grades(actor, record, ids)
    _take_back_details(actor, record, ids)
    copies = defaultdict(list)
    for copy in _of(FileName.objects.select_related("photograph"), ids):
        if copy.import_record_id == record.pk:
            copies[copy.photograph].append(copy)
    patients = {copy.patient_id for theirs in copies.values() for copy in theirs if copy.patient_id}
    for photograph, theirs in copies.items():
        take_off_copies(actor, record.project, photograph, theirs)
    if patients:
        tidy_patients(record.project, patients)


def empty_cameras(project: Project, *, without: ImportRecord | None = None) -> QuerySet[Camera]:
    """Those that have no history, and hold nothing `without` this import."""
    names = FileName.objects.exclude(import_record=without) if without else FileName.objects.all()
    held = Photograph.objects.all()
    if without:
        held = held.exclude(added_by(without))
    holders = held, names, Round.objects, Look.objects, ModelVersion.with_outside
    return project.cameras.filter(
        *(~Exists(each.filter(camera=OuterRef("pk"))) for each in holders)
    )


def _refuse_if_busy(record: ImportRecord) -> None:
    if Import.objects.filter(pk=record.key, job__status__in=UNFINISHED).exists():
        raise Conflict("This import is under way. Let it finish, or stop it, first.")
    if record.removals.filter(job__status__in=UNFINISHED).exists():
        raise Conflict("This import is being undone already.")


def _refuse_if_built_on(record: ImportRecord, photographs: PhotographQuerySet) -> None:
    """A later import's pass holds a copy of the grades that were in force, and would keep them."""
    earlier = {"photograph": OuterRef("request__photograph"), "pk__lt": OuterRef("request")}
    ours = ReadingRequest.objects.filter(_filled_by(record), **earlier)
    others = ImportedPass.objects.filter(request__photograph__in=photographs).exclude(record=record)
    if later := others.filter(Exists(ours)).order_by("pk").last():
        raise Conflict(
            f"The grades of {later.record} build on those of {record}. Undo that one first, and "
            "import its sheet again afterwards."
        )


def _count_grades(record: ImportRecord, photographs: PhotographQuerySet) -> int:
    """Those that it brought. Its passes also hold copies of earlier labels, which are not lost."""
    ours = set(_passes(record, photographs).values_list("pk", flat=True))
    grades = Grade.objects.filter(**{f"{PHOTOGRAPH}__in": photographs}, reading__reader=None)
    brought, earlier = set[tuple[int, str, str]](), set[tuple[int, str, str]]()
    for request, pk, answers, grader in grades.values_list(
        "reading__request", PHOTOGRAPH, as_text("answers"), "earlier_grader"
    ):
        (brought if request in ours else earlier).add((pk, answers, grader))
    labels = Consensus.objects.filter(request__photograph__in=photographs)
    for request, pk, answers in labels.values_list(
        "request", "request__photograph", as_text("answers")
    ):
        if request not in ours:
            earlier.add((pk, answers, ""))
    return len(brought - earlier)


def _effects_on_others(record: ImportRecord, added: Collection[int]) -> Iterator[str]:
    again = 0
    for chunk in in_chunks(added, READ_AT_ONCE):
        others = _of(FileName.objects.exclude(import_record=record), chunk)
        again += len(set(others.values_list("photograph", flat=True)))
    if again:
        yield f"Pictures that came again under another name go too: {again:,}."
    if cameras := ", ".join(map(str, empty_cameras(record.project, without=record))):
        yield f"These cameras are left with nothing, and are deleted: {cameras}."


def _filled_by(record: ImportRecord) -> Exists:
    return Exists(ImportedPass.objects.filter(record=record, request=OuterRef("pk")))


def _passes(record: ImportRecord, photographs: Any) -> QuerySet[ReadingRequest]:
    return ReadingRequest.objects.filter(_filled_by(record), photograph__in=photographs)


def _of(names: QuerySet[FileName], ids: Collection[int]) -> QuerySet[FileName]:
    return names.filter(photograph__in=among(ids))


def _take_back_grades(actor: User | None, record: ImportRecord, ids: Collection[int]) -> None:
    """A ruling on the imported grades is our own reader's, and stands."""
    if not (by_pass := dict(_passes(record, among(ids)).values_list("pk", "photograph"))):
        return
    project, passes = record.project, ReadingRequest.objects.filter(pk__in=among(by_pass))
    ending = dict(passes.current().filter(~_RULED).values_list("photograph", "pk"))
    supersede_all(ending)
    # The sweep would otherwise put a doubted label back, once nobody could read it again.
    Doubt.objects.filter(consensus__request__in=passes.filter(~_RULED)).delete()
    readings = Reading.objects.filter(request__in=among(by_pass), state=Reading.State.DONE)
    delete_imported(readings.filter(reader=None))
    replaced = ImportedPass.objects.filter(request__in=among(ending.values())).values("replaced")
    ReadingRequest.objects.filter(pk__in=replaced).update(superseded=False)
    Photograph.objects.filter(pk__in=among(ending), gold=True).update(gold=False)
    resume(project, list(ending))
    ImportedPass.objects.filter(request__in=among(by_pass)).delete()
    photographs = set(by_pass.values())
    _forget_labels(project, photographs)
    audit.record_each(actor, GRADES_UNDONE, project, photographs)


def _forget_labels(project: Project, ids: Collection[int]) -> None:
    """A name notes the grades that came with it, for its patient's erasure."""
    current, left = project.protocol.without_aliases, defaultdict(list)
    grades = Grade.objects.filter(reading__request__photograph__in=among(ids), reading__reader=None)
    for pk, answers, grader in grades.values_list(
        "reading__request__photograph", "answers", "earlier_grader"
    ):
        left[pk].append((current(answers), grader))
    names = _of(FileName.objects.all(), ids).values_list("pk", "photograph", "labels")
    rows = [
        {"id": pk, "labels": [each for each in labels if (current(each[0]), each[1]) in left[of]]}
        for pk, of, labels in names
    ]
    bulk.update(FileName, ["labels"], rows)


def _take_back_details(actor: User | None, record: ImportRecord, ids: Collection[int]) -> None:
    names = _of(FileName.objects.all(), ids)
    entries = ImportedDetails.objects.filter(file_name__in=names)
    if not (ours := [each for each in entries.order_by("-pk") if each.record_id == record.pk]):
        return
    project, copies = record.project, names.in_bulk([each.file_name_id for each in ours])
    changed = Photograph.objects.select_related("patient").defer("outline")
    photographs = changed.in_bulk({copy.photograph_id for copy in copies.values()})
    for entry in ours:
        copy = copies[entry.file_name_id]
        for column, (before, after) in entry.changes.items():
            row = photographs[copy.photograph_id] if column.startswith(OF_PHOTOGRAPH) else copy
            name = column.removeprefix(OF_PHOTOGRAPH)
            setattr(row, name, _put_back(getattr(row, name), before, after))
    for photograph in photographs.values():
        photograph.project = project
        draw_visit(photograph)
        update_state(photograph)
    columns = [*DESCRIBING, "attributes"]
    bulk.update(FileName, columns, list(map(vars, copies.values())))
    bulk.update(Photograph, [*columns, "draw", "state"], list(map(vars, photographs.values())))
    follow_corrections(project, photographs)
    entries.filter(pk__in=among([each.pk for each in ours])).delete()
    audit.record_each(actor, "photograph.described", project, photographs)
    sightings = Sighting.objects.filter(photograph__in=among(photographs))
    for pk in set(sightings.values_list("photograph", flat=True)):
        recheck_screenings(photographs[pk])


def _put_back(now: Any, before: Any, after: Any) -> Any:
    """What it was before, unless it has changed again since. Attributes are taken one by one."""
    if not isinstance(now, dict):
        return before if now == after else now
    values = {
        name: _put_back(now.get(name), before.get(name), after.get(name)) for name in now | before
    }
    return {name: value for name, value in values.items() if value is not None}
