"""A bundle in ONNX, and `python -m inference`. The networks are tiny, with random weights."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from importlib import metadata

import imagecodecs
import numpy as np
import onnx
import pytest
import timm
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image
from pydicom import uid

from imaging.details.errors import Refusal
from imaging.preparations import UNCORRECTED
from imaging.synthetic import draw_fundus
from inference import command, contents, onnx_export
from inference.bundle import Bundle
from inference.encoders.embedder import Embedder
from inference.encoders.network import Network
from inference.encoders.recipe import INT8_RESNET, Recipe
from inference.onnx_bundle import OnnxBundle
from inference.onnx_export import to_onnx
from methods.decisions.out_of_distribution import fit_out_of_distribution_check
from methods.decisions.recommendations import Point, Rules
from methods.decisions.screener import Screener
from methods.learners.detectors import DETECTORS, MEMBERS, STRONGEST, DetectorEnsemble
from methods.learners.patch_features import pooled
from methods.learners.patch_model import PatchHead, PatchModel
from tests.support.dicom import dicom
from tests.support.site import ROOT

pytestmark = pytest.mark.slow

PATCHES = Recipe("test_vit", size=96, stage=1, poolings=())
RESNET = Recipe("test_resnet", size=64, stage=2)
LIGHT = tomllib.loads((ROOT / "light/pyproject.toml").read_text())["project"]


def weights_for(recipe):
    torch.manual_seed(0)
    with pytest.MonkeyPatch.context() as patch:
        create = timm.create_model
        patch.setattr(timm, "create_model", lambda *a, **k: create(*a, **k | {"pretrained": False}))
        return Network(replace(recipe, weights="")).state_dict()


def sources(paths):
    return [partial(path.open, "rb") for path in paths]


def opened(bundle, folder):
    (folder / "model.onnx").write_bytes(to_onnx(bundle))
    return OnnxBundle.open(folder / "model.onnx")


def run(*arguments, notes=None):
    """The CSV's rows, and the notes."""
    command.add_arguments(parser := ArgumentParser())
    lines, notes = [], [] if notes is None else notes
    flags = vars(parser.parse_args(list(map(str, arguments))))
    command.run(flags, write=lines.append, tell=notes.append)
    return list(csv.DictReader(lines)), "\n".join(notes)


@pytest.fixture(scope="module")
def bundle(drawn_files):
    weights, rng = weights_for(PATCHES), np.random.default_rng(0)
    grids = np.stack(list(Embedder(PATCHES, weights).embed(sources(drawn_files))))
    ensemble = DetectorEnsemble(
        rng.normal(0, 0.01, (MEMBERS * DETECTORS, grids.shape[-1])).astype(np.float32),
        rng.normal(0, 0.1, (MEMBERS, DETECTORS * len(STRONGEST), 1)),
        np.zeros((MEMBERS, 1)),
    )
    screener = Screener(
        PatchModel({"referable": PatchHead(ensemble, 0, 1.0, 0.0)}),
        fit_out_of_distribution_check(pooled(grids), np.arange(12), np.ones(12, bool)),
        Rules(),
        {point: {"referable": 0.9} for point in Point},
    )
    about = {"camera": "eidon", "version": 3, "passed": True}
    return Bundle([PATCHES], [weights], screener, about)


@pytest.fixture(scope="module")
def model(bundle, tmp_path_factory):
    (file := tmp_path_factory.mktemp("onnx") / "modèle.onnx").write_bytes(to_onnx(bundle))
    return file


def test_a_server_with_bfloat16_rounds_only_a_patch_networks_mlps(drawn_files):
    def features(weights):
        for precision in torch.bfloat16, torch.float32:
            embedder = Embedder(PATCHES, weights, precision=precision)
            yield np.stack(list(embedder.embed(sources(drawn_files))))

    weights = weights_for(PATCHES)
    rounded, exact = features(weights)
    assert 0 < np.abs(rounded.astype(int) - exact).max() <= 2
    silenced = {name: 0 * each for name, each in weights.items() if ".mlp.fc2." in name}
    assert np.array_equal(*features(weights | silenced))


def test_the_file_is_valid_onnx_whose_card_any_reader_finds(model):
    onnx.checker.check_model(read := onnx.load(model))
    card = json.loads({each.key: each.value for each in read.metadata_props}["retiloop"])
    assert (card["kind"], card["about"]["version"]) == ("patches", 3)


