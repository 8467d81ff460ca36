"""Making a project, and changing its settings or protocol."""

from copy import copy
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation import audit
from annotation.accounts.members import set_roles
from annotation.bulk import among
from annotation.chunks import in_chunks
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.grading.policies import Policy
from annotation.grading.requests import WITHDRAWABLE, withdraw_untouched
from annotation.models import (
    Photograph,
    Project,
    ProtocolVersion,
    Purpose,
    ReadingRequest,
    Role,
    Supply,
    User,
)
from annotation.protocols import files
from jobs.dispatch import enqueue
from jobs.models import Job
from jobs.runner import Attempt

STRICTNESS = [Policy.SINGLE, Policy.POSITIVES, Policy.DISAGREEMENTS, Policy.DOUBLE, Policy.TRIPLE]
POLICY_SETTINGS = {"policy", "held_out_policy", "second_read_share", "spare_adjudicator"}
CHUNK = 500
"""How many photographs one transaction moves after a change of the graded fields."""


@transaction.atomic
def create_project(
    *, actor: User | None, slug: str, protocol_source: str, name: str = "", **settings: Any
) -> Project:
    if Project.objects.filter(slug=slug).exists():
        raise Refusal(f"A project called “{slug}” already exists.")
    project = Project(slug=slug, name=name or slug, **settings)
    _validate(project)
    project.save()
    audit.record(actor, "project.created", project)
    publish_protocol(actor=actor, project=project, source=protocol_source)
    return project


def check_may_start_project(user: User) -> None:
    if not user.is_superuser:
        raise PermissionDenied("Only an admin can make a project.")


@transaction.atomic
def start_own_project(
    *, admin: User, protocol: str, protocol_source: str = "", grades: bool = False, **settings: Any
) -> Project:
    """Make a project with its own protocol, or else the built-in one that `protocol` names.

    The admin manages it, and perhaps `grades` too.
    """
    source = protocol_source or files.built_in_source(protocol)
    project = create_project(actor=admin, protocol_source=source, **settings)
    roles = [Role.MANAGER, Role.GRADER] if grades else [Role.MANAGER]
    set_roles(actor=admin, project=project, user=admin, roles=roles)
    return project


def publish_protocol(*, actor: User | None, project: Project, source: str) -> ProtocolVersion:
    """Make a new version. Photographs that somebody has opened are finished under the old one."""
    protocol = files.validate(source)
    with locked(project.pk):
        last = project.protocol_versions.order_by("number").last()
        if last and last.protocol == protocol:
            return last
        if last and last.protocol.main_target != protocol.main_target:
            _refuse_once_graded(project, last.protocol.main_target)
        version = project.protocol_versions.create(
            number=last.number + 1 if last else 1, source=source
        )
        if protocol.grades_eyes:
            project.grades_eyes = True
            project.save(update_fields=["grades_eyes"])
        audit.record(actor, "protocol.published", project, version=version.number)
    return version


def has_begun_grading(project: Project) -> bool:
    return ReadingRequest.objects.filter(protocol_version__project=project).exists()


def _refuse_once_graded(project: Project, main_target: str) -> None:
    """Labels of every version teach the main target, so another one would mix two diseases."""
    if has_begun_grading(project):
        raise Refusal(
            f"Grading has begun with “{main_target}” as the main target, so that name must stay. "
            "You can change its label and its rule. To study something else, start a new project."
        )


def configure_project(*, actor: User | None, project: Project, **settings: Any) -> Project:
    """Change settings. After a change of policy, a job resolves the existing grades anew."""
    with locked(project.pk) as project:
        changes = {key: value for key, value in settings.items() if getattr(project, key) != value}
        if not changes:
            return project
        was = {key: getattr(project, key) for key in changes}
        project = with_settings(project, **changes)
        project.save()
        audit.record(actor, "project.configured", project, was=was, **changes)
        if changes.keys() & POLICY_SETTINGS:
            enqueue("annotation.resolve_anew", project_id=project.pk)
        if "supply" in changes and project.supply != Supply.CONTINUE:
            withdraw_untouched(
                project, project.photographs.all(), [Purpose.RESERVE, Purpose.RANDOM]
            )
        if "graded_fields" in changes:
            _follow_graded_fields(project)
    return project


def with_settings(project: Project, **settings: Any) -> Project:
    """The project as it would be, checked but not saved."""
    proposed = copy(project)
    for key, value in settings.items():
        setattr(proposed, key, value)
    _validate(proposed)
    return proposed


def last_resolving(project: Project) -> Job | None:
    """The job that followed the latest change of policy."""
    jobs = Job.objects.filter(task="annotation.resolve_anew", arguments__project_id=project.pk)
    return jobs.order_by("pk").last()


def grades_field(project: Project, field: str) -> bool:
    return not project.graded_fields or field in project.graded_fields


def limit_to_fields(attempt: Attempt, *, project_id: int) -> None:
    """Set aside the unopened photographs whose field is not graded, and bring back the others."""
    ids = sorted(_misplaced(Project.objects.get(pk=project_id)))
    for number, chunk in enumerate(in_chunks(ids, CHUNK)):
        with attempt.writing(), locked(project_id) as project:
            attempt.progress(number * CHUNK, len(ids))
            _place_by_field(project, chunk)


def _follow_graded_fields(project: Project) -> None:
    """Move what graders can wait for at once, and leave any more to a job."""
    ids = list(_misplaced(project)[: CHUNK + 1])
    _place_by_field(project, ids)
    if len(ids) > CHUNK:
        enqueue("annotation.limit_to_fields", project_id=project.pk)


def _misplaced(project: Project) -> QuerySet[Photograph, int]:
    """The ids of the photographs that `_place_by_field` would move."""
    misplaced = Q(state=Photograph.State.SET_ASIDE)
    if project.graded_fields:
        graded = Q(field__in=project.graded_fields)
        unopened = ReadingRequest.objects.current().untouched().filter(purpose__in=WITHDRAWABLE)
        waiting = Q(state=Photograph.State.POOL) | Q(
            Exists(unopened.filter(photograph=OuterRef("pk"))), state=Photograph.State.QUEUED
        )
        misplaced = (graded & misplaced) | (~graded & waiting)
    return project.photographs.admitted().filter(misplaced).values_list("pk", flat=True)


def _place_by_field(project: Project, ids: list[int]) -> None:
    photographs = Photograph.objects.admitted().filter(pk__in=among(ids))
    photographs.filter(state=Photograph.State.SET_ASIDE).update(state=Photograph.State.POOL)
    if project.graded_fields:
        others = photographs.exclude(field__in=project.graded_fields)
        withdraw_untouched(project, others, WITHDRAWABLE)
        others.in_pool().update(state=Photograph.State.SET_ASIDE)


def _validate(project: Project) -> None:
    try:
        project.full_clean()
    except ValidationError as error:
        field, (problem, *_) = next(iter(error.message_dict.items()))
        raise Refusal(f"{field.replace('_', ' ').capitalize()}: {problem}") from None
    if project.validation_share + project.test_share >= 1:
        raise Refusal("The validation and test shares leave no patients for training.")
    if project.gold_rate + project.repeat_rate > 0.5:
        raise Refusal("Gold and repeats together can be at most half of a grader's photographs.")
    held_out = Policy(project.held_out_policy or project.policy)
    if STRICTNESS.index(held_out) < STRICTNESS.index(Policy(project.policy)):
        raise Refusal("The policy for held-out photographs cannot be laxer than the project's.")
