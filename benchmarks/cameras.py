"""The two real cameras, imported, graded and embedded by the product in a folder that is kept."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import django
import numpy as np
from django.core.management import call_command

from tests.support.site import ROOT, Site

DATA = ROOT.parent / "shared" / "data"
CAMERAS = ["idrid", "deepdrid"]
FOLDS = 5


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--home", type=Path, required=True, help="keeps what has been embedded")
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102, 103])
    return parser


def enter(home):
    """Make this process part of the installation in `home`."""
    site = Site(home.resolve())
    site.run("migrate")
    os.environ.clear()
    os.environ.update(site.environment, DJANGO_SETTINGS_MODULE="retiloop.settings")
    django.setup()
    return site


def prepare(home, preset):
    """The protocol's outputs, and each camera's labels. The benchmarks make their own folds."""
    site = enter(home)

    from annotation.models import Project, Supply
    from learning.embeddings.store import Ensemble
    from learning.rounds.lifecycle import change_plan
    from learning.rounds.presets import PRESETS
    from learning.training.dataset import load_labels
    from learning.training.outputs import outputs_of

    if not Project.objects.exists():
        site.run("add_project", "study")
        Project.objects.update(validation_share=0, test_share=0, supply=Supply.EVERYTHING)
        for name in CAMERAS:
            sheet = DATA / name / "labels.csv"
            site.run("import_photographs", "study", DATA / name, "--camera", name, "--sheet", sheet)
            site.run("import_grades", "study", sheet, "--camera", name)
    project = Project.objects.get()
    # The built-in starter has learned from these very photographs.
    plan = change_plan(actor=None, project=project, start_from="none", **PRESETS[preset].settings)
    labels = {}
    for name in CAMERAS:
        ensemble = Ensemble(project.cameras.get(slug=name), plan.model_recipes)
        labelled = ensemble.camera.photographs.labelled()
        if labelled.filter(~ensemble.embedded).exists():
            site.run("run_round", "study", "--camera", name)
        loaded = load_labels(ensemble, labelled)
        # Shards come in each installation's own random order, and a seed should not depend on it.
        names = dict(labelled.values_list("pk", "name"))
        loaded = loaded.where(np.argsort([names[pk] for pk in loaded.ids]))
        _, first, patients = np.unique(loaded.groups, return_index=True, return_inverse=True)
        labels[name] = replace(loaded, groups=first[patients] + 10_000 * len(labels))
    return outputs_of(project.protocol), labels


def other_than(camera):
    return CAMERAS[1 - CAMERAS.index(camera)]


def starter_without(camera, home):
    """A starter that is made as the built-in one is, but from the other camera alone."""
    from learning.starters.starter import Starter

    other = other_than(camera)
    if not (file := home.resolve() / f"starter-of-{other}.safetensors").exists():
        call_command("train_starter", DATA / other, draw_lesions=True, out=file)
    return Starter.open(file).model
