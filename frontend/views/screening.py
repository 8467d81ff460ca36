"""Screening: the upload with the history, and one screening's results."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase, JsonResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.errors import Refusal
from annotation.importing.report import counted
from annotation.models import Eye, Membership, Role
from annotation.photographs.patient_ids import is_placeholder
from frontend.charts.drift import MEASURES, drift_chart
from frontend.pages import Request, manager_page, page_of, project_page
from imaging.details.cells import LONGEST
from learning.screening.correcting import correct_details
from learning.screening.drift import PERIODS, choose, drift_of, series
from learning.screening.intake import delete_screening
from learning.screening.sending import graders_needed, send_to_graders
from learning.screening.showing import (
    awaiting_sign_off,
    check_may_see,
    find_screening,
    history,
    may_send,
    must_ask,
    screenings_for,
    sees_all,
    show,
)
from learning.screening.uploads import MOST_FILES
from learning.versions.promotion import promotions_in_force
from methods.decisions.recommendations import NOTICE, URGENCY_NOTICE, Point
from methods.learners.examples import REFERABLE, URGENT

PAGE_SIZE = 20


@project_page
def screenings(request: Request, member: Membership) -> HttpResponseBase:
    project = member.project
    promotions = {camera: promotions_in_force(camera).first() for camera in project.cameras.all()}
    graders = project.memberships.holding(Role.GRADER)
    page = page_of(request, screenings_for(member), PAGE_SIZE)
    context = {
        "cameras": [
            (camera, promotion, promotion.version.rules.required_fields)
            for camera, promotion in promotions.items()
            if promotion
        ],
        "without_model": [camera for camera, promotion in promotions.items() if not promotion],
        "may_send": may_send(member),
        "awaiting": awaiting_sign_off(member).count() if sees_all(member) else None,
        "most_files": MOST_FILES,
        "is_needed_blind": member.grader and graders.count() <= graders_needed(project),
        "notice": NOTICE,
        "page": page,
        "lines": history(member, list(page)),
    }
    return TemplateResponse(request, "frontend/screening/screenings.html", context)


@require_POST
@project_page
def check_patient_id(request: Request, member: Membership) -> HttpResponseBase:
    """Tell the upload form whether an id is a placeholder. A POST keeps the id out of logs."""
    check_may_see(member)
    return JsonResponse({"placeholder": is_placeholder(request.POST.get("patient", ""))})


@project_page
def results(request: Request, member: Membership, screening_id: int) -> HttpResponseBase:
    """A screening's results. A grader who has not seen them yet must ask for them with a POST."""
    screening = find_screening(member, screening_id)
    withheld = screening.has_results and must_ask(member, screening) and request.method != "POST"
    shown = None if withheld else show(member, screening)
    if request.method == "POST":
        return redirect("screening", member.project.slug, screening.pk)
    limits = screening.version.thresholds_at(Point(screening.point))
    context = {
        "screening": screening,
        "shown": shown,
        "notice": NOTICE,
        "threshold": limits[REFERABLE],
        "knows_urgency": URGENT in limits,
        "urgency_notice": URGENCY_NOTICE,
        "others": [
            target
            for target in member.project.protocol.targets
            if target.name in limits and target.name != REFERABLE
        ],
    }
    return TemplateResponse(request, "frontend/screening/results.html", context)


@require_POST
@manager_page
def send(request: Request, member: Membership, screening_id: int) -> HttpResponseBase:
    screening = find_screening(member, screening_id)
    ticked = set(request.POST.getlist("images"))
    chosen = [pk for pk in screening.images.values_list("pk", flat=True) if str(pk) in ticked]
    ids = None if "all" in request.POST else chosen
    sent = send_to_graders(actor=request.user, screening=screening, image_ids=ids)
    message = f"Queued {sent.queued} photograph{pluralize(sent.queued)} for graders."
    if rest := len(sent.photographs) - sent.queued:
        message += f" Already queued or graded, or of a field that is not graded: {rest}."
    if sent.left_out:
        message += f" Not sent, because their details need correcting: {sent.left_out}."
    messages.success(request, message)
    return redirect("screening", member.project.slug, screening.pk)


