"""The two real cameras, imported, graded and embedded by the product in a folder that is kept."""

import argparse
import os
from pathlib import Path

import django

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
    """Each camera's labels, by name. Nobody is held out: the benchmarks make their own folds."""
    site = enter(home)

    from annotation.models import Project, Supply
    from learning.labels import load_labels
    from learning.presets import PRESETS
    from learning.rounds import change_plan
    from learning.store import Store

    if not Project.objects.exists():
        site.run("add_project", "study")
        Project.objects.update(validation_share=0, test_share=0, supply=Supply.EVERYTHING)
        for name in CAMERAS:
            sheet = DATA / name / "labels.csv"
            site.run("import_photographs", "study", DATA / name, "--camera", name, "--sheet", sheet)
            site.run("import_grades", "study", sheet, "--camera", name)
    project = Project.objects.get()
    change_plan(actor=None, project=project, **PRESETS[preset].settings)
    stores = {
        name: Store(project.cameras.get(slug=name), *PRESETS[preset].recipes) for name in CAMERAS
    }
    for name, store in stores.items():
        if store.camera.photographs.labelled().filter(~store.embedded).exists():
            site.run("run_round", "study", "--camera", name)
    return {name: load_labels(store) for name, store in stores.items()}
