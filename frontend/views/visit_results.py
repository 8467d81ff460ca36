"""A visit's one-page result with its sign-off, and the list of those that await one."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path

from annotation.errors import Conflict, Refusal
from annotation.models import Eye, Membership
from frontend.pages import Request, page_of, project_page
from learning.models import ScreenedEye, ScreenedImage, ScreenedVisit
from learning.screening.explaining import explain, urgency_in_words
from learning.screening.showing import (
    awaiting_sign_off,
    find_screening,
    must_ask,
    screenings_behind,
    sees_all,
    show_awaiting,
    show_visit,
    without_result,
)
from learning.screening.signing import (
    CHANGED,
    LONGEST_COMMENT,
    check_may_sign,
    revision_of,
    sign_off,
    sign_offs_of,
)
from methods.decisions.recommendations import NOTICE

PAGE_SIZE = 20
MOST_PICTURES = 6
"""Of one side. More would be too small to be of use on one page."""


class DecisionForm(forms.Form):
    revision = forms.CharField(widget=forms.HiddenInput)
    recommendation = forms.ChoiceField(label="Your recommendation", widget=forms.RadioSelect)
    urgent = forms.BooleanField(label="Urgent", required=False)
    comment = forms.CharField(
        label="Reason or comment",
        required=False,
        widget=forms.Textarea({"rows": 3, "maxlength": LONGEST_COMMENT}),
        help_text="A reason is needed if you differ from the model. It is printed on the result.",
    )

    def __init__(self, visit: ScreenedVisit, data: Any = None) -> None:
        # After a change, the clinician's last decision is offered, so that none is lost by a click.
        last = visit.last_sign_off
        start = last if last and last.overrules else visit
        initial = {"recommendation": start.recommendation, "urgent": start.urgent}
        super().__init__(data, initial=initial | {"revision": revision_of(visit)}, label_suffix="")
        field = self.fields["recommendation"]
        assert isinstance(field, forms.ChoiceField)
        field.choices = [
            (name, f"{label} (the model’s)" if name == visit.recommendation else label)
            for name, label in visit.screening.labels.items()
        ]


@dataclass(frozen=True)
class Side:
    """One column of the result."""

    title: str
    eye: ScreenedEye | None
    images: list[ScreenedImage]
    left_out: int


def _sides(visit: ScreenedVisit) -> list[Side]:
    """The right eye, the left, and any pictures that name no eye. The most telling come first."""
    order = list(visit.screening.labels)

    def rank(image: ScreenedImage) -> tuple[bool, int, float]:
        probability = image.referable_probability or 0
        return not image.urgent, order.index(image.recommendation), -probability

    sides = []
    for side, title in (Eye.RIGHT, "Right eye"), (Eye.LEFT, "Left eye"), ("", "Eye not named"):
        eyes = [eye for eye in visit.eyes.all() if eye.side == side]
        images = sorted((image for eye in eyes for image in eye.images.all()), key=rank)
        if side or images:
            only = eyes[0] if len(eyes) == 1 else None
            sides.append(Side(title, only, images[:MOST_PICTURES], len(images[MOST_PICTURES:])))
    return sides


@project_page
def result(
    request: Request, member: Membership, screening_id: int, visit_id: int
) -> HttpResponseBase:
    screening = find_screening(member, screening_id)
    is_signing = request.method not in ("GET", "HEAD")
    if is_signing:
        check_may_sign(member)
    if not screening.visits.filter(pk=visit_id).exists():
        messages.error(request, "This screening has no such visit now. It may have been corrected.")
        return redirect("screening", member.project.slug, screening.pk)
    if not screening.has_results or must_ask(member, screening):
        if is_signing:
            messages.error(request, CHANGED)
        return redirect("screening", member.project.slug, screening.pk)
    visit = show_visit(member, screening, visit_id)
    form = DecisionForm(visit, request.POST if is_signing else None)
    if form.is_valid():
        try:
            sign_off(member=member, screening=screening, visit_id=visit.pk, **form.cleaned_data)
        except Conflict as conflict:
            # The page now shows the new result, so the form is of that. What was typed is kept.
            messages.error(request, str(conflict))
            visit = show_visit(member, screening, visit_id)
            comment, form = form.cleaned_data["comment"], DecisionForm(visit)
            form.initial["comment"] = comment
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, "Your sign-off is recorded.")
            return redirect(request.path)
    context = {
        "screening": screening,
        "visit": visit,
        "born": visit.demographics.birth_date if sees_all(member) else "",
        "why": explain(visit),
        "urgency": urgency_in_words(visit),
        "sides": _sides(visit),
        "sign_offs": sign_offs_of(visit).reverse(),
        "form": form,
        "notice": NOTICE,
    }
    return TemplateResponse(request, "frontend/screening/visit_result.html", context)


@project_page
def awaiting(request: Request, member: Membership) -> HttpResponseBase:
    """Its very order tells the results, so one who also grades must ask for it with a POST."""
    page = page_of(request, awaiting_sign_off(member), PAGE_SIZE)
    visits = list(page)
    if request.method == "POST":
        show_awaiting(member, visits)
        return redirect(request.get_full_path())
    withheld = any(must_ask(member, each) for each in screenings_behind(member, visits))
    context = {
        "page": page,
        "visits": None if withheld else show_awaiting(member, visits),
        "unscreened": Paginator(without_result(member), PAGE_SIZE).page(1),
    }
    return TemplateResponse(request, "frontend/screening/awaiting.html", context)


urlpatterns = [
    path("awaiting-sign-off/", awaiting, name="sign-offs"),
    path("screenings/<int:screening_id>/visits/<int:visit_id>/", result, name="visit-result"),
]
