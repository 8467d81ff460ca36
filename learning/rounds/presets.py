"""The few ways to train that a manager chooses among. Free of torch, for pages to list."""

from dataclasses import dataclass, field
from typing import Any

from inference.encoders.recipe import Recipe
from inference.finetuning.settings import PAPER
from learning.models import Plan


@dataclass(frozen=True)
class Preset:
    description: str
    recipes: tuple[Recipe, ...]
    learner: str = "ridge"
    fine_tune: dict[str, Any] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, Any]:
        """The fields of a plan that it decides."""
        return {"recipes": list(self.recipes), "learner": self.learner, "fine_tune": self.fine_tune}


DINOV2 = Recipe("vit_small_patch14_dinov2.lvd142m", size=448, stage=11, earlier=tuple(range(5, 11)))
PATCHES = Recipe(DINOV2.backbone, size=448, stage=8, poolings=())

PRESETS = {
    "lesions": Preset(
        "Lesions: the most accurate, which looks for lesions patch by patch (DINOv2)",
        (Recipe(), PATCHES),
        learner="patches",
    ),
    "quick": Preset(
        "Quick: the fastest, which looks at the whole photograph (ResNet-50)", (Recipe(),)
    ),
    "accurate": Preset(
        "Accurate: two networks together, several times as slow as Quick (ResNet-50 and DINOv2)",
        (Recipe(), DINOV2),
    ),
    "paper": Preset(
        "Fine-tuned: the network itself learns in every round, which is slow (ResNet-50)",
        (Recipe(),),
        fine_tune=PAPER.model_dump(),
    ),
}


def preset_of(plan: Plan) -> str | None:
    """The name of the preset that the plan follows, or None when an admin has named backbones."""
    recipes = tuple(plan.recipes)
    for name, preset in PRESETS.items():
        if (preset.recipes, bool(preset.fine_tune)) == (recipes, bool(plan.fine_tune)):
            return name
    return None
