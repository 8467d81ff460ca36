"""The sidebar's tasks, the tabs within each, and the part of the manual about each page.

A new page takes one `Tab` here. Pages under a tab's address belong to that tab, and have its help
unless `HELP` names better.
"""

from collections.abc import Callable
from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse

from annotation.grading.policies import Stage
from annotation.models import Membership, Project, Reading
from learning.screening.showing import may_send, sees_all


def study_members(member: Membership) -> bool:
    return member.in_study


def clinic_staff(member: Membership) -> bool:
    return sees_all(member) or may_send(member)


def managers(member: Membership) -> bool:
    return member.manager


def graders(member: Membership) -> bool:
    return member.grader


def adjudicators(member: Membership) -> bool:
    return member.adjudicator and not member.trainee


def trainees(member: Membership) -> bool:
    return member.trainee


def readers(member: Membership) -> bool:
    """Graders, and anybody for whose own grade a photograph waits, as in a reader study."""
    theirs = member.project.readings.filter(reader=member.user, stage=Stage.GRADING)
    return not member.trainee and (
        member.grader or theirs.filter(state__in=Reading.UNFILLED).exists()
    )


def unacknowledged(project: Project) -> int:
    return project.urgent_findings.filter(acknowledged_at=None).count()


@dataclass(frozen=True)
class Tab:
    route: str
    label: str
    help: str
    """A page of the manual, with any anchor."""
    shown_to: Callable[[Membership], bool] = managers
    """It hides the link only. The view decides who may open the page."""
    urgent: Callable[[Project], int] | None = None
    """Counts what on the page cannot wait."""


@dataclass(frozen=True)
class Task:
    """An entry of the sidebar. To one who is shown only one of its tabs, it has that tab's name."""

    label: str
    icon: str
    """An id in static/frontend/icons.svg."""
    tabs: list[Tab]


# fmt: off
OF_A_PROJECT = [
    Task("Overview", "overview", [
        Tab("project", "Overview", "overview.md", study_members),
        Tab("urgent", "Urgent findings", "running-a-study.md#urgent-findings",
            urgent=unacknowledged),
        Tab("planner", "Planner", "planning.md"),
    ]),
    Task("Grade", "grade", [
        Tab("certification", "Practice and test", "trainees.md", trainees),
        Tab("grade", "Grade", "grading.md", readers),
    ]),
    Task("Adjudicate", "adjudicate", [
        Tab("adjudicate", "Adjudicate", "grading.md#adjudicating", adjudicators),
    ]),
    Task("Photographs", "photographs", [
        Tab("gallery", "Gallery", "overview.md#the-gallery"),
        Tab("patients", "Patients", "patients.md#a-patients-page"),
        Tab("cameras", "Cameras", "pictures.md#the-retinal-field"),
        Tab("cohorts", "Cohorts", "cohorts.md"),
    ]),
    Task("Import and export", "transfer", [
        Tab("import", "Import", "importing.md"),
        Tab("feeds", "Feeds", "feeds.md"),
        Tab("import-history", "Earlier imports", "corrections.md#undoing-an-import"),
        Tab("export", "Export", "exporting.md"),
    ]),
    Task("People", "people", [
        Tab("people", "People", "running-a-study.md#setting-up"),
        Tab("quality", "Quality", "quality.md"),
        Tab("certification-rules", "Trainees", "trainees.md#the-test"),
        Tab("studies", "Reader studies", "quality.md#reader-studies"),
        Tab("review", "Overruled grades", "quality.md#overruled-grades", graders),
    ]),
    Task("Models", "models", [
        Tab("models", "Models", "versions.md"),
        Tab("reports", "Reports", "reports.md"),
        Tab("outside-models", "Outside models", "outside-models.md"),
    ]),
    Task("Screening", "screening", [
        Tab("screenings", "Screening", "screening.md", clinic_staff),
        Tab("sign-offs", "Awaiting sign-off", "results.md#signing-off", sees_all),
        Tab("drift", "Drift", "screening.md#drift"),
    ]),
    Task("Settings", "settings", [
        Tab("settings", "Settings", "running-a-study.md#settings"),
        Tab("protocol", "Protocol", "protocols.md"),
        Tab("audit", "Audit trail", "security.md#the-audit-trail"),
        Tab("erasures", "Erase a patient", "erasing.md"),
    ]),
]
# fmt: on

