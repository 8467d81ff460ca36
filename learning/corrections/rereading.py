"""A manager has one person's work read again. Their grades are kept, and count no more."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property

from django.utils import timezone

from annotation import audit
from annotation.bulk import among
from annotation.chunks import in_chunks
from annotation.grading.eyes import photographs_in
from annotation.grading.policies import Stage
from annotation.grading.rereading import withdraw_readings, without_successor, work_of
from annotation.importing.report import counted
from annotation.models import Consensus, Photograph, Project, Reading, User
from jobs.models import Job
from learning.corrections.preview import READ_AT_ONCE, Preview, ids_and_patients, in_slices
from learning.corrections.staleness import Staleness
from learning.erasure.restarting import restarting_jobs

CHUNK = 300


@dataclass
class Rereading:
    """The work that a person did in a project, perhaps from one day on."""

    project: Project
    user: User
    since: date | None = None

    def preview(self) -> Preview:
        photographs = photographs_in([request for _, request in self._readings.values()])
        ids, patients = ids_and_patients(in_slices(self.project, photographs))
        return Preview(
            self.project,
            f"Have {self.user}’s work read again",
            ids,
            patients,
            effects=[
                "Their grades and rulings stay in each photograph's history, but no longer count "
                "towards labels, figures or exports. Their urgent findings stay listed.",
                "Somebody else reads each photograph in their place, and their colleagues' grades "
                "stay. Where another person has adjudicated, that label stands.",
            ],
            stale_versions=self._staleness.versions,
            of_grading=list(self._consequences()),
        )

    def carry_out(self, *, actor: User | None) -> int:
        """Count the grades and rulings withdrawn. If it is cut short, asking again ends it."""
        project, user, staleness, count = self.project, self.user, self._staleness, 0
        # A job that has read the labels would write a model or a report that seems to be fresh.
        jobs = Job.objects.all() if staleness.labels else Job.objects.none()
        for chunk in in_chunks(self._readings, CHUNK):
            with restarting_jobs(project, jobs) as project:
                if not count:
                    since = self.since and self.since.isoformat()
                    audit.record(actor, "work.reread", project, person=user.username, since=since)
                count += withdraw_readings(actor=actor, project=project, user=user, ids=chunk)
                staleness.record()
        return count

    @cached_property
    def _readings(self) -> dict[int, tuple[str, int]]:
        """By id, each one's stage and pass."""
        since = timezone.make_aware(datetime.combine(self.since, time())) if self.since else None
        work = work_of(self.project, self.user, since).order_by("pk")
        rows = work.values_list("pk", "stage", "request")
        return {pk: (stage, request) for pk, stage, request in rows}

    @cached_property
    def _deciding(self) -> dict[int, int]:
        """By pass, the readings on which it depends: those that nobody else has ruled on."""
        rulings = self.project.readings.filter(state=Reading.State.DONE, stage=Stage.ADJUDICATION)
        upheld = set(rulings.exclude(reader=self.user).values_list("request", flat=True))
        readings = self._readings.items()
        return {request: pk for pk, (_, request) in readings if request not in upheld}

    @cached_property
    def _staleness(self) -> Staleness:
        # The labels of a picture that is set aside are withdrawn already.
        labels = Consensus.objects.filter(request__photograph__set_aside_reason="")
        theirs = (
            labels.filter(**{f"{its_pass}__in": among(chunk)})
            for chunk in in_chunks(self._deciding, READ_AT_ONCE)
            for its_pass in ("request", "request__eye_pass")
        )
        return Staleness.without(self.project, theirs)

    def _consequences(self) -> Iterator[str]:
        rulings = sum(stage == Stage.ADJUDICATION for stage, _ in self._readings.values())
        labels = stuck = 0
        for chunk in in_chunks(self._deciding.values(), READ_AT_ONCE):
            current = Reading.objects.filter(
                pk__in=among(chunk),
                request__superseded=False,
                request__photograph__set_aside_reason="",
            )
            by_stage = defaultdict(list)
            for pk, stage in current.values_list("pk", "stage"):
                by_stage[Stage(stage)].append(pk)
            labelled = current.filter(request__photograph__state=Photograph.State.FINAL)
            labels += len(photographs_in(list(labelled.values_list("request", flat=True))))
            stuck += sum(without_successor(self.project, ids, at) for at, ids in by_stage.items())
        yield (
            f"It withdraws {counted(len(self._readings) - rulings, 'grade')} and "
            f"{counted(rulings, 'ruling')}, and with them {counted(labels, 'label')}."
        )
        if stuck:
            yield (
                f"Nobody in the project can take their place on {counted(stuck, 'photograph')}, "
                "which will wait until you add somebody."
            )
