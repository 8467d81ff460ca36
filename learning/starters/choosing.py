"""Choosing a plan's starter, for the page, the API and the command."""

from typing import IO, cast

from django.core.files.uploadedfile import UploadedFile

from annotation.errors import Refusal
from annotation.models import Project, User
from learning.models import ProjectPlan
from learning.rounds.lifecycle import change_plan, plan_of
from learning.starters.serving import check_serves, keep_starter
from learning.starters.starter import Starter

MAX_BUNDLE_BYTES = 2_000_000_000
"""Most of a bundle is its network, which is checked and not kept."""


def choose_starter(*, actor: User | None, project: Project, starter: Starter | str) -> ProjectPlan:
    """Start the next rounds from this starter, from "built-in" or from "none"."""
    if isinstance(starter, Starter):
        try:
            check_serves(starter, plan_of(project), project)
        except Refusal as reason:
            raise Refusal(f"This cannot be the project's starter. {reason}") from None
        keep_starter(project, starter)
        starter = starter.checksum
    return change_plan(actor=actor, project=project, start_from=starter)


def read_upload(upload: UploadedFile) -> Starter:
    if (upload.size or 0) > MAX_BUNDLE_BYTES:
        raise Refusal(f"A bundle can have at most {MAX_BUNDLE_BYTES // 10**9} gigabytes.")
    return Starter.read(cast(IO[bytes], upload), f"“{upload.name}”")