OF_THE_SERVER = [
    Tab("accounts", "Accounts", "security.md#signing-in"),
    Tab("jobs", "Jobs", "operating.md#jobs"),
    Tab("webhooks", "Webhooks", "webhooks.md"),
]
"""The admin's pages, which belong to no project."""

HELP = {
    "home": "running-a-study.md",
    "new-project": "running-a-study.md#setting-up",
    "account": "security.md#signing-in",
    "set-password": "security.md#signing-in",
    "second-factor": "security.md#two-factor-authentication",
    "new-token": "api.md",
    "api:docs": "api.md",
    "photograph": "running-a-study.md#having-a-photograph-read-again",
    "photograph-field-mask": "pictures.md#overriding-the-field-mask",
    "similar": "running-the-loop.md#similarity-search-and-the-map",
    "set-aside": "pictures.md#pictures-that-are-set-aside",
    "bring-back": "pictures.md#pictures-that-are-set-aside",
    "remove-these": "corrections.md#removing-photographs",
    "move-these": "sources.md#splitting-a-camera-and-moving-photographs",
    "camera": "running-the-loop.md",
    "camera-field-mask": "pictures.md#overriding-the-field-mask",
    "camera-map": "running-the-loop.md#similarity-search-and-the-map",
    "camera-sources": "sources.md",
    "split-camera": "sources.md#splitting-a-camera-and-moving-photographs",
    "rename-camera": "corrections.md",
    "export-coco": "lesions.md#exporting-coco",
    "export-predictions": "exporting.md#predictions",
    "export-embeddings": "exporting.md#embeddings",
    "member-standing": "trainees.md#a-graders-standing",
    "read-again": "trainees.md#having-somebodys-work-read-again",
    "model": "versions.md#the-gate",
    "model-bundle": "versions.md#bundles",
    "mistakes": "heatmaps.md#mistakes",
    "robustness": "heatmaps.md#robustness",
    "screening": "screening.md#reading-the-results",
    "visit-result": "results.md",
    "screening-correct": "screening.md#correcting-a-mix-up",
    "edit-protocol": "protocols.md#building-your-own",
    "new-protocol": "protocols.md#writing-a-protocol-as-text",
    "archive-project": "corrections.md#archiving-a-project",
    "delete-project": "corrections.md#deleting-a-project",
}
"""By route, for the pages that have no tab of their own."""


@dataclass(frozen=True)
class Link:
    label: str
    address: str
    is_current: bool
    urgent: int = 0
    icon: str = ""


class Navigation:
    """What one person is offered on one page."""

    def __init__(self, request: HttpRequest, member: Membership | None) -> None:
        self.request, self.member = request, member
        self.sidebar: list[Link] = []
        self.tabs: list[Link] = []
        tabs = [tab for task in OF_A_PROJECT for tab in task.tabs] if member else OF_THE_SERVER
        above = [tab for tab in tabs if request.path.startswith(self._address(tab))]
        self.current = max(above, key=lambda tab: len(self._address(tab)), default=None)
        if member:
            for task in OF_A_PROJECT:
                self._offer(task, [self._link(tab) for tab in task.tabs if tab.shown_to(member)])
        elif self.current and request.user.is_superuser:
            self.tabs = [self._link(tab) for tab in tabs]

    @property
    def urgent(self) -> int:
        return sum(link.urgent for link in self.sidebar)

    @property
    def help(self) -> str:
        """The address of the manual's section about the page, or else of its contents."""
        route = self.request.resolver_match.view_name if self.request.resolver_match else ""
        return reverse("manual") + HELP.get(route, self.current.help if self.current else "")

    def _offer(self, task: Task, links: list[Link]) -> None:
        if not links:
            return
        label = task.label if len(links) > 1 else links[0].label
        is_current, urgent = self.current in task.tabs, sum(link.urgent for link in links)
        self.sidebar.append(Link(label, links[0].address, is_current, urgent, task.icon))
        if is_current and len(links) > 1:
            self.tabs = links

    def _link(self, tab: Tab) -> Link:
        urgent = tab.urgent(self.member.project) if tab.urgent and self.member else 0
        return Link(tab.label, self._address(tab), tab == self.current, urgent)

    def _address(self, tab: Tab) -> str:
        return reverse(tab.route, args=[self.member.project.slug] if self.member else [])
