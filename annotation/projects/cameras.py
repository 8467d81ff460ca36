"""A project's cameras, and the readings that each has cost."""

from dataclasses import dataclass
from operator import sub

from django.db.models import Count, Q, QuerySet

from annotation import audit
from annotation.blinding.amending import undisclosed_to
from annotation.chunks import in_chunks
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.grading.policies import Stage
from annotation.models import Camera, Membership, Purpose, Reading, Split, User
from annotation.models.readings import CHECKS
from annotation.photographs.storing import unsaved_camera


def renamed(camera: Camera, name: str) -> Camera:
    """An unsaved camera with the name and slug that this one would get."""
    new = unsaved_camera(camera.project, name)
    if camera.project.cameras.filter(slug=new.slug).exclude(pk=camera.pk).exists():
        raise Refusal(f"Another camera is already called “{new.name}”.")
    return new


def rename_camera(*, actor: User | None, camera: Camera, name: str) -> None:
    """The slug follows the name, because imports and commands find a camera by either."""
    with locked(camera.project_id) as project:
        new = renamed(camera, name)
        project.cameras.filter(pk=camera.pk).update(slug=new.slug, name=new.name)
        audit.record(actor, "camera.renamed", project, camera=camera.name, name=new.name)


@dataclass(frozen=True)
class Spent:
    on: str
    grades: int
    adjudications: int

    @property
    def readings(self) -> int:
        return self.grades + self.adjudications


def readings_done(viewer: Membership) -> QuerySet[Reading]:
    """People's readings, less any that would say if a grade that the viewer can amend agreed."""
    second_opinion = Q(request__model_findings__isnull=False) & ~Q(reader=viewer.user)
    telling = Q(stage=Stage.ADJUDICATION) | second_opinion
    done = Reading.objects.filter(state=Reading.State.DONE, reader__isnull=False)
    return done.exclude(undisclosed_to(viewer, "request__photograph") & telling)


def readings_spent(camera: Camera, viewer: Membership) -> list[Spent]:
    """Superseded passes took time too, so they count. Imported grades took none, and do not."""
    done = readings_done(viewer).filter(request__photograph__camera=camera)
    check, doubt = Q(request__purpose__in=CHECKS), Q(request__purpose=Purpose.DOUBTED)

    def labelling(*splits: Split) -> Q:
        return Q(request__photograph__patient__split__in=splits) & ~check & ~doubt

    # Grouping would sort every reading. Training has most of them, and is what the others leave.
    kinds = [Q(), labelling(Split.VALIDATION, Split.TEST), doubt, check, labelling(Split.COHORT)]
    filters = [*kinds, *(Q(stage=Stage.ADJUDICATION) & kind for kind in kinds)]
    counts = done.aggregate(**{f"n{i}": Count("pk", filter=each) for i, each in enumerate(filters)})
    readings, rulings = (
        [total - sum(others), *others] for total, *others in in_chunks(counts.values(), len(kinds))
    )
    names = ("Training", "Validation and test", "Doubted labels", "Checks", "Cohorts")
    *always, cohorts = map(Spent, names, map(sub, readings, rulings), rulings)
    return [*always, cohorts] if cohorts.readings else always
