"""One photograph and all that has happened to it."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.gallery import LabelSerializer, PhotographSerializer, photograph_fields
from annotation.api.grading import GradeSerializer
from annotation.api.views import ManagerView, Shape
from annotation.blinding.disclosure import Disclosure, Sight
from annotation.photographs.history import Event
from learning.analysis.history import attributes_shown, show_history


class EventSerializer(Shape):
    kind = serializers.CharField(help_text="pass, grade, skip, consensus, pick, doubt or action")
    at = serializers.DateTimeField(allow_null=True)
    details = serializers.DictField()


class HistorySerializer(PhotographSerializer):
    attributes = serializers.DictField()
    sight = serializers.ChoiceField(
        list(Sight), help_text="How much you are shown, as one who may still read it."
    )
    history = EventSerializer(many=True)


def event_fields(event: Event, sight: Sight) -> dict[str, Any]:
    if sight == Sight.NAMELESS:
        return {"kind": event.kind, "at": None, "details": GradeSerializer(event.row).data}
    return {"kind": event.kind, "at": event.at, "details": _details(event, sight)}


def _details(event: Event, sight: Sight) -> dict[str, Any]:
    row = event.row
    match event.kind:
        case "grade":
            reading = row.reading
            why = {"purpose": reading.request.purpose} if sight == Sight.ALL else {}
            return {
                **GradeSerializer(row).data,
                "by": reading.reader.username if reading.reader else row.earlier_grader,
                "stage": reading.stage if reading.reader else "imported",
                "revision": row.revision,
                "seconds": row.seconds,
                **why,
            }
        case "consensus":
            return LabelSerializer(row).data
        case "pass":
            model = {"version": row.model_number, "findings": row.model_findings}
            return {
                "purpose": row.purpose,
                "study": row.study_id,
                "superseded": row.superseded,
                **({"graded_as": "eye"} if row.eye_pass_id else {}),
                **({"model": model} if row.model_findings else {}),
            }
        case "skip":
            return {"by": row.user.username, "reason": row.skip_reason, "comment": row.skip_comment}
        case "pick":
            why = {"strategy": row.strategy, "target": row.target, "score": row.score}
            return {"round": row.round.number, "version": row.version and row.version.number, **why}
        case "doubt":
            return {"version": row.version.number, "probability": row.probability}
    return {"by": row.actor, "action": row.action, **row.details}


class HistoryView(ManagerView):
    @extend_schema(responses=HistorySerializer)
    def get(self, request: Request, slug: str, photograph_id: int) -> Response:
        """A photograph's details, grades and history, oldest first."""
        photograph = self.photograph
        sight, events = show_history(self.member, photograph)
        (shown,) = Disclosure(self.member).show_photographs(
            [photograph.pk], labels=sight == Sight.ALL
        )
        reply = photograph_fields(shown) | {
            "attributes": attributes_shown(photograph, self.member, sight),
            "sight": sight,
            "history": [event_fields(event, sight) for event in events],
        }
        return Response(HistorySerializer(reply).data)


urlpatterns = [
    path(
        "projects/<slug:slug>/photographs/<int:photograph_id>/",
        HistoryView.as_view(),
        name="photograph",
    )
]
