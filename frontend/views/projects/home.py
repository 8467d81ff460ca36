"""The list of projects, and making one."""

from collections import Counter
from dataclasses import dataclass

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.text import slugify

from annotation.access import visible_projects
from annotation.grading.policies import Policy
from annotation.grading.waiting import Waiting, waiting_for
from annotation.models import Membership, Project, UrgentFinding
from annotation.projects.progress import ProjectProgress, project_progress
from annotation.projects.settings import check_may_start_project, start_own_project
from annotation.protocols import files
from frontend.forms import PercentField
from frontend.pages import Request, front_page, refusals_shown_on
from frontend.views.projects.protocol_form import preview, protocol_form

ALONE, OWN = "alone", "own"
TEAMS = {
    ALONE: "Only me. Each of my grades is final.",
    Policy.SINGLE: "One of several graders. Each grade is final.",
    Policy.DOUBLE: "Two, and an adjudicator who decides when they differ.",
    Policy.TRIPLE: "Three, and a senior who decides two against one.",
}


def protocol_choices() -> list[tuple[str, str]]:
    titles = {name: files.load(files.built_in_source(name)).title for name in files.BUILT_IN}
    built_in = [(name, f"{title} ({name})") for name, title in titles.items()]
    return [*built_in, (OWN, "My own, which I will build next")]


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"autofocus": True}))
    slug = forms.SlugField(
        label="Short name",
        max_length=50,
        required=False,
        help_text="For addresses and commands. Leave it empty to have one made from the name.",
    )
    protocol = forms.ChoiceField(
        choices=protocol_choices, initial="icdr", help_text="You can edit or replace it later."
    )
    policy = forms.ChoiceField(
        label="How many people grade each photograph?",
        choices=list(TEAMS.items()),
        initial=Policy.DOUBLE,
        widget=forms.RadioSelect,
    )
    grade_myself = forms.BooleanField(label="I will grade too", required=False)
    validation_share = PercentField(
        label="Validation patients (%)",
        initial=0.10,
        help_text="Kept out of training. They help to set a model's thresholds.",
    )
    test_share = PercentField(
        label="Test patients (%)",
        initial=0.15,
        help_text="Kept out of training. They serve only to judge a model.",
    )

    def clean_slug(self) -> str:
        slug = self.cleaned_data["slug"] or slugify(self.cleaned_data.get("name", ""))[:50]
        if not slug:
            raise forms.ValidationError("Give a short name of letters, digits and hyphens.")
        if Project.objects.filter(slug=slug).exists():
            raise forms.ValidationError(f"Another project is already called “{slug}”.")
        return slug


@dataclass(frozen=True)
class ProjectCard:
    """A manager is told how far the project has come, and a reader what waits for them."""

    project: Project
    waiting: Waiting
    progress: ProjectProgress | None
    urgent: int
    is_trainee: bool


def home(request: Request) -> HttpResponse:
    match list(request.user.memberships.current()[:2]):
        case [only] if not (only.in_study or request.user.is_superuser):
            return redirect(front_page(only))
    unacknowledged = UrgentFinding.objects.filter(acknowledged_at=None)
    urgent = Counter(unacknowledged.values_list("project", flat=True))
    own = {each.project_id: each for each in request.user.memberships.all()}
    cards = []
    for project in sorted(visible_projects(request.user), key=lambda each: bool(each.archived_at)):
        member = own.get(project.pk) or Membership(user=request.user)
        member.project, manages = project, member.manager or request.user.is_superuser
        progress = project_progress(member) if manages else None
        alarms = urgent[project.pk] if manages else 0
        cards.append(ProjectCard(project, waiting_for(member), progress, alarms, member.trainee))
    return render(request, "frontend/projects/home.html", {"cards": cards})


def new_project(request: Request) -> HttpResponse:
    check_may_start_project(request.user)
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        is_own = form.cleaned_data["protocol"] == OWN
        source = request.POST.get("source", "").replace("\r\n", "\n") if is_own else ""
        if is_own and not source:
            return protocol_form(request, None, project_form=form)
        with refusals_shown_on(form):
            settings = dict(form.cleaned_data)
            grades = settings.pop("grade_myself")
            if settings["policy"] == ALONE:
                settings["policy"], grades = Policy.SINGLE, True
            project = start_own_project(
                admin=request.user, protocol_source=source, grades=grades, **settings
            )
            return redirect("project", project.slug)
    return render(request, "frontend/projects/new_project.html", {"form": form})


urlpatterns = [
    path("", home, name="home"),
    path("new-project/", new_project, name="new-project"),
    path("protocol-preview/", preview, name="protocol-preview"),
]
