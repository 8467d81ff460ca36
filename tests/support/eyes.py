"""Studies whose protocol grades eyes, or shows earlier visits."""

from annotation.grading.managing import queue_photographs
from annotation.models import Project
from annotation.projects.settings import publish_protocol
from annotation.protocols.files import built_in_source


def publish(study, **keys):
    """Publish `icdr` with these keys added."""
    lines = "".join(f"{key}: {value}\n" for key, value in keys.items())
    publish_protocol(actor=None, project=study.project, source=built_in_source("icdr") + lines)
    study.project = Project.objects.get(pk=study.project.pk)
    return study


def add_eye(study, fields=("macula", "disc"), **details):
    details = {"patient": "HN-7", "visit": "2024-03-01", "eye": "right"} | details
    return [study.add(field_name=field, **details) for field in fields]


def queue(study, *photographs):
    queue_photographs(actor=None, project=study.project, ids=[each.pk for each in photographs])
