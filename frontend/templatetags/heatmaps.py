"""What the viewer's heatmap controls offer."""

from django import template

from annotation.blinding.disclosure import Sight
from annotation.models import Photograph
from inference.explain.methods import LABELS, HeatmapMethod
from learning.analysis.heatmaps import methods_of
from learning.models import ModelVersion
from learning.versions.lookup import versions_of

register = template.Library()
register.filter("heatmap_methods", methods_of)

VERSIONS_OFFERED = 30


@register.simple_tag
def explainers_for(photograph: Photograph, sight: Sight) -> list[ModelVersion]:
    """The versions that can explain this photograph, unless the viewer must stay blind to it."""
    versions = versions_of(photograph.project).filter(camera=photograph.camera_id)
    return list(versions[:VERSIONS_OFFERED]) if sight == Sight.ALL else []


@register.simple_tag
def heatmap_choices(versions: list[ModelVersion]) -> list[tuple[HeatmapMethod, str]]:
    """The methods that at least one of these versions has, with their labels."""
    offered = {method for version in versions for method in methods_of(version)}
    return [(method, label) for method, label in LABELS.items() if method in offered]