class EveryFileForm(forms.Form):
    patient = forms.CharField(
        label="Patient, for all files", required=False, max_length=LONGEST["patient"]
    )
    visit = forms.CharField(
        label="Visit, for all files", required=False, max_length=LONGEST["visit"]
    )


class ImageDetailsForm(forms.Form):
    patient = forms.CharField(required=False, max_length=LONGEST["patient"])
    visit = forms.CharField(required=False, max_length=LONGEST["visit"])
    eye = forms.ChoiceField(required=False, choices=[("", "Not known"), *Eye.choices])
    field = forms.CharField(required=False, max_length=LONGEST["field"])

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A change is judged against what the page showed, so an old tab undoes no later correction.
        for field in self.fields.values():
            field.show_hidden_initial = True


@manager_page
def correct(request: Request, member: Membership, screening_id: int) -> HttpResponseBase:
    """Correct a screening's details. The page shows no result, so a grader stays blind."""
    screening = find_screening(member, screening_id)
    details = {
        image: ImageDetailsForm(
            request.POST or None,
            initial=image.details._asdict(),
            prefix=str(image.pk),
            label_suffix="",
        )
        for image in screening.images.select_related("eye__visit__patient", "sighting")
    }
    everyone, problem = EveryFileForm(request.POST or None, label_suffix=""), ""
    if everyone.is_valid() and all(form.is_valid() for form in details.values()):
        for_each = {
            image.pk: {name: form.cleaned_data[name] for name in form.changed_data}
            for image, form in details.items()
        }
        for_all = {name: everyone.cleaned_data[name] for name in everyone.changed_data}
        try:
            changed = correct_details(
                actor=request.user, screening=screening, for_all=for_all, for_each=for_each
            )
        except Refusal as refusal:
            problem = str(refusal)
        else:
            done = f"Corrected {counted(changed, 'file')}" if changed else "No detail was changed"
            messages.success(request, f"{done}. The results are up to date.")
            return redirect("screening", member.project.slug, screening.pk)
    context = {"screening": screening, "details": details, "everyone": everyone, "problem": problem}
    return TemplateResponse(request, "frontend/screening/correct.html", context)


@require_POST
@manager_page
def delete(request: Request, member: Membership, screening_id: int) -> HttpResponseBase:
    delete_screening(actor=request.user, screening=find_screening(member, screening_id))
    messages.success(request, "The screening is deleted.")
    return redirect("screenings", member.project.slug)


@manager_page
def drift(request: Request, member: Membership) -> HttpResponseBase:
    choices = {
        f"{camera.pk}-{number}-{point}": (camera, number, point)
        for camera in member.project.cameras.all()
        for number, point in series(camera)
    }
    if not choices:
        return TemplateResponse(request, "frontend/screening/drift.html", {})
    key = request.GET.get("of", "")
    key = key if key in choices else next(iter(choices))
    period = asked if (asked := request.GET.get("period", "")) in PERIODS else "week"
    found = drift_of(*choose(*choices[key]), period, renew="HX-Request" not in request.headers)
    context = {
        "choices": choices,
        "chosen": key,
        "periods": PERIODS,
        "period": period,
        "drift": found,
        "charts": {measure: drift_chart(measure, found) for measure in MEASURES},
    }
    return TemplateResponse(request, "frontend/screening/drift.html", context)


urlpatterns = [
    path("screenings/", screenings, name="screenings"),
    path("screenings/check-id/", check_patient_id, name="screening-check-id"),
    path("screenings/<int:screening_id>/", results, name="screening"),
    path("screenings/<int:screening_id>/correct/", correct, name="screening-correct"),
    path("screenings/<int:screening_id>/send/", send, name="screening-send"),
    path("screenings/<int:screening_id>/delete/", delete, name="screening-delete"),
    path("drift/", drift, name="drift"),
]
