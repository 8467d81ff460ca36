"""How well a project's graders agree: a summary, and a page of detail for each question."""

from collections.abc import Sequence

from django.http import Http404
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import path

from annotation.models import Membership
from annotation.protocols.schema import REFERABLE
from annotation.quality.lesions import lesion_agreements
from annotation.quality.measures import Measure
from annotation.quality.report import Panel, ProjectQuality
from frontend.pages import Request, manager_page, page_of

PAIRS_PER_PAGE = 15


@manager_page
def quality(request: Request, member: Membership) -> HttpResponseBase:
    panel = ProjectQuality(member)
    if measure := chosen(request, "question", panel.measures):
        checks = {"gold": panel.on_gold(measure), "repeats": panel.on_repeats(measure)}
        context = detail(request, panel, measure) | checks
        return TemplateResponse(request, "frontend/grading/quality/question.html", context)
    target = chosen_target(request, panel)
    context = summary(panel, target) | {"checks": panel.checks(target)}
    return TemplateResponse(request, "frontend/grading/quality/quality.html", context)


def chosen(request: Request, parameter: str, measures: Sequence[Measure]) -> Measure | None:
    if not (key := request.GET.get(parameter)):
        return None
    if measure := next((each for each in measures if each.key == key), None):
        return measure
    raise Http404(f"The protocol has no such {parameter}.")


def chosen_target(request: Request, panel: Panel) -> Measure:
    referable = next(target for target in panel.targets if target.name == REFERABLE)
    return chosen(request, "target", panel.targets) or referable


def summary(panel: Panel, target: Measure) -> dict[str, object]:
    return {
        "panel": panel,
        "target": target,
        "agreements": [panel.pairs.overall(target), *panel.by_question()],
        "measurements": panel.measurements(),
        "readers": panel.readers(target),
        "lesions": lesion_agreements(panel.protocol, panel.pairs),
    }


def detail(request: Request, panel: Panel, measure: Measure) -> dict[str, object]:
    return {
        "panel": panel,
        "measure": measure,
        "overall": panel.pairs.overall(measure),
        "with_colleagues": panel.named.by_reader(measure),
        "with_consensus": panel.with_consensus(measure),
        "page": page_of(request, panel.named.by_pair(measure), PAIRS_PER_PAGE),
    }


urlpatterns = [path("quality/", quality, name="quality")]
