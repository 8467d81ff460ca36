"""Asking for a report, and what a viewer may see of one."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from annotation import audit
from annotation.blinding.amending import end_managers_amending
from annotation.blinding.disclosure import Disclosure
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.models import Camera, Membership, Project, User
from jobs.dispatch import enqueue
from jobs.models import UNFINISHED
from learning.analysis import errors, robustness
from learning.models import ModelVersion, Report
from learning.outside.judging import set_thresholds, stand_in
from learning.outside.lookup import model_named
from learning.reports.building import fits_patch_models, lacking
from learning.reports.schemas import EvaluationBody
from learning.training.provenance import without_patient_id
from learning.versions.gate import gate_of

PREVALENCE = 0.1
PREVALENCES = (0.0001, 0.99)


def reports_of(project: Project) -> QuerySet[Report]:
    reports = Report.objects.filter(version__camera__project=project)
    related = ("version__camera", "version__outside", "against__outside")
    return reports.select_related(*related).prefetch_related("jobs")


def chosen(camera: Camera, number: int | None, outside: str) -> ModelVersion:
    """The outside model with this name, if one is named, or else as `numbered`."""
    if outside and number is not None:
        raise Refusal("Give a version's number or an outside model's name, and not both.")
    if outside:
        return stand_in(model_named(camera.project, outside), camera)
    return numbered(camera, number)


def numbered(camera: Camera, number: int | None) -> ModelVersion:
    """The camera's version with this number, or its newest if there is no number."""
    versions = camera.versions.all() if number is None else camera.versions.filter(number=number)
    if version := versions.first():
        return version
    raise Refusal(f"{camera} has no model {'yet' if number is None else number}.")


def access_report(member: Membership, report_id: int) -> Report:
    """A report for a manager. Readers' figures are withheld while the manager may still grade."""
    report = get_object_or_404(reports_of(member.project), pk=report_id)
    body = report.body
    if body and body.without_patient_id is None:  # Reports of release 0.1.0 did not record it.
        unidentified = without_patient_id(member.project, imported_by=report.created_at)
        body.without_patient_id = unidentified.count()
    if isinstance(body, EvaluationBody):
        photographs = report.version.camera.photographs.all()
        if any(each.readers for each in body.sets) and Disclosure(member).withheld(photographs):
            for each in body.sets:
                each.readers = None
    if isinstance(body, EvaluationBody) and not report.version.outside:
        # Causes are given, and robustness is tested, after a report has been read.
        body.mistakes = list(errors.in_report(report.version, body.sets))
        body.robustness = robustness.summary(report.version)
    return report


def start_report(
    *,
    actor: User | None,
    version: ModelVersion,
    against: ModelVersion | None = None,
    prevalence: float = PREVALENCE,
) -> Report:
    """Queue a report. Asking again while it is being made returns the same one."""
    camera, (least, most) = version.camera, PREVALENCES
    if not least <= prevalence <= most:
        raise Refusal(
            f"The prevalence must be from {least:.2%} to {most:.0%}, not {prevalence:,.2%}."
        )
    if against and (against == version or against.camera != camera):
        raise Refusal("Compare a model with another version from the same camera.")
    subject = {"version": version, "against": against, "prevalence": prevalence}
    report = Report(actor=actor, **subject)
    end_managers_amending(camera.project)
    for each in report.versions:
        set_thresholds(each, gate_of(camera.project))
    # Only slow work has to wait for the long worker, which may be hours into a fine-tune.
    must_embed = any(lacking(report))
    task = "learning.slow_report" if fits_patch_models(report) else "learning.report"
    with locked(camera.project_id) as project:
        if under_way := Report.objects.filter(**subject, jobs__status__in=UNFINISHED).first():
            return under_way
        report.save()
        embed = enqueue("learning.embed_for_report", report_id=report.pk) if must_embed else None
        figures = enqueue(task, after=embed, report_id=report.pk)
        report.jobs.add(*filter(None, [embed, figures]))
        asked: dict[str, Any] = {"prevalence": prevalence}
        if against:
            asked = {"against": against.title if against.outside else against.number}
        audit.record(actor, "report.asked", project, **version.audited_as, **asked)
    return report
