"""Recording what a model finds in a round's picks, so that one grade that agrees can stand.

The findings are stored with each pass before anybody opens it. Submitting a grade therefore needs
no model, and no model that has learned from the grade can ever judge it.
"""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, QuerySet

from annotation.grading.consensus import locked
from annotation.grading.policies import Policy
from annotation.models import Consensus, Photograph, Purpose, ReadingRequest
from annotation.protocols.schema import Finding
from jobs.runner import Attempt
from learning.models import ModelVersion, Round
from learning.versions.predictions import files_are_intact, predict
from methods.decisions.thresholds import EVEN_ODDS


def record_model_findings(attempt: Attempt, round: Round) -> None:
    """A pick that gets none, as when a grader has been quicker, is read twice."""
    camera = round.camera
    if camera.project.policy != Policy.DISAGREEMENTS:
        return
    version = camera.versions.defer("trained_on", "borrowed", "doubts").first()
    if version is None or not files_are_intact(version):
        return
    picks = camera.photographs.training().filter(picks__round=round)
    findings = dict(_findings(version, picks))
    with attempt.writing(), locked(camera.project_id):
        unopened = ReadingRequest.objects.current().untouched()
        picked = unopened.filter(purpose__in=[Purpose.BATCH, Purpose.RESERVE])
        requests = list(picked.filter(photograph__in=findings))
        for request in requests:
            request.model_findings = findings[request.photograph_id]
            request.model_number = version.number
        ReadingRequest.objects.bulk_update(requests, ["model_findings", "model_number"])


def _findings(
    version: ModelVersion, photographs: QuerySet[Photograph]
) -> Iterator[tuple[int, dict[str, Finding]]]:
    """Each photograph of a patient who is new to the model, and that it does not turn away."""
    # Any earlier label of the patient, from any camera, may have shaped it or its thresholds.
    learned = Consensus.objects.filter(
        request__photograph__patient__project=version.camera.project_id,
        request__photograph__patient__group=OuterRef("patient__group"),
        created_at__lte=version.created_at,
    )
    predictions = predict(version, photographs.filter(~Exists(learned)))
    predictions = predictions.where(~predictions.turned_away)
    likely = {name: each >= EVEN_ODDS for name, each in predictions.probabilities.items()}
    targets = [target.name for target in version.camera.project.protocol.targets]
    for row, pk in enumerate(predictions.ids.tolist()):
        # A target has no head until training has seen it, so a grader who finds it is read again.
        yield (
            pk,
            {name: "yes" if name in likely and likely[name][row] else "no" for name in targets},
        )
