from django import template

from annotation.models import Project
from learning.arrivals.tray import tray_of

register = template.Library()


@register.simple_tag
def in_tray(project: Project) -> int:
    return tray_of(project).count()
