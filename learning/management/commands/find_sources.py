from typing import Any

from django.core.management.base import CommandError, CommandParser

from annotation.importing.report import counted
from annotation.management.base import RetiloopCommand, find_project
from annotation.photographs import traits
from annotation.photographs.storing import find_camera
from jobs.foreground import finish
from jobs.models import UNFINISHED, Job
from learning.sources.round_note import in_words
from learning.sources.survey import answer_of, ask_for_survey


class Command(RetiloopCommand):
    help = "List the sources within a camera, and say whether anything predicts its labels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--camera", required=True)

    def handle(self, *, project: str, **options: Any) -> None:
        camera = find_camera(find_project(project), options["camera"])
        measuring = Job.objects.filter(task=traits.TASK, arguments__project_id=camera.project_id)
        while job := measuring.filter(status__in=UNFINISHED).first():
            finish(job, "measure")
        enquiry = ask_for_survey(camera)
        job = finish(enquiry.job, "sources")
        enquiry.refresh_from_db()
        if not (survey := answer_of(enquiry)):
            raise CommandError(f"The search ended as {job.status}. {job.error}".strip())
        for number, source in enumerate(survey.sources, 1):
            count = counted(len(source.photographs), "photograph")
            self.stdout.write(f"Source {number}: {count} of {counted(source.patients, 'patient')}")
            for sign, value, tells_apart in source.facts:
                self.stdout.write(f"  {sign}: {value}{' (tells it apart)' * tells_apart}")
        if survey.unplaced:
            self.stdout.write(f"In no source: {counted(survey.unplaced, 'photograph')}")
        no_alarm = "No source, import batch or date is shown to predict the label."
        self.stdout.write(camera.project.protocol.reword(in_words(survey.shortcuts)) or no_alarm)
