"""How a set's reference was made, from the readings that were done and not from the policy."""

from collections import Counter

import numpy as np
from django.db.models import Q
from django.utils.text import get_text_list

from annotation.grading.policies import Stage
from annotation.models import Project, Purpose, ReadingRequest
from annotation.models.photographs import PhotographQuerySet
from annotation.models.readings import deciding_pass
from annotation.projects.cohorts import Reference
from annotation.protocols.schema import REFERABLE, Protocol
from annotation.protocols.wording import mid_sentence
from annotation.quality.figures import Pairs
from annotation.quality.measures import UNANSWERED, Kind, measures_of
from annotation.quality.table import load
from learning.reports.paper.schemas import GraderAgreement, LabelRoute, ReferenceStandard
from learning.reports.readers import deciding_readings
from learning.reports.sets import JudgedSet
from methods.stats.agreement import by_patient, cohen_kappa, percent_agreement
from methods.stats.estimates import FEWEST_PATIENTS


def reference_standard(judged: JudgedSet, scored: np.ndarray) -> ReferenceStandard:
    """`scored` are the ids of the set's photographs that its figures rest on."""
    project = judged.camera.project
    definitions = [_in_words(project.protocol, rule) for rule in judged.definitions()]
    if judged.reference == Reference.EXAMINATION:
        return ReferenceStandard(protocols=[project.protocol.title], referable_if=definitions)

    photographs = judged.photographs.exclude(pk__in=judged.truths.keys() - set(scored.tolist()))
    passes = ReadingRequest.objects.filter(pk__in=photographs.values("consensus__request"))
    versions = project.protocol_versions.filter(pk__in=passes.values("protocol_version"))
    protocols = [each.protocol for each in versions.order_by("number")]
    attributes = {name: label for each in protocols for name, label in each.attributes.items()}
    readings = deciding_readings(photographs).exclude(reader=None)
    people = {s: set(readings.filter(stage=s).values_list("reader", flat=True)) for s in Stage}
    managing = project.memberships.filter(Q(manager=True) | Q(user__is_superuser=True))
    return ReferenceStandard(
        protocols=list(dict.fromkeys(each.title for each in protocols)),
        referable_if=definitions,
        routes=_routes(photographs),
        graders=len(people[Stage.GRADING]),
        adjudicators=len(people[Stage.ADJUDICATION]),
        managers=managing.filter(user__in=set().union(*people.values())).count(),
        shown=[
            label
            for name, label in attributes.items()
            if photographs.filter(attributes__has_key=name).exists()
        ],
        graded_as_eye=passes.exclude(eye_pass=None).count(),
        earlier_visits=any(each.earlier_visits for each in protocols),
        reopened=passes.filter(purpose=Purpose.REOPENED).count(),
        doubted=passes.filter(purpose=Purpose.DOUBTED).count(),
        between_graders=_agreement(project, photographs),
    )


def _in_words(protocol: Protocol, rule: dict[str, list[str]]) -> str:
    """An earlier version's question or answer, which today's lacks, keeps its code."""
    questions, parts = {each.name: each for each in protocol.questions}, []
    for name, values in rule.items():
        question = questions.get(name)
        labels = {each.value: each.label for each in question.options} if question else {}
        answers = get_text_list([mid_sentence(labels.get(value, value)) for value in values])
        parts.append(f"{mid_sentence(question.text) if question else name} ({answers})")
    return str(get_text_list([*parts]))


def _routes(photographs: PhotographQuerySet) -> list[LabelRoute]:
    done = deciding_readings(photographs).filter(stage=Stage.GRADING)
    grades = Counter(done.values_list("request", flat=True))
    rows = photographs.values_list(
        "consensus__resolution", "consensus__request__purpose", deciding_pass("consensus__request")
    )
    routes = Counter((purpose == Purpose.IMPORTED, way, grades[pk]) for way, purpose, pk in rows)
    return [
        LabelRoute(resolution=way, imported=imported, grades=grades, photographs=count)
        for (imported, way, grades), count in routes.most_common()
    ]


def _agreement(project: Project, photographs: PhotographQuerySet) -> GraderAgreement | None:
    measure = next(m for m in measures_of(project) if (m.kind, m.name) == (Kind.TARGET, REFERABLE))
    labelled = photographs.exclude(consensus=None)
    grades = load(project, labelled.values_list(deciding_pass("consensus__request"), flat=True))
    decided = grades.rows[grades.categories(measure) != UNANSWERED]
    _, firsts, counts = np.unique(decided["photograph"], return_index=True, return_counts=True)
    patients = decided["patient"][firsts[counts > 1]]
    confusion = np.array(Pairs(grades).overall(measure).counts)
    agreement = by_patient(percent_agreement, confusion, patients)
    if not agreement or len(set(patients)) < FEWEST_PATIENTS:
        return None
    return GraderAgreement(agreement=agreement, kappa=by_patient(cohen_kappa, confusion, patients))
