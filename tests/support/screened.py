"""A finished screening's rows, for tests that need one to exist and have no model to run."""

from dataclasses import asdict

from django.core.files.base import ContentFile

from imaging.render import examine
from jobs.models import Job, Status
from methods.recommendations import ROUTINE, Point, Rules
from tests.support.cast import as_file, speckles


def stored_screening(camera, actor):
    """Its one image. The model version is a shell, numbered 0 so that it is nobody's newest."""
    points = {point.value: {"referable": {"threshold": 0.5}} for point in Point}
    version = camera.versions.create(
        number=0,
        recipes=[],
        trained_on=[],
        evaluation={},
        rules=asdict(Rules()),
        operating_points=points,
    )
    screening = camera.screenings.create(
        promotion=version.promotions.create(judgement={}),
        point=Point.SENSITIVE,
        job=Job.objects.create(status=Status.DONE),
        actor=actor.username,
    )
    said, file = {"recommendation": ROUTINE}, as_file(speckles(0))
    facts = examine(file)
    return screening.images.create(
        eye=screening.visits.create(**said).eyes.create(**said),
        name="a.jpg",
        original=ContentFile(file.read(), "screened/a"),
        facts=asdict(facts),
        sighting=camera.project.sightings.create(fingerprint=facts.fingerprint),
        brightness=0.5,
        unfamiliarity=0.5,
        **said,
    )
