"""A starter: a patch model from elsewhere that a camera's own labels build on, and its file."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from shutil import copyfileobj
from tempfile import NamedTemporaryFile
from typing import IO, Any, Self

from pydantic import BaseModel

from annotation.errors import Refusal
from annotation.models import Project
from annotation.protocols.schema import Protocol
from inference import model_file
from inference.encoders.recipe import Recipe
from learning.starters.meanings import Meaning, meanings_of
from learning.versions.schemas import StarterSource, StarterUsed
from methods.learners.interface import Model
from methods.learners.registry import UnknownLearner, learner_named

HEADS = "heads/"


class StarterCard(BaseModel):
    recipe: Recipe
    meanings: dict[str, Meaning]
    """By head."""
    source: StarterSource


@dataclass(frozen=True, eq=False)
class Starter:
    model: Model[Any]
    card: StarterCard

    @classmethod
    def open(cls, path: str | Path, name: str = "") -> Self:
        """Read a starter's file, or take a starter from a bundle. A refusal calls it `name`."""
        name = name or str(path)
        try:
            card, arrays = model_file.unpack(path, name=name, prefix=HEADS)
            learner = learner_named(card.get("kind", "ridge"))  # Release 0.1.0 wrote no kind.
            if not learner.reads_patches:
                raise Refusal(
                    f"{name} holds a {learner.kind} model of pooled embeddings. Only a patch-level "
                    "model can be a starter: ask its makers to train one with the default preset."
                )
            if card.get("about", {}).get("holds_erased"):
                raise Refusal(
                    f"{name} learned from a patient who has since been erased. Ask its makers for "
                    "the bundle of a later model."
                )
            fields = card.get("starter") or _card_of_bundle(card)
            model = learner.deserialize(model_file.under(HEADS, arrays))
            return cls(model, StarterCard.model_validate(fields))
        except model_file.BadBundle as error:
            raise Refusal(str(error)) from None
        except UnknownLearner:
            raise Refusal(
                f"{name} holds a kind of model that this version of Retiloop does not implement. "
                "Upgrade Retiloop to use it."
            ) from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Refusal(f"{name} is damaged: its card or its heads are incomplete.") from None

    @classmethod
    def read(cls, file: IO[bytes], name: str) -> Self:
        """As `open`, for an upload or a stored file. Safetensors reads a card only from a path."""
        with NamedTemporaryFile() as copy:
            copyfileobj(file, copy)
            copy.flush()
            return cls.open(copy.name, name)

    def to_bytes(self) -> bytes:
        return model_file.pack(*self._contents())

    @cached_property
    def checksum(self) -> str:
        return model_file.checksum(*self._contents())

    @property
    def record(self) -> StarterUsed:
        """What a version that builds on it says of it."""
        return StarterUsed(**self.card.source.model_dump(), checksum=self.checksum)

    def matching(self, protocol: Protocol) -> Self:
        """Keep only the heads that have the same meaning under this protocol."""
        theirs, ours = self.card.meanings, meanings_of(protocol)
        same = {name for name, meaning in theirs.items() if ours.get(name) == meaning}
        heads = {
            name: head
            for name, head in self.model.heads.items()
            if name in same and head.within in ("", *same)
        }
        return replace(self, model=replace(self.model, heads=heads))

    def _contents(self) -> tuple[dict[str, Any], model_file.Arrays]:
        card = {
            "format": model_file.FORMAT,
            "kind": self.model.kind,
            "starter": self.card.model_dump(mode="json"),
        }
        return card, model_file.prefixed(HEADS, self.model.serialize())


def fingerprint(project: Project) -> str:
    """A project's bundles carry this. It survives a restore, and tells other sites nothing."""
    return project.digest("fingerprint")[:32]


def _card_of_bundle(card: dict[str, Any]) -> dict[str, Any]:
    """The credits, terms and patients of the bundle's own starter pass on to the new one."""
    about, (recipe,) = card["about"], card["recipes"]
    evaluation = about["evaluation"]
    earlier = StarterSource.model_validate(
        about["settings"].get("starter") or {"title": "", "photographs": 0}, extra="ignore"
    )
    learned = evaluation["train"]["photographs"]
    if evaluation["sources"]["used"] != "own":
        learned += sum(evaluation["sources"]["lenders"].values())
    source = StarterSource(
        title=f"model {about['version']} of {about['camera']} in the project {about['project']}",
        photographs=learned + earlier.photographs,
        credits=earlier.credits,
        terms=earlier.terms,
        projects=[about["fingerprint"], *earlier.projects],
    )
    return {"recipe": recipe, "meanings": about["meanings"], "source": source}
