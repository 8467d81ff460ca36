"""How well graders agree, and a grader's own overruled grades."""

from functools import partial
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_membership
from annotation.api.grading import MarkSerializer
from annotation.api.views import ManagerView, Paged, Shape, estimate, query_parameters
from annotation.quality.lesions import lesion_agreements
from annotation.quality.measures import Kind
from annotation.quality.overruled import overruled_grades, show_overruled
from annotation.quality.report import Panel, ProjectQuality


class AgreementSerializer(Shape):
    measure = serializers.CharField(source="measure.key")
    categories = serializers.ListField(child=serializers.CharField(), source="measure.values")
    rows = serializers.CharField(help_text="Whose answers the rows of `counts` hold.")
    columns = serializers.CharField()
    counts = serializers.ListField(child=serializers.ListField(child=serializers.FloatField()))
    n = serializers.IntegerField()
    agreement = estimate()
    kappa = estimate()
    weighted_kappa = estimate()
    ac1 = estimate()


class MeasurementSerializer(Shape):
    question = serializers.CharField(source="question.name")
    n = serializers.IntegerField()
    within_tolerance = estimate()
    difference = estimate(help_text="The median distance between two readers' answers.")
    icc = estimate()


class AccuracySerializer(Shape):
    sensitivity = estimate()
    specificity = estimate()
    undecided = serializers.IntegerField()


class LesionAgreementSerializer(Shape):
    question = serializers.CharField(source="question.name")
    lesion = serializers.CharField(source="lesion.value", help_text="The class.")
    shapes = serializers.IntegerField(help_text="Of both readers.")
    matched = estimate(help_text="The share of them that match one of the other reader's.")
    overlap = estimate(help_text="The median intersection over union of those that match.")
    is_partial = serializers.BooleanField(help_text="Whether older photographs are left out.")


class ReaderFiguresSerializer(Shape):
    name = serializers.CharField()
    grades = serializers.IntegerField()
    seconds = estimate(help_text="The median for a photograph.")
    accuracy = AccuracySerializer(help_text="Against the consensus.")


class PanelSerializer(Shape):
    withheld = serializers.IntegerField(help_text="Photographs left out to keep you blind.")
    measures = serializers.ListField(child=serializers.CharField(), help_text="To choose from.")
    questions = AgreementSerializer(many=True, help_text="Overall, for each question.")
    measurements = MeasurementSerializer(many=True, help_text="For each numeric question.")
    overall = AgreementSerializer(help_text="This and the rest are for the chosen measure.")
    pairs = AgreementSerializer(many=True)
    with_colleagues = AgreementSerializer(many=True)
    with_consensus = AgreementSerializer(many=True)
    readers = ReaderFiguresSerializer(many=True, help_text="Only for a target.")
    lesions = LesionAgreementSerializer(many=True, help_text="For each class of shapes.")
    seconds = estimate()


class CheckFiguresSerializer(Shape):
    name = serializers.CharField()
    gold = serializers.IntegerField()
    accuracy = AccuracySerializer(help_text="On gold photographs.")
    repeats = serializers.IntegerField()


class QualitySerializer(PanelSerializer):
    adjudication_rate = estimate()
    model_consulted = serializers.IntegerField(
        help_text="Photographs left out of agreement, as a model decided on their second read."
    )
    on_gold = AgreementSerializer(many=True)
    on_repeats = AgreementSerializer(many=True)
    checks = CheckFiguresSerializer(many=True, help_text="Only for a target.")


class MeasureQuery(Shape):
    measure = serializers.CharField(default="target.referable", help_text="Or as question.dr.")


def panel_figures(panel: Panel, request: Request) -> dict[str, Any]:
    measures = {measure.key: measure for measure in panel.measures}
    if not (measure := measures.get(query_parameters(MeasureQuery, request)["measure"])):
        raise serializers.ValidationError({"measure": [f"Choose from: {', '.join(measures)}."]})
    return {
        "measure": measure,
        "withheld": panel.withheld,
        "measures": list(measures),
        "questions": panel.by_question(),
        "measurements": panel.measurements(),
        "overall": panel.pairs.overall(measure),
        "pairs": panel.named.by_pair(measure),
        "with_colleagues": panel.named.by_reader(measure),
        "with_consensus": panel.with_consensus(measure),
        "readers": panel.readers(measure) if measure.kind == Kind.TARGET else [],
        "lesions": lesion_agreements(panel.protocol, panel.pairs),
        "seconds": panel.seconds,
    }


class QualityView(ManagerView):
    @extend_schema(parameters=[MeasureQuery], responses=QualitySerializer)
    def get(self, request: Request, slug: str) -> Response:
        """Agreement, accuracy and speed in everyday grading."""
        panel = ProjectQuality(self.member)
        figures = panel_figures(panel, request)
        measure = figures["measure"]
        figures |= {
            "adjudication_rate": panel.adjudication_rate,
            "model_consulted": panel.model_consulted,
            "on_gold": panel.on_gold(measure),
            "on_repeats": panel.on_repeats(measure),
            "checks": panel.checks(measure) if measure.kind == Kind.TARGET else [],
        }
        return Response(QualitySerializer(figures).data)


class OverruledLineSerializer(Shape):
    question = serializers.CharField()
    own = serializers.CharField()
    final = serializers.CharField()
    differs = serializers.BooleanField()


class NoteSerializer(Shape):
    comment = serializers.CharField()
    marks = MarkSerializer(many=True)
    shapes = serializers.DictField(help_text="By question.")


class OverruledSerializer(Shape):
    assignment = serializers.UUIDField()
    graded_at = serializers.DateTimeField()
    lines = OverruledLineSerializer(many=True)
    own = NoteSerializer()
    adjudicator = NoteSerializer()
    other_fields = serializers.ListField(
        child=serializers.CharField(), help_text="The addresses of an eye's other pictures."
    )


class OverruledView(Paged):
    @extend_schema(responses=OverruledSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """Your grades that an adjudicator overruled. You will not be given those shown again."""
        member = access_membership(self.user, slug)
        show = partial(show_overruled, member)
        return self.page(overruled_grades(member), OverruledSerializer, show)