@pytest.mark.parametrize(
    ("recipes", "most"),
    [
        ([replace(RESNET, weights="tuned", preparation=UNCORRECTED)], 0.001),
        ([replace(RESNET, backbone="test_resnet-float32")], 0.0001),
        ([RESNET, Recipe("test_vit", size=48, stage=1, earlier=(0,))], 0.005),
    ],
    ids=["fine-tuned on earlier pixels", "float32", "two backbones"],
)
def test_pooled_networks_give_torchs_vectors(bundle, drawn_files, tmp_path, recipes, most):
    theirs = replace(bundle, recipes=recipes, weights=list(map(weights_for, recipes)))
    files = sources([*drawn_files[:2], tmp_path / "absent.jpg"])
    (*wanted, fault), (*given, same) = (
        each.embed(files, None) for each in (theirs, opened(theirs, tmp_path))
    )
    assert str(same) == str(fault)
    assert given[0].dtype == wanted[0].dtype
    distance = np.linalg.norm(np.subtract(given, wanted, dtype=float))
    assert distance < most * np.linalg.norm(np.array(wanted, float))
    notes = []
    with pytest.raises(Refusal, match="1 of 1 file could not be screened"):
        run(tmp_path / "model.onnx", tmp_path / "absent.jpg", notes=notes)
    warned = "can differ from the server's" in notes[-2]
    assert warned == ("float32" not in recipes[0].backbone)


def test_what_onnx_cannot_hold_is_refused_with_the_cause(bundle, monkeypatch):
    with pytest.raises(Refusal, match="int8 rests on torch's own integer arithmetic"):
        to_onnx(replace(bundle, recipes=[INT8_RESNET]))
    with monkeypatch.context() as patch:
        patch.setattr(onnx_export, "MOST_BYTES", 1000)
        with pytest.raises(Refusal, match="an ONNX file holds"):
            to_onnx(bundle)
    resnet = replace(bundle, recipes=[RESNET], weights=[weights_for(RESNET)])
    monkeypatch.setattr(Network, "forward", lambda self, pixels: pixels.float().lgamma())
    with pytest.raises(Refusal, match=r"cannot express test_resnet.*lgamma"):
        to_onnx(resnet)
    # What passes through NumPy is a constant to a trace.
    monkeypatch.setattr(Network, "forward", lambda self, p: p + torch.tensor(1.0 * p.numpy()))
    with pytest.raises(Refusal, match=r"test_resnet gives a vector .*% from torch's"):
        to_onnx(resnet)


