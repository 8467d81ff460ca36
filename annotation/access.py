"""The gates through which objects reach a view. Hidden and missing look alike: both are 404."""

from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import BigIntegerField, Exists, OuterRef, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from annotation.blinding.amending import undisclosed_to
from annotation.blinding.disclosure import Disclosure
from annotation.compiled import compiled_once
from annotation.errors import Refusal
from annotation.models import Assignment, Membership, Photograph, Project, User


def visible_projects(user: User) -> QuerySet[Project]:
    if user.is_superuser:
        return Project.objects.all()
    return Project.objects.filter(pk__in=user.memberships.current().values("project"))


def access_membership(user: User, slug: str) -> Membership:
    """The gate of the study, which stays shut to one who is only an operator or a clinician."""
    member = access_in_any_role(user, slug)
    check_in_study(member)
    return member


def check_in_study(member: Membership) -> None:
    if not member.in_study:
        raise PermissionDenied("Your role in this project is for screening only.")


def access_in_any_role(user: User, slug: str) -> Membership:
    """The person's standing in a project. An admin manages every project, member or not."""
    if found := _membership(user.pk, slug):
        [member] = found
    elif user.is_superuser:
        member = Membership(project=get_object_or_404(Project, slug=slug))
    else:
        raise Http404("There is no such project.")
    member.user = user
    member.manager |= user.is_superuser
    return member


def access_as_manager(user: User, slug: str) -> Membership:
    member = access_membership(user, slug)
    if not member.manager:
        raise PermissionDenied("Only the project's managers can do this.")
    return member


def access_managed_project(user: User, slug: str) -> Project:
    return access_as_manager(user, slug).project


def access_photograph(user: User, slug: str, photograph_id: int) -> Photograph:
    """For managers. Its grades and scores come from `Disclosure`."""
    return photograph_of(access_as_manager(user, slug), photograph_id)


def photograph_of(manager: Membership, photograph_id: int) -> Photograph:
    """A photograph of the project, with its camera, for one who is known to manage it."""
    possible = photograph_id <= BigIntegerField.MAX_BIGINT
    if not (found := possible and _photograph(manager.project_id, photograph_id)):
        raise Http404("No Photograph matches the given query.")
    [photograph] = found
    photograph.project = manager.project
    return photograph


def access_unhidden(manager: Membership, photograph_id: int) -> Photograph:
    """For a change whose success or refusal would tell the manager whether the graders agreed."""
    photograph = access_to_reopen(manager, photograph_id)
    if manager.project.photographs.filter(undisclosed_to(manager)).contains(photograph):
        raise Refusal("You can still amend your grade of this photograph, so you cannot change it.")
    return photograph


def access_to_reopen(manager: Membership, photograph_id: int) -> Photograph:
    """Reopening works whether or not the graders agreed, so one who can still amend may do it."""
    photograph = photograph_of(manager, photograph_id)
    hidden = manager.project.photographs.filter(Disclosure(manager).hidden())
    if hidden.exclude(undisclosed_to(manager)).contains(photograph):
        raise Refusal("You may still be asked to grade this photograph, so you cannot change it.")
    return photograph


def access_assignment(user: User, assignment_id: UUID) -> Assignment:
    """A reader's only way to a photograph."""
    if not (found := _assignment(user.pk, assignment_id)):
        raise Http404("No Assignment matches the given query.")
    [assignment] = found
    assignment.user = user
    return assignment


@compiled_once
def _membership(user: int, slug: str) -> QuerySet[Membership]:
    memberships = Membership.objects.current().select_related("project")
    return memberships.filter(user=user, project__slug=slug)


@compiled_once
def _photograph(project: int, photograph: int) -> QuerySet[Photograph]:
    return Photograph.objects.filter(project=project, pk=photograph).select_related("camera")


@compiled_once
def _assignment(user: int, assignment: UUID) -> QuerySet[Assignment]:
    member = Membership.objects.in_study().filter(user=user, project=OuterRef("project"))
    return Assignment.objects.filter(Exists(member), user=user, pk=assignment)
