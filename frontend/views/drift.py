"""How what a camera's model screens compares with what it was tested on."""

from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import path

from annotation.models import Membership
from frontend.drift_chart import MEASURES, DriftChart
from frontend.pages import Request, manager_page
from learning.screening.drift import PERIODS, choose, drift_of, series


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
        "charts": [DriftChart(measure, found) for measure in MEASURES],
    }
    return TemplateResponse(request, "frontend/screening/drift.html", context)


urlpatterns = [path("drift/", drift, name="drift")]
