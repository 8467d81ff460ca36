"""The jobs of a report: embed what its models have not seen, and then work out its figures."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from django.db.models import QuerySet
from django.utils import timezone

from annotation.blinding.amending import end_managers_amending
from annotation.models import Photograph
from annotation.projects.cohorts import Reference
from inference.encoders.recipe import Recipe
from jobs.runner import Attempt
from learning.embeddings.extraction import embed_files, ids_in, share_out
from learning.embeddings.store import Ensemble, Store
from learning.models import ModelVersion, Report
from learning.outside.reporting import gaps_in, outside_card
from learning.reports.cameras import Pairing, across_cameras, pairings
from learning.reports.comparison import compare
from learning.reports.cross_validation import Unsuited, cross_validate, whole_study
from learning.reports.fields import fields
from learning.reports.flow import flow, set_flow
from learning.reports.paper.answer import gate_answer
from learning.reports.paper.participants import participants
from learning.reports.paper.reference import reference_standard
from learning.reports.readers import makers, readers
from learning.reports.samples import Sample
from learning.reports.schemas import (
    FORMAT,
    CardBackbone,
    ComparisonBody,
    EvaluatedSet,
    EvaluationBody,
    ModelCard,
    ReportBody,
    ReportHeader,
)
from learning.reports.sets import JudgedSet, sets_of
from learning.reports.subgroups import attributes_of, subgroups
from learning.reports.targets import add_figures
from learning.sources.judging import check_for, shortcuts_in
from learning.training.provenance import count_model_agreed, without_patient_id
from learning.versions.gate import record_look, tested
from methods.stats.bootstrap import REPLICATES


def lacking(report: Report) -> Iterator[tuple[Store, QuerySet[Photograph]]]:
    """The photographs that must be embedded before the report can score them, by store."""
    camera = report.version.camera
    wanted = [(v, camera, each.photographs) for v in report.versions for each in sets_of(camera)]
    if not report.against:
        wanted += [(version, each, tested(each)) for version, each in pairings(report.version)]
        with suppress(Unsuited):
            wanted.append((report.version, camera, whole_study(report.version).photographs))
    for version, theirs, photographs in wanted:
        for store in Ensemble(theirs, version.recipes).stores:
            if (missing := photographs.filter(~store.embedded)).exists():
                yield store, missing


def embed_lacking(attempt: Attempt, report: Report) -> None:
    """Patch features are slow, so they are computed in waves that give other long jobs a turn."""
    slow: defaultdict[Store, set[int]] = defaultdict(set)
    for store, photographs in lacking(report):
        if store.recipe.keeps_patches:
            # A file that could not be read still lacks its features, and is not tried again.
            tried = [part for part in attempt.parts if Recipe(**part["recipe"]) == store.recipe]
            slow[store] |= set(photographs.values_list("pk", flat=True)) - ids_in(tried)
        else:
            embed_files(attempt, store, photographs)
    if work := [(store, sorted(ids)) for store, ids in slow.items() if ids]:
        share_out(attempt, work, in_waves=True)


def fits_patch_models(report: Report) -> bool:
    """Whether the report will cross-validate a patch model."""
    try:
        whole_study(report.version)
    except Unsuited:
        return False
    return not report.against and any(recipe.keeps_patches for recipe in report.version.recipes)


def build(attempt: Attempt, report: Report) -> None:
    if report.body is not None:
        return
    camera = report.version.camera
    end_managers_amending(camera.project)
    body: ReportBody
    body, looks = _compare(report, report.against) if report.against else _evaluate(attempt, report)
    if body.shows_test_patients:
        looks += [(version, camera) for version in report.versions]
    with attempt.writing():
        purpose = "comparison" if report.against else "report"
        for version, theirs in dict.fromkeys(looks):
            record_look(version, actor=report.actor, purpose=purpose, camera=theirs)
        body.looks = camera.looks.count()
        report.body = body
        report.save(update_fields=["body"])


def _compare(report: Report, against: ModelVersion) -> tuple[ComparisonBody, list[Pairing]]:
    sets = [
        compare(each, report.version, against) for each in sets_of(against.camera, *report.versions)
    ]
    return ComparisonBody(**dict(_header(report.version)), against=_card(against), sets=sets), []


def _evaluate(attempt: Attempt, report: Report) -> tuple[EvaluationBody, list[Pairing]]:
    """The body, and the pairings of model and camera that its tables of cameras show."""
    version, sets = report.version, list(sets_of(report.version.camera, report.version))
    evaluated, steps = [], len(sets) + 2
    for done, judged in enumerate(sets):
        attempt.progress(done, steps)
        evaluated.append(_set(judged, judged.sample(judged.predictions(version)), report))

    attempt.progress(steps - 2, steps)
    try:
        study, why_not = whole_study(version), ""
        evaluated.insert(1, _set(study, cross_validate(version, study), report))
    except Unsuited as reason:
        why_not = str(reason)

    attempt.progress(steps - 1, steps)
    cameras, looks = across_cameras(pairings(version))
    body = EvaluationBody(
        **dict(_header(version)),
        against=None,
        prevalence=report.prevalence,
        flow=flow(version.camera),
        sets=evaluated,
        not_cross_validated=why_not,
        cameras=cameras,
        answer=gate_answer(version, evaluated[0]),
        participants=participants(version),
    )
    return body, looks


def _set(judged: JudgedSet, sample: Sample, report: Report) -> EvaluatedSet:
    project, photographs = judged.camera.project, judged.photographs
    found = EvaluatedSet(
        **dict(judged.summary(sample.ids, sample.groups)),
        without_vectors=len(judged.truths.keys() - set(sample.ids.tolist())),
    )
    if found.has_figures:
        add_figures(found, sample, project.protocol, report.prevalence)
        found.gaps = gaps_in({report.version: sample})
        found.subgroups = subgroups(sample, attributes_of(sample, photographs, project.protocol))
        found.shortcuts = shortcuts_in(check_for(judged.camera, sample), sample)
        found.fields = fields(sample)
        found.made_by = makers(photographs) if judged.reference == Reference.CONSENSUS else None
        found.reference_standard = reference_standard(judged, sample.ids)
        found.flow = set_flow(judged, sample)
        covers = {pk: truth.covers for pk, truth in judged.truths.items()}
        found.readers = readers(sample, project, photographs, covers)
    return found


def _header(version: ModelVersion) -> ReportHeader:
    unidentified = without_patient_id(version.camera.project, imported_by=timezone.now())
    return ReportHeader(
        format=FORMAT,
        replicates=REPLICATES,
        model=_card(version),
        without_patient_id=unidentified.count(),
        looks=0,  # They are counted in the transaction that adds this report's own.
    )


def _card(version: ModelVersion) -> ModelCard:
    return ModelCard(
        camera=version.camera.name,
        number=version.number,
        trained_at=version.created_at.isoformat(),
        labels=len(version.trained_on),
        model_agreed=count_model_agreed(version),
        borrowed=sum(map(len, version.borrowed.values())),
        backbones=[
            CardBackbone(name=recipe.backbone, size=recipe.size, tuned=bool(recipe.weights))
            for recipe in version.recipes
        ],
        definitions=version.evaluation.definitions,
        operating_points=version.operating_points,
        rules=version.rules,
        settings=version.settings,
        seed=version.seed,
        code_version=version.code_version,
        outside=outside_card(version),
    )
