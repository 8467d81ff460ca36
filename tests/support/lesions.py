"""A protocol that asks for lesions, and shapes to answer it with."""

import yaml

from annotation.projects.settings import publish_protocol
from annotation.protocols.files import built_in_source
from tests.support.cast import MODERATE

CLASSES = [
    {"value": "microaneurysm", "label": "Microaneurysm", "aliases": ["MA"]},
    {"value": "haemorrhage", "label": "Haemorrhage", "shape": "box"},
    {"value": "exudate", "label": "Hard exudate", "shape": "outline"},
]


def with_lesions(**keys):
    """The source of `icdr`, with a last question of shapes."""
    protocol = yaml.load(built_in_source("icdr"), yaml.BaseLoader)
    question = {"name": "lesions", "text": "Lesions", "type": "shapes", "classes": CLASSES}
    protocol["questions"].append(question | {"when": {"gradable": ["yes"]}} | keys)
    protocol["normal"]["lesions"] = []
    return yaml.dump(protocol)


def ask_for_lesions(study, **keys):
    publish_protocol(actor=None, project=study.project, source=with_lesions(**keys))
    study.project = type(study.project).objects.get(pk=study.project.pk)
    return study


def dot(x, y):
    return {"class": "microaneurysm", "shape": "point", "points": [[x, y]]}


def box(left, top, right, bottom):
    return {"class": "haemorrhage", "shape": "box", "points": [[left, top], [right, bottom]]}


def outline(*points):
    return {"class": "exudate", "shape": "outline", "points": [list(point) for point in points]}


def showing(*shapes, answers=MODERATE):
    return answers | {"lesions": list(shapes)}
