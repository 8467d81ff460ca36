"""Photographs that look alike: one photograph's neighbours, and a map of many.

What a photograph resembles is a model's opinion of it. So those that the viewer may still read
or amend are left out on either side, whether or not grades are shown.
"""

from collections.abc import Collection

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import path

from annotation.access import access_photograph
from annotation.models import Membership, Photograph
from annotation.quality.withheld import withheld_from
from annotation.sight import expose_consensus, may_read, one_of
from frontend import map_chart
from frontend.pages import Request, manager_page
from learning.enquiries import ask_for_map, ask_for_similar, current_store, sharing

NEIGHBOURS_SHOWN = 20


@manager_page
def similar(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    photograph = access_photograph(request.user, member.project.slug, photograph_id)
    context: dict[str, object] = {"photograph": photograph}
    if not _showable(member, [photograph.pk]).exists():
        return TemplateResponse(
            request, "frontend/likeness/similar.html", context | {"blind": True}
        )

    enquiry = ask_for_similar(photograph, renew=not _polls(request))
    labels = "labels" in request.GET or not member.grader
    shown = []
    if enquiry and enquiry.answer:
        labelled = dict(enquiry.answer["labelled"])
        cosines = labelled if "graded" in request.GET else dict(enquiry.answer["all"]) | labelled
        rows = _showable(member, cosines).select_related(
            "camera", "patient", "consensus__request__protocol_version"
        )
        nearest = sorted(rows, key=lambda row: -cosines[row.pk])[:NEIGHBOURS_SHOWN]
        shown = [(row, cosines[row.pk]) for row in nearest]
        if labels:
            expose_consensus(member, [photograph.pk, *(row.pk for row in nearest)])
    context |= {
        "enquiry": enquiry,
        "labels": labels,
        "neighbours": shown,
        "apart": member.project.cameras.exclude(pk__in=sharing(current_store(photograph.camera))),
    }
    return TemplateResponse(request, "frontend/likeness/similar.html", context)


@manager_page
def embedding_map(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    enquiry = ask_for_map(camera, renew=not _polls(request))
    cameras = sharing(current_store(camera))
    # Grades cost a grader the photographs that they belong to, so a grader has to ask for them.
    colour = request.GET.get("colour", "camera" if member.grader else "grade")
    places = {pk: (x, y) for pk, x, y in (enquiry and enquiry.answer) or []}
    rows = list(_showable(member, places).select_related("consensus"))
    if colour == "grade":
        expose_consensus(member, [row.pk for row in rows])
        groups = map_chart.by_grade(rows, places, member.project.protocol)
    else:
        groups = map_chart.by_camera(rows, places, cameras)
    context = {
        "camera": camera,
        "enquiry": enquiry,
        "by_grade": colour == "grade",
        "groups": [group for group in groups if group.points],
        "shown": len(rows),
        "cameras": cameras,
        "apart": member.project.cameras.exclude(pk__in=cameras),
    }
    return TemplateResponse(request, "frontend/likeness/map.html", context)


def _showable(member: Membership, ids: Collection[int]) -> QuerySet[Photograph]:
    these = member.project.photographs.filter(pk__in=ids)
    blind = these.exclude(one_of(may_read(member))).exclude(pk__in=withheld_from(member, these))
    return blind.defer("outline", "attributes")


def _polls(request: Request) -> bool:
    return "HX-Request" in request.headers


urlpatterns = [
    path("photographs/<int:photograph_id>/similar/", similar, name="similar"),
    path("cameras/<int:camera_id>/map/", embedding_map, name="camera-map"),
]
