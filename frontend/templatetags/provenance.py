"""Words for whom figures count as patients, and for where their labels came from."""

from collections import Counter
from datetime import datetime

from django import template
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from annotation.grading.policies import Resolution
from annotation.projects.cohorts import Reference
from learning.models import ModelVersion
from learning.reports.schemas import SetSummary
from learning.training import provenance

register = template.Library()

CONSENSUS = "the graders’ consensus"
SOURCES: dict[str, str] = {
    Resolution.IMPORTED: "imported labels",
    Resolution.SINGLE: "single grades",
    Resolution.MODEL_AGREED: "single grades with which a model agreed",
}


@register.filter
def patients(count: int, presumed: bool) -> str:
    return f"{count:,} {'presumed ' if presumed else ''}patient{pluralize(count)}"


@register.filter
def presumes_patients(version: ModelVersion, at: datetime | None = None) -> bool:
    return provenance.presumes_patients(version, at=at)


@register.filter
def reference_of(judged: SetSummary) -> str:
    """What a report's set is judged against. Some stored sets do not say how it was reached."""
    if judged.reference == Reference.EXAMINATION:
        return "a clinical examination of the eye"
    sources: Counter[str] = Counter()
    for way in judged.label_origins:
        sources[SOURCES.get(way.resolution, CONSENSUS)] += way.photographs
    if len(sources) < 2:
        return next(iter(sources), "the project’s labels, graded or imported")
    return get_text_list([f"{name} ({count:,})" for name, count in sources.most_common()], "and")
