import json
import math
from argparse import ArgumentTypeError
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from tqdm import tqdm

from annotation.errors import Refusal
from annotation.management.importing import ImportCommand
from annotation.protocols import files
from imaging.details.flags import add_sheet_arguments, options_from
from learning.rounds.backbones import read_recipes
from learning.rounds.presets import PRESETS
from learning.simulation.folder import read_folder
from learning.simulation.results import as_json, as_lines, plot
from learning.simulation.study import Bill, default_design, scored_clinic
from learning.training.outputs import outputs_of
from methods.learners.registry import DEFAULT_LEARNER, LEARNERS, learner_named
from methods.selection.learning_curves import measure_curves
from methods.selection.replay import FOLDS, folds
from methods.selection.strategies.registry import STRATEGIES

DESIGN = ("grader_error", "held_out_goal", "second_read_on_doubt")
POOLED_ONLY = (
    "A simulation replays pooled embeddings only, and cannot use patch features. Choose the "
    "preset quick or accurate, or backbones without the word patches, and another learner."
)


class Command(ImportCommand):
    help = (
        "Replay the loop on labelled photographs, with the sheet standing in for graders, and "
        "write each strategy's learning curve. Then count a whole study's readings until the gate "
        "answers. No project is read or changed."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        frozen = [name for name, preset in PRESETS.items() if not preset.fine_tune]
        add("path", type=Path, help="a folder or a ZIP")
        add("--sheet", type=Path, required=True, help="with file, patient and the answers")
        add("--protocol", default="icdr", help=f"{', '.join(files.BUILT_IN)}, or a protocol file")
        add("--out", type=Path, default=Path("simulation"), help="the folder for the curves")
        add("--strategy", action="extend", nargs="+", choices=list(STRATEGIES), help="default: all")
        add("--preset", choices=frozen, default="quick", help="lesions cannot be replayed")
        add("--backbone", action="append", help="in place of the preset's, as for set_model")
        add("--learner", choices=list(LEARNERS), default=DEFAULT_LEARNER)
        add("--seeds", type=_count, default=4, help=f"how many; each has {FOLDS} folds")
        add("--first-seed", type=_count, default=1)
        add("--batch-size", type=_count, default=20, help="training labels in a round")
        add("--labels", type=_count, default=400, help="where the curves end")
        add("--prevalence", type=_share, help="thin the pool to this share referable, as in 0.08")
        add("--studies", type=_count, default=200, help="how many whole studies to simulate")
        add("--pool", type=_count, default=10_000, help="patients in a whole study's pool")
        add("--grader-error", type=_error, default=0.02, help="the share of wrong readings")
        add("--held-out-goal", type=_count, help="as in a plan; default: until the gate can answer")
        add(
            "--second-read-on-doubt",
            action="store_true",
            help="read a training photograph again only if the model disagrees with its grade",
        )
        add_sheet_arguments(parser)

    def handle(self, *, path: Path, out: Path, prevalence: float | None, **flags: Any) -> None:
        protocol = files.validate(files.source_named(flags["protocol"]))
        sheet = self.open_sheet(flags["sheet"], protocol, options_from(flags))
        named = flags["backbone"]
        recipes = read_recipes(named) if named else PRESETS[flags["preset"]].recipes
        learner = learner_named(flags["learner"])
        if learner.reads_patches or any(recipe.keeps_patches for recipe in recipes):
            raise Refusal(POOLED_ONLY)
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Refusal(f"The folder “{out}” cannot be made: {error.strerror}.") from None
        examples, notes = read_folder(path, sheet, recipes, settings.HOME / "simulation-cache")
        for note in notes:
            self.stdout.write(note)

        seeds = range(flags["first_seed"], flags["first_seed"] + flags["seeds"])
        runs = (fold for seed in seeds for fold in folds(examples, seed, prevalence))
        curves = measure_curves(
            learner,
            tqdm(runs, "replay", FOLDS * len(seeds), disable=None, leave=False),
            outputs_of(protocol),
            flags["strategy"] or list(STRATEGIES),
            flags["batch_size"],
            flags["labels"],
        )
        if not len(curves.labels):
            raise Refusal("A batch is larger than the pool or --labels. Lower --batch-size.")

        clinic = scored_clinic(learner, outputs_of(protocol), examples, seeds[0])
        design = default_design(patients=flags["pool"], **{name: flags[name] for name in DESIGN})
        studies = range(seeds[0], seeds[0] + flags["studies"])
        bill = Bill.of(clinic.at_prevalence(prevalence) if prevalence else clinic, design, studies)

        thinned = f", thinned to at most {100 * prevalence:g}% referable" if prevalence else ""
        title = protocol.reword(
            f"{len(examples):,} photographs{thinned}. "
            f"Means of {FOLDS * len(seeds)} runs, with 95% intervals."
        )
        about = {
            "photographs": len(examples),
            "patients": len(set(examples.groups)),
            "recipes": list(map(asdict, recipes)),
            "learner": flags["learner"],
            "seeds": list(seeds),
            "folds": FOLDS,
            "prevalence": prevalence,
            "notes": notes,
            "study": asdict(bill),
        }
        (out / "curves.json").write_text(json.dumps(about | as_json(curves), indent=1))
        plot(curves, title, out / "curves.png")
        self.stdout.write(protocol.reword("\n".join([title, *as_lines(curves), *bill.as_lines()])))
        self.stdout.write(f"Wrote curves.png and curves.json in {out}.")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"“{text}” is not a whole number from 1 up")
    return int(text)


def _share(text: str) -> float:
    if not 0 < (share := _number(text)) < 1:
        raise ArgumentTypeError(f"“{text}” is not a share between 0 and 1, such as 0.08 or 8%")
    return share


def _error(text: str) -> float:
    if not 0 <= (share := _number(text)) < 0.5:
        raise ArgumentTypeError(f"“{text}” is not a share from 0 to under 0.5, such as 0.02 or 2%")
    return share


def _number(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return math.nan
