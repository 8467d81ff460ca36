"""Recording what a model finds in a round's picks, so that one grade that agrees can stand.

The findings are stored with each pass before anybody opens it. Submitting a grade therefore needs
no model, and no model that has learned from the grade can ever judge it.
"""

from collections.abc import Mapping

from django.db.models import QuerySet

from annotation.grading.consensus import locked
from annotation.grading.policies import Policy
from annotation.models import Consensus, Photograph, Purpose, ReadingRequest
from annotation.models.photographs import PhotographQuerySet
from annotation.protocols.schema import Finding
from jobs.runner import Attempt
from learning.models import ModelVersion, Round
from learning.versions.predictions import files_are_intact, predict
from methods.decisions.second_reads import model_findings


def awaiting_findings(round: Round) -> PhotographQuerySet:
    """The round's training picks that nobody has opened, if the policy lets a model have a say."""
    photographs = round.camera.photographs.training()
    if round.camera.project.policy != Policy.DISAGREEMENTS:
        return photographs.none()
    return photographs.filter(picks__round=round, pk__in=_unopened().values("photograph"))


def record_model_findings(attempt: Attempt, round: Round) -> None:
    """A pick that gets none, as when a grader has been quicker, is read twice."""
    picks = awaiting_findings(round)
    version = round.camera.versions.first() if picks.exists() else None
    if version is None or not files_are_intact(version):
        return
    findings = _findings(version, picks)
    with attempt.writing(), locked(round.camera.project_id):
        requests = list(_unopened().filter(photograph__in=findings))
        for request in requests:
            request.model_findings = findings[request.photograph_id]
            request.model_number = version.number
        ReadingRequest.objects.bulk_update(requests, ["model_findings", "model_number"])


def _unopened() -> QuerySet[ReadingRequest]:
    passes = ReadingRequest.objects.current().untouched()
    return passes.filter(purpose__in=[Purpose.BATCH, Purpose.RESERVE], model_number=None)


def _findings(
    version: ModelVersion, photographs: QuerySet[Photograph]
) -> dict[int, Mapping[str, Finding]]:
    """By photograph, for those of patients who are new to the model that it does not turn away."""
    groups = dict(photographs.values_list("pk", "patient__group"))
    # Any earlier label of the patient, from any camera, may have shaped it or its thresholds.
    earlier = Consensus.objects.filter(
        request__photograph__patient__project=version.camera.project_id,
        request__photograph__patient__group__in=set(groups.values()),
        created_at__lte=version.created_at,
    )
    learned = set(earlier.values_list("request__photograph__patient__group", flat=True))
    new = [pk for pk, group in groups.items() if group not in learned]
    predictions = predict(version, Photograph.objects.filter(pk__in=new))
    predictions = predictions.where(~predictions.turned_away)
    targets = [target.name for target in version.camera.project.protocol.targets]
    findings = model_findings(predictions.probabilities, targets, version.threshold)
    return {int(predictions.ids[row]): each for row, each in findings.items()}
