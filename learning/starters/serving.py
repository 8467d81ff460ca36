"""Which starter a plan names, whether it can serve the project, and the project's copies of it."""

from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings

from annotation.errors import Refusal
from annotation.files import is_intact, open_hashed, save_hashed
from annotation.models import Project
from annotation.protocols.schema import REFERABLE
from inference.encoders.recipe import Recipe
from inference.encoders.weights_file import WeightsFile
from learning.models import ModelVersion, Plan, Round, StarterFile
from learning.models.plans import BUILT_IN_STARTER, NO_STARTER
from learning.starters.meanings import meanings_of
from learning.starters.starter import Starter, fingerprint
from methods.learners.interface import Model


@dataclass(frozen=True)
class StarterStatus:
    starter: Starter | None
    """It has only the heads that serve. None when the plan's starter does not serve at all."""
    note: str
    """What models start from, or why the starter does not serve."""


def starter_for(round: Round) -> StarterStatus:
    if not wants_starter(round):
        return StarterStatus(None, "")
    return starter_status(round, round.camera.project)


def wants_starter(plan: Plan) -> bool:
    """Whether it names a bundle, or has a use for the built-in one. Others need no note on it."""
    return (
        plan.keeps_patches if plan.start_from == BUILT_IN_STARTER else plan.start_from != NO_STARTER
    )


def starter_status(plan: Plan, project: Project) -> StarterStatus:
    if plan.start_from == NO_STARTER:
        return StarterStatus(None, "Models start from nothing.")
    try:
        if not plan.keeps_patches:
            raise Refusal("Only a patch-level model, such as “Lesions”, builds on one.")
        if plan.start_from == BUILT_IN_STARTER:
            named = Starter.open(settings.BUILT_IN_STARTER_FILE, "The built-in starter")
        else:
            named = _stored(project, plan.start_from)
        check_serves(named, plan, project)
    except Refusal as reason:
        return StarterStatus(None, f"The starter is not used. {reason}")
    starter, source = named.matching(project.protocol), named.card.source
    note = f"Models start from {source.title} ({source.photographs:,} photographs)."
    if others := len(named.model.heads.keys() - starter.model.heads.keys()):
        note += f" This protocol lacks or redefines {others} of the findings that it learned."
    return StarterStatus(starter, note)


def check_serves(starter: Starter, plan: Plan, project: Project) -> None:
    """Raise a refusal that says why, unless the project's models can build on this starter."""
    if REFERABLE not in starter.model.heads.keys() & starter.card.meanings.keys():
        raise Refusal("It has not learned the project's main target.")
    theirs, ours = starter.card.meanings[REFERABLE], meanings_of(project.protocol)[REFERABLE]
    if theirs != ours:
        raise Refusal(
            "It learned another main target than this project's protocol defines: "
            f"{theirs.difference_from(ours)}."
        )
    recipe = starter.card.recipe
    same_features = _without_path(recipe) == _without_path(plan.model_recipes[0])
    if starter.model.kind != plan.learner or not same_features:
        raise Refusal(
            f"It is a “{starter.model.kind}” model of the patch features of {recipe.backbone} at "
            f"{recipe.size} pixels, and the plan has another learner or computes other features."
        )
    if _has_seen_patients_of(project, starter):
        raise Refusal(
            "It has learned from this project's own patients, so the thresholds, the gate and the "
            "reports would be too hopeful."
        )


def keep_starter(project: Project, starter: Starter) -> None:
    """Store the project's copy, unless it has a sound one."""
    identity: dict[str, Any] = {"project": project, "checksum": starter.checksum}
    stored = StarterFile.objects.filter(**identity).first()
    if not (stored and is_intact(str(stored.file))):
        name = save_hashed(f"starters/{project.pk}", starter.to_bytes())
        StarterFile.objects.update_or_create(**identity, defaults={"file": name})


def starter_of(version: ModelVersion) -> Model[Any] | None:
    """The heads that a version built on, less any that the protocol has since redefined."""
    if not (used := version.settings.starter):
        return None
    project = version.camera.project
    model = _stored(project, used.checksum).matching(project.protocol).model
    return model if REFERABLE in model.heads else None


def _stored(project: Project, checksum: str) -> Starter:
    name = str(project.starter_files.get(checksum=checksum).file)
    with open_hashed(name, what="the starter") as file:
        return Starter.read(file, "The stored starter")


def _without_path(recipe: Recipe) -> Recipe:
    """Each server keeps local weights where it likes. The recipe's checksum identifies them."""
    file = WeightsFile.parse(recipe.folder)
    return replace(recipe, folder=f"{file.mean} {file.std}" if file else "")


def _has_seen_patients_of(project: Project, starter: Starter) -> bool:
    """Whether it comes from this project, or from one on this server with any of the same files."""
    if not (fingerprints := starter.card.source.projects):
        return False
    sources = [each for each in Project.objects.all() if fingerprint(each) in fingerprints]
    return project in sources or any(
        project.photographs.filter(sha256__in=each.photographs.values("sha256")).exists()
        for each in sources
    )
