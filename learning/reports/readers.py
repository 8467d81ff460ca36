"""Comparing the model with each reader of a set, and counting who made its reference."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from django.db.models import Count, QuerySet

from annotation.grading.policies import Stage
from annotation.models import Grade, Photograph, Project, Reading
from annotation.models.readings import deciding_pass
from annotation.quality.measures import VersionedAnswers
from annotation.quality.table import PHOTOGRAPH, limited
from learning.reports.contrasts import paired_calls
from learning.reports.samples import Sample
from learning.reports.schemas import (
    AgainstReference,
    ChanceCorrectedAgreement,
    ReaderContrast,
    ReadingCount,
    ReferenceMakers,
)
from learning.training.provenance import count_resolutions
from methods.decisions.places import Level
from methods.decisions.recommendations import Point
from methods.learners.examples import REFERABLE
from methods.stats.agreement import by_patient, cohen_kappa, gwet_ac1, tally
from methods.stats.estimates import FEWEST_PATIENTS, rate


class Reader(NamedTuple):
    name: str
    earlier: bool
    """Whether their grades were imported from an earlier study."""


def readers(
    sample: Sample,
    project: Project,
    photographs: QuerySet[Photograph],
    covers: dict[int, list[str]],
) -> list[ReaderContrast]:
    """Readers are judged only on `covers`: the questions that each reference answers."""
    images = sample.gradable(REFERABLE, Level.IMAGE)
    rows = {pk: row for row, pk in enumerate(sample.ids.tolist()) if images.truth[row] >= 0}
    shaped = set() if sample.examined else _shaped(photographs)
    found = []
    for reader, findings in sorted(_first_findings(project, photographs, covers).items()):
        read = [pk for pk in findings if pk in rows]
        decided = [pk for pk in read if findings[pk] != "unknown"]
        trial = images.where(np.array([rows[pk] for pk in decided], int))
        if trial.patients < FEWEST_PATIENTS:
            continue
        labels, groups, model = trial.labels, trial.groups, trial.called[Point.SENSITIVE]
        theirs = np.array([findings[pk] == "yes" for pk in decided])
        who = None if reader.earlier else reader.name
        found.append(
            ReaderContrast(
                name=reader.name,
                earlier=reader.earlier,
                **trial.counts,
                undecided=len(read) - len(decided),
                contributed=sum((pk, who) in shaped for pk in decided),
                reader=_against(labels, theirs, groups),
                model=_against(labels, model, groups),
                with_each_other=_agreement(theirs, model, groups),
                difference=paired_calls(labels, theirs, model, groups),
            )
        )
    return found


def makers(photographs: QuerySet[Photograph]) -> ReferenceMakers:
    """How these photographs' consensus was reached, and by whom."""
    people = (
        deciding_readings(photographs).exclude(reader=None).values_list("reader__username", "stage")
    )
    return ReferenceMakers(
        resolutions=count_resolutions(photographs),
        people=[
            ReadingCount(name=name, stage=stage, photographs=count)
            for name, stage, count in sorted(people.annotate(Count("pk")))
        ],
    )


def deciding_readings(photographs: QuerySet[Photograph]) -> QuerySet[Reading]:
    passes = photographs.values(read_in=deciding_pass("consensus__request"))
    return Reading.objects.filter(request__in=passes, state=Reading.State.DONE)


def _shaped(photographs: QuerySet[Photograph]) -> set[tuple[int, str | None]]:
    """Each photograph with each maker of its consensus. None stands for a sheet's graders."""
    return set(
        deciding_readings(photographs).values_list("request__photograph", "reader__username")
    )


def _first_findings(
    project: Project, photographs: QuerySet[Photograph], covers: dict[int, list[str]]
) -> dict[Reader, dict[int, str]]:
    """What each person made of each photograph when they first graded it, as amended."""
    protocols = {each.pk: each.protocol for each in project.protocol_versions.all()}
    grades = (
        Grade.objects.standing()
        .live()
        .filter(**{f"{PHOTOGRAPH}__in": photographs}, reading__stage=Stage.GRADING)
        .exclude(reading__reader=None, earlier_grader="")
        .order_by("-reading")
        .values_list(
            *(PHOTOGRAPH, "reading__reader__username", "earlier_grader"),
            *("reading__request__protocol_version", "answers", "covers"),
        )
    )
    findings: dict[Reader, dict[int, str]] = defaultdict(dict)
    for pk, name, earlier, version, answers, own in grades.iterator():
        asked = [each for each in covers.get(pk, ()) if each in own or not own]
        opinion = limited(VersionedAnswers(version, answers, {}), protocols[version], asked)
        findings[Reader(name or earlier, not name)][pk] = opinion.targets[REFERABLE]
    return findings


def _against(labels: np.ndarray, called: np.ndarray, groups: np.ndarray) -> AgainstReference:
    return AgainstReference(
        **dict(_agreement(labels, called, groups)),
        sensitivity=rate(called[labels], groups[labels]),
        specificity=rate(~called[~labels], groups[~labels]),
    )


def _agreement(
    first: np.ndarray, second: np.ndarray, groups: np.ndarray
) -> ChanceCorrectedAgreement:
    confusion = tally(first, second, 2)
    return ChanceCorrectedAgreement(
        kappa=by_patient(cohen_kappa, confusion, groups),
        ac1=by_patient(gwet_ac1, confusion, groups),
    )
