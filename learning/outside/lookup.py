"""Finding a project's outside models. A name stands for its newest revision."""

from django.db.models import Exists, OuterRef, QuerySet
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list, slugify

from annotation.errors import Refusal
from annotation.models import Camera, Project
from learning.models import OutsideModel
from learning.models.outside import UNFINISHED_IMPORT
from methods.learners.examples import REFERABLE


def outside_models(project: Project) -> QuerySet[OutsideModel]:
    later = project.outside_models.filter(slug=OuterRef("slug"), revision__gt=OuterRef("revision"))
    return project.outside_models.filter(~Exists(later)).exclude(revision=UNFINISHED_IMPORT)


def find_model(project: Project, name: str) -> OutsideModel | None:
    """The model with this name in any letter case."""
    return outside_models(project).filter(slug=slugify(name, allow_unicode=True)).first()


def model_named(project: Project, name: str) -> OutsideModel:
    if model := find_model(project, name):
        return model
    raise Refusal(f"There is no outside model “{name}”. Import it with import_predictions.")


def picking_model(project: Project, name: str) -> OutsideModel:
    model = model_named(project, name)
    if REFERABLE in model.calls_only:
        raise Refusal(f"{model} gives only calls, so it cannot say what it is unsure of.")
    return model


def whole_study_note(camera: Camera) -> str:
    """What to say beside a count of test patients, if it does not hold for every model."""
    names = [
        str(model)
        for model in outside_models(camera.project)
        if model.judged_on_everyone and cameras_of(model).contains(camera)
    ]
    if not names:
        return ""
    return (
        f"This count is for models trained here. {get_text_list([*names], 'and')} "
        f"{pluralize(names, 'is,are')} judged on every patient graded in the random order, "
        "on any side of the split."
    )


def cameras_of(model: OutsideModel) -> QuerySet[Camera]:
    """The cameras that it has an answer for."""
    answers = model.answers.filter(photograph__camera=OuterRef("pk"))
    return model.project.cameras.filter(Exists(answers))
