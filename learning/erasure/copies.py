"""Taking an erased patient's copy off a photograph that stays, because it is another patient's."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, QuerySet

from annotation import audit, bulk
from annotation.grading.consensus import settle, supersede
from annotation.grading.eyes import follow_correction
from annotation.grading.imported import labels_of, record_labels
from annotation.grading.policies import Resolution
from annotation.models import (
    Consensus,
    FileName,
    Grade,
    ImportedDetails,
    Photograph,
    Project,
    Reading,
    ReadingRequest,
    User,
)
from annotation.photographs.copies import describe_without, labels_only_of
from annotation.photographs.storing import draw_visit, update_state
from learning.erasure.deleting import delete_rows


def erase_copies(
    actor: User | None, project: Project, photograph: Photograph, copies: Sequence[FileName]
) -> None:
    """Remove these names and what came with them, under the project's lock."""
    _erase_grades(project, photograph, grades_of(photograph, copies))
    # An earlier state of the photograph's details may hold what these copies said.
    ImportedDetails.objects.filter(file_name__photograph=photograph).delete()
    take_off_copies(actor, project, photograph, copies)


def take_off_copies(
    actor: User | None, project: Project, photograph: Photograph, copies: Sequence[FileName]
) -> None:
    """Delete these names, and the details that only they gave."""
    photograph.refresh_from_db()
    visit = photograph.visit
    describe_without(photograph, copies)
    if photograph.visit != visit:
        draw_visit(photograph)
    update_state(photograph)
    photograph.save()
    follow_correction(photograph)
    FileName.objects.filter(pk__in=[copy.pk for copy in copies]).delete()
    audit.record(actor, "photograph.described", project, photograph_id=photograph.pk)


def grades_of(photograph: Photograph, copies: Sequence[FileName]) -> list[Grade]:
    """The imported grades that came with these copies, and with no other."""
    imported = Grade.objects.filter(reading__request__photograph=photograph, reading__reader=None)
    # A pass carries earlier grades forward in the values of the protocol's newest version.
    current = photograph.project.protocol.without_aliases
    theirs = [(current(answers), grader) for answers, grader in labels_only_of(photograph, copies)]
    return [
        grade
        for grade in imported.select_related("reading")
        if (current(grade.answers), grade.earlier_grader) in theirs
    ]


def delete_imported(readings: QuerySet[Reading]) -> None:
    """Delete these imported grades, and the answers of the labels that they made."""
    labels = Consensus.objects.filter(
        request__in=readings.values("request"), resolution=Resolution.IMPORTED
    )
    # The rows stay, emptied, so that `changed_since` can tell a script that the label is withdrawn.
    emptied = [
        {"id": pk, "answers": {}, "covers": [], "targets": dict.fromkeys(targets, "unknown")}
        for pk, targets in labels.values_list("pk", "targets")
    ]
    bulk.update(Consensus, ["answers", "covers", "targets"], emptied)
    delete_rows(readings)


def _erase_grades(project: Project, photograph: Photograph, grades: list[Grade]) -> None:
    """The label becomes what it would be without them. A ruling is our own reader's, and stands."""
    passes = photograph.requests.filter(pk__in=[grade.reading.request_id for grade in grades])
    delete_imported(Reading.objects.filter(pk__in=[grade.reading_id for grade in grades]))
    current = passes.current().first()
    if current is None or current.readings.exclude(reader=None).filter(grades__isnull=False):
        return
    others = labels_of(project, Grade.objects.filter(reading__request=current))
    supersede(current)
    delete_rows(current.readings.all())
    _restore_earlier_pass(project, photograph)
    if others:
        record_labels(project, photograph.pk, others)


def _restore_earlier_pass(project: Project, photograph: Photograph) -> None:
    """Put back in force the last pass that reached a label, or else the last that has a grade."""
    graded = Grade.objects.filter(reading__request=OuterRef("pk"))
    concluded = Consensus.objects.filter(request=OuterRef("pk"))
    earlier = ReadingRequest.objects.filter(Exists(graded), photograph=photograph, superseded=True)
    if request := earlier.order_by(Exists(concluded).asc(), "pk").last():
        request.superseded = False
        request.save(update_fields=["superseded"])
        settle(project, request)
    else:
        unlabelled = Photograph.objects.admitted().filter(pk=photograph.pk)
        unlabelled.update(state=Photograph.State.POOL, gold=False)
