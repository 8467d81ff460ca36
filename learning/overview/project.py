"""What the overview shows of a project and of each camera. Each part is fetched on demand."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from annotation.blinding.amending import count_by_state, undisclosed_to, undisclosed_to_a_manager
from annotation.grading.waiting import Waiting, waiting_for
from annotation.models import Camera, Membership, Photograph, Split
from annotation.projects import staffing
from annotation.projects.progress import ProjectProgress, project_progress
from learning.models import ModelVersion, Promotion, Round
from learning.outside.lookup import whole_study_note
from learning.rounds.held_out import HeldOutDraw
from learning.rounds.lifecycle import plan_of
from learning.training import evaluation
from learning.training.provenance import presumes_patients
from learning.versions.gate import gate_of
from learning.versions.promotion import Standing, promotions_in_force, version_standing
from learning.versions.schemas import SplitFigures
from methods.stats.estimates import Estimate

ROUNDS_SHOWN = 20


@dataclass(frozen=True)
class ModelFigure:
    name: str
    estimate: Estimate
    of: str
    """What its n counts."""
    pass_mark: float | None = None


@dataclass
class CameraCard:
    camera: Camera
    viewer: Membership | None = None
    """Without one, the counts are fit for any manager."""

    @cached_property
    def counts(self) -> Counter[str]:
        project, viewer = self.camera.project, self.viewer
        undisclosed = undisclosed_to(viewer) if viewer else undisclosed_to_a_manager(project)
        return count_by_state(self.camera.photographs.all(), undisclosed)

    @property
    def total(self) -> int:
        return self.counts.total() - self.counts[Photograph.State.SET_ASIDE]

    @property
    def labelled(self) -> int:
        return self.counts[Photograph.State.FINAL]

    @cached_property
    def rounds(self) -> list[Round]:
        rounds = self.camera.rounds.select_related("version").prefetch_related("jobs")
        return list(rounds.defer("version__trained_on")[:ROUNDS_SHOWN])

    @property
    def running(self) -> list[Round]:
        """The unfinished rounds, newest first. One may start while another is still training."""
        return [round for round in self.rounds if not round.finished]

    @property
    def picking(self) -> bool:
        return any(round.picking for round in self.running)

    @cached_property
    def version(self) -> ModelVersion | None:
        return self.camera.versions.first()

    @cached_property
    def standing(self) -> Standing | None:
        return version_standing(self.version) if self.version else None

    @cached_property
    def promotion(self) -> Promotion | None:
        return promotions_in_force(self.camera).select_related("version").first()

    @cached_property
    def figures(self) -> list[ModelFigure]:
        """The newest model's. Once the gate has judged it, two of them are the gate's."""
        if not self.version:
            return []
        measured, judgement = self.version.evaluation, self.version.judgement
        aurocs = {
            "test photographs": measured.test.auroc,
            "validation photographs": measured.validation.auroc,
            "training photographs, out of fold": measured.out_of_fold_auroc,
        }
        figures = [ModelFigure("AUROC", auroc, of) for of, auroc in aurocs.items() if auroc][:1]
        gate = gate_of(self.camera.project)
        for name in ("sensitivity", "specificity"):
            if estimate := getattr(judgement or measured.test, name):
                of = "test eyes" if judgement else "test photographs"
                figures.append(ModelFigure(name.capitalize(), estimate, of, getattr(gate, name)))
        return figures

    @cached_property
    def splits(self) -> list[tuple[Split, SplitFigures, str]]:
        """Each held-out split, with the newest version's figures on it and their caveats."""
        assert self.version
        return [
            (split, figures, " ".join(evaluation.caveats(self.version, split)))
            for split, figures in self.version.evaluation.held_out.items()
        ]

    @cached_property
    def presumes_patients(self) -> bool:
        return bool(self.version and presumes_patients(self.version))

    @property
    def mixed_definitions(self) -> str:
        return evaluation.mixed_definitions(self.version.evaluation) if self.version else ""

    @cached_property
    def held_out(self) -> HeldOutDraw:
        return HeldOutDraw(self.camera, plan_of(self.camera.project))

    @property
    def whole_study_note(self) -> str:
        return whole_study_note(self.camera)

    @property
    def has_held_out_pool(self) -> bool:
        return self.held_out.photographs.in_pool().exists()


@dataclass
class Overview:
    viewer: Membership

    @cached_property
    def cards(self) -> list[CameraCard]:
        return [CameraCard(camera, self.viewer) for camera in self.viewer.project.cameras.all()]

    @cached_property
    def progress(self) -> ProjectProgress:
        return project_progress(self.viewer, sum((card.counts for card in self.cards), Counter()))

    @cached_property
    def waiting(self) -> Waiting:
        return waiting_for(self.viewer)

    @cached_property
    def shortages(self) -> list[str]:
        return list(staffing.shortages(self.viewer.project))

    @cached_property
    def stranded(self) -> int:
        return staffing.stranded(self.viewer.project).count()

    @cached_property
    def urgent(self) -> int:
        return self.viewer.project.urgent_findings.filter(acknowledged_at=None).count()