DAMAGE = {
    "empty": (lambda data: b"", "not a Retiloop bundle"),
    "foreign": (lambda data: onnx.ModelProto(ir_version=8).SerializeToString(), "not a Retiloop"),
    "cut short": (lambda data: data[:-5000], "cut short"),
    "changed weight": (lambda data: data[:90_000] + b"four" + data[90_004:], "checksum"),
    "edited threshold": (lambda data: data.replace(b": 0.9}", b": 0.1}", 1), "checksum"),
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_wrong_or_damaged_file_is_refused(model, drawn_files, tmp_path, damage, message):
    (tmp_path / "model.onnx").write_bytes(damage(model.read_bytes()))
    with pytest.raises(Refusal, match=message):
        run(tmp_path / "model.onnx", drawn_files[0])


def test_a_newer_format_asks_for_an_upgrade(bundle, drawn_files, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "FORMAT", 99)
    (tmp_path / "model.onnx").write_bytes(to_onnx(bundle))
    with pytest.raises(Refusal, match=r"format 99.*Upgrade"):
        run(tmp_path / "model.onnx", drawn_files[0])


def test_without_torch_the_other_format_says_what_to_download(bundle, tmp_path, monkeypatch):
    bundle.write(tmp_path / "model.onnx")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(Refusal, match=r"needs PyTorch.*--format onnx"):
        run(tmp_path / "model.onnx", tmp_path)


def test_the_output_is_for_excel_and_never_replaces_the_input(model, drawn_files, tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("file,patient,Grade\n00.jpg,Zoë,2\n", "utf-8")
    flags = [model, drawn_files[0], "--sheet", sheet, "--column", "Grade=dr", "--output"]
    rows, notes = run(*flags, tmp_path / "out.csv")
    assert (rows, "“dr” is not read" in notes) == ([], True)
    written = (tmp_path / "out.csv").read_bytes().decode()
    assert (written[:6], written.count("\r\n"), ",Zoë," in written) == ("\ufefffile,", 2, True)
    for taken in sheet, model:
        with pytest.raises(Refusal, match="not the sheet"):
            run(*flags, taken)
    with pytest.raises(Refusal, match="cannot be written"):
        run(*flags, tmp_path / "absent/out.csv")


def test_the_light_install_has_the_servers_version_and_libraries():
    assert (
        LIGHT["version"]
        == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    )
    assert set(LIGHT["dependencies"]) <= set((ROOT / "requirements.txt").read_text().splitlines())


def light_wheel(folder):
    """Unpacked. It is built from a copy, since setuptools leaves files in the checkout."""
    for name in ("light", "imaging", "inference", "methods", "retiloop_client", "jobs"):
        ignored = shutil.ignore_patterns("__pycache__", "build")
        shutil.copytree(ROOT / name, folder / "source" / name, ignore=ignored)
    build = "from setuptools.build_meta import build_wheel; build_wheel('.')"
    subprocess.run([sys.executable, "-I", "-c", build], cwd=folder / "source/light", check=True)
    with zipfile.ZipFile(*folder.glob("source/light/*.whl")) as wheel:
        wheel.extractall(folder / "installed")
    assert (folder / "installed/retiloop_client/py.typed").exists()
    assert not (folder / "installed/jobs").exists()
    return folder / "installed"


def not_in_the_light_install():
    """The top-level packages of this environment that its requirements do not bring."""
    wanted, brought = list(LIGHT["dependencies"]), set()
    while wanted:
        needed = Requirement(wanted.pop())
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            brought.add(canonicalize_name(needed.name))
            wanted += metadata.requires(needed.name) or []
    absent = {
        package
        for package, owners in metadata.packages_distributions().items()
        if not brought & set(map(canonicalize_name, owners))
    }
    return sorted(absent - {"imaging", "inference", "methods"} - sys.stdlib_module_names)


def test_the_light_wheel_gives_screens_csv_with_only_what_windows_has(
    bundle, model, drawn_files, tmp_path
):
    (clinic := tmp_path / "clinic [1]").mkdir()
    shutil.copy(drawn_files[0], clinic / "李_OD.jpg")
    pixels = np.asarray(Image.open(drawn_files[1]))
    coded = {"frame": imagecodecs.jpegls_encode(pixels), "syntax": uid.JPEGLSLossless}
    (clinic / "IM1.dcm").write_bytes(dicom(pixels, PatientID="7", ImageLaterality="L", **coded))
    pair = Image.new("RGB", (400, 200))
    for seed in range(2):
        pair.paste(draw_fundus(seed=seed, size=200), (200 * seed, 0))
    pair.save(clinic / "pair.png")
    (sheet := tmp_path / "sheet.csv").write_text("Image;MRN;Eye\npair;=Zoë;links\n", "utf-8-sig")
    flags = ["--sheet", sheet, "--pattern", "{patient}_{eye}"]
    bundle.write(tmp_path / "model.safetensors")
    expected, notes = run(tmp_path / "model.safetensors", clinic, *flags)

    absent = not_in_the_light_install()
    assert {"django", "scipy", "torch"} <= set(absent)
    program = [sys.executable, "-P", ROOT / "tests/support/like_windows.py", json.dumps(absent)]
    done = subprocess.run(
        [*program, model, clinic / "*", *flags],
        env=os.environ | {"PYTHONPATH": str(light_wheel(tmp_path)), "ORT_DISABLE_TELEMETRY": "0"},
        cwd=tmp_path,
        capture_output=True,
    )
    assert (done.returncode, done.stderr.decode().strip()) == (0, notes)
    assert done.stdout.count(b"\r") == done.stdout.count(b"\r\n") == 4
    rows = list(csv.DictReader(io.StringIO(done.stdout.decode())))
    assert [(row["patient"], row["eye"]) for row in rows] == [
        *(("7", "left"), ("'=Zoë", "left"), ("李", "right"))
    ]
    for ours, theirs in zip(rows, expected, strict=True):
        assert float(ours.pop("referable_probability")) == pytest.approx(
            float(theirs.pop("referable_probability")), abs=0.02
        )
        assert float(ours.pop("unfamiliarity")) == pytest.approx(
            float(theirs.pop("unfamiliarity")), rel=0.2
        )
        assert ours == theirs
