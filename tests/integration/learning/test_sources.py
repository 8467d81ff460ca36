"""Two devices that were imported as one camera. Its sick patients are all from the wide one."""

import io

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from annotation.models import Camera, Grade, MeasuredTraits, Photograph, Role, Split
from annotation.photographs import traits
from imaging.field.override import FieldMask, Shape
from jobs.dispatch import enqueue
from learning.embeddings.field_masks import set_camera_mask
from learning.embeddings.store import Store
from learning.models import ModelVersion
from learning.rounds.lifecycle import start_round
from learning.versions.gate import change_gate
from tests.integration.learning.conftest import SMALL
from tests.support.cast import MODERATE, NORMAL, run_jobs, speckles
from tests.support.confirming import confirm
from tests.support.importing import Desk

WIDE, SQUARE = "72 × 48 pixels", "48 × 48 pixels"


def add(clinic, count, *, wide, sick, **details):
    """Their vectors show the device, and nothing of the disease."""
    first = len(clinic.vectors) + 10_000
    pictures = (speckles(first + n).resize((72 if wide else 48, 48)) for n in range(count))
    photographs = [clinic.study.add(each, **details) for each in pictures]
    vectors = np.zeros((count, 16))
    vectors[:, 0] = 1 if wide else -1
    ids = clinic.embed(photographs, vectors + clinic.rng.normal(0, 0.01, vectors.shape))
    for pk in ids if sick is not None else ():
        clinic.grade(pk, MODERATE if sick else NORMAL)
    return ids


@pytest.fixture(scope="module")
def mixture(module_clinic):
    clinic = module_clinic
    clinic.wide, clinic.square = [], []
    for split, usual, unusual in [(Split.TRAIN, 14, 0), (Split.VALIDATION, 6, 0), ("test", 24, 5)]:
        clinic.wide += add(clinic, usual, wide=True, sick=True, split=split)
        clinic.square += add(clinic, usual + 1, wide=False, sick=False, split=split)
        if unusual:
            clinic.wide += add(clinic, unusual, wide=True, sick=False, split=split)
    clinic.ungraded = add(clinic, 2, wide=True, sick=None)
    clinic.wide += clinic.ungraded
    lenient = {"sensitivity": 0.7, "specificity": 0.6, "lower_bound": 0.5, "referable_patients": 10}
    change_gate(actor=None, project=clinic.study.project, **lenient)
    clinic.round = clinic.run_round()
    return clinic


@pytest.fixture
def maria(mixture, db):
    return mixture.study.maria


def survey(person):
    person.get("cameras/eidon/sources/")
    run_jobs()
    return person.get("cameras/eidon/sources/").json()


def cameras_of(ids):
    return set(Photograph.objects.filter(pk__in=ids).values_list("camera__slug", flat=True))


def said(*arguments):
    out = io.StringIO()
    call_command(*arguments, stdout=out)
    return out.getvalue()


def test_the_round_names_the_shortcut_and_gives_each_sources_figures(mixture, maria):
    note = maria.get(f"rounds/{mixture.round.pk}/").json()["notes"]["train"]
    assert "Warning: the source predicts the label." in note
    assert f"“{SQUARE}”: referable 0% (0%–8%, n = 47), specificity" in note
    assert f"“{WIDE}”: referable 90% (78%–97%, n = 49), sensitivity" in note


def test_the_gate_fails_a_model_whose_pooled_figures_pass(mixture, maria):
    version = mixture.round.version
    gate = maria.post(f"versions/{version.pk}/gate/").json()
    assert gate["sensitivity"]["low"] > 0.5
    assert gate["specificity"]["value"] > 0.8
    [shortcut] = gate["shortcuts"]
    assert (gate["verdict"], shortcut["factor"]) == ("fail", "source")
    found = {g["name"]: (g["verdict"], g["more_referable_patients"]) for g in shortcut["groups"]}
    assert found == {WIDE: ("fail", 0), SQUARE: ("more_patients", 10)}
    assert maria.post(f"versions/{version.pk}/promote/").status_code == 400
    assert "The source predicts the label" in maria.open(f"models/{version.pk}/").text
    assert version.looks.filter(purpose="gate").count() == 1


@pytest.mark.slow
def test_the_report_says_so_and_gives_the_figures_within_each_source(maria):
    report = maria.post("reports/", {"camera": "eidon"}).json()["id"]
    run_jobs()
    [shortcut] = maria.get(f"reports/{report}/").json()["body"]["sets"][0]["shortcuts"]
    specificities = {each["name"]: each["specificity"]["value"] for each in shortcut["groups"]}
    assert specificities == {WIDE: 0, SQUARE: 1}
    assert "pooled figures may flatter this model" in maria.open(f"reports/{report}/").text
    summary = maria.get(f"reports/{report}/files/summary.txt").text
    assert "Is it good enough? No" in summary
    assert "The source predicts the label" in summary


@pytest.mark.slow
def test_an_outside_model_that_refers_a_whole_source_fails_too(mixture, maria, tmp_path):
    desk, project = Desk(tmp_path, mixture.study.project), mixture.study.project
    rows = project.photographs.values_list("name", "width")
    calls = "".join(f"{name},{'yes' if width == 72 else 'no'}\n" for name, width in rows)
    desk.run(
        "import_predictions", desk.write("p.csv", f"file,referable\n{calls}"), "--name", "Acme"
    )
    model = project.outside_models.get()
    gate = maria.post(f"outside-models/{model.pk}/cameras/eidon/gate/").json()
    assert (gate["sensitivity"]["value"], gate["specificity"]["value"]) == (1, 47 / 52)
    assert (gate["verdict"], gate["shortcuts"][0]["factor"]) == ("fail", "source")
    report = maria.post("reports/", {"camera": "eidon", "outside": "Acme"}).json()["id"]
    run_jobs()
    [shortcut] = maria.get(f"reports/{report}/").json()["body"]["sets"][0]["shortcuts"]
    assert {(g["auroc"], g["specificity"]["value"]) for g in shortcut["groups"]} == {
        (None, 0),
        (None, 1),
    }
    files = f"reports/{report}/files"
    assert f"But within “{WIDE}”, it caught 100" in maria.get(f"{files}/summary.txt").text
    assert f"test,source,{WIDE},specificity,0.0" in maria.get(f"{files}/shortcuts.csv").text
    wishes = {"camera": "eidon", "outside": "Acme", "against": 1}
    comparison = maria.post("reports/", wishes).json()["id"]
    run_jobs()
    page = maria.open(f"reports/{comparison}/").text
    assert page.count("The source predicts the label") == 2

    maria.post("photographs/move/", {"ids": mixture.wide, "to": "kowa"})
    stand_in = ModelVersion.with_outside.get(outside=model)
    assert stand_in.stale
    assert Camera.objects.get(slug="kowa").looks.count() == stand_in.camera.looks.count() > 0
    maria.post(f"outside-models/{model.pk}/cameras/eidon/gate/")
    assert not stand_in.stale


def test_a_split_by_page_moves_a_source_with_its_grades_queue_and_vectors(mixture, maria):
    camera, version = mixture.round.camera, mixture.round.version
    maria.post("photographs/queue/", {"ids": mixture.ungraded})
    labels, grades, found = mixture.study.labels(), Grade.objects.count(), survey(maria)
    assert [(s["name"], s["photographs"]) for s in found["sources"]] == [(WIDE, 51), (SQUARE, 47)]
    assert set(found["sources"][0]["samples"]) < set(mixture.wide)
    assert "Tells it apart" in maria.open(f"cameras/{camera.pk}/sources/").text

    form = {"key": found["key"], "to": ["Kowa <VX>", ""]}
    preview = maria.send(f"cameras/{camera.pk}/split/", **form).text
    assert "51 photographs to Kowa &lt;VX&gt;, a new camera" in preview
    assert "Model 1 of eidon" in preview
    assert (Camera.objects.count(), version.stale) == (1, False)

    before = timezone.now()
    maria.send(f"cameras/{camera.pk}/split/", **form, confirmed="")
    assert (cameras_of(mixture.wide), cameras_of(mixture.square)) == ({"kowa-vx"}, {"eidon"})
    for slug, ids in ("kowa-vx", mixture.wide), ("eidon", mixture.square):
        stored, vectors = Store(Camera.objects.get(slug=slug), SMALL).load(list(mixture.vectors))
        assert sorted(stored) == sorted(ids)
        assert (vectors == [mixture.vectors[pk] for pk in stored]).all()
    assert Grade.objects.count() == grades
    moved = {pk: row | {"camera": "kowa-vx"} for pk, row in labels.items() if pk in mixture.wide}
    assert mixture.study.labels() == labels | moved
    changed = maria.get("consensus/", changed_since=before.isoformat()).json()["results"]
    assert {row["photograph"] for row in changed} == moved.keys()
    assert mixture.study.photograph_of(mixture.study.alice.next()).pk in mixture.ungraded
    assert maria.get(f"versions/{version.pk}/").json()["standing"] == "stale"
    entry = camera.project.audit_entries.get(action="photographs.moved")
    assert (entry.actor, entry.details["count"]) == ("maria", 51)


@pytest.mark.slow
def test_a_split_is_refused_once_the_sources_are_no_longer_those_that_were_shown(mixture, maria):
    wishes = {"key": survey(maria)["key"], "moves": [{"number": 1, "to": "kowa"}]}
    assert maria.post("cameras/eidon/split/", wishes | {"dry_run": True}).json()[0]["graded"] == 49
    wrong = wishes | {"moves": [{"number": 3, "to": "kowa"}]}
    assert "no source 3" in maria.post("cameras/eidon/split/", wrong).json()["detail"]
    mixture.study.add(speckles(1))
    survey(maria)
    assert maria.post("cameras/eidon/split/", wishes).status_code == 409
    assert Camera.objects.count() == 1


@pytest.mark.slow
def test_a_round_mends_a_stale_model_even_if_the_photographs_came_back(mixture, maria):
    for to in "other", "eidon":
        assert maria.post("photographs/move/", {"ids": mixture.wide[:1], "to": to}).json()["graded"]
    assert mixture.round.version.stale
    round = mixture.run_round()
    assert (round.version.number, round.version.stale) == (2, False)
    assert round.notes["embed"] == "Analysed 0 new photographs."


def test_moving_ungraded_photographs_from_the_gallery_leaves_the_model_standing(mixture, maria):
    form = {"ticked": mixture.ungraded}
    assert "Move 2 photographs to" in maria.send("photographs/move/", **form).text
    assert "needs a letter or digit" in maria.send("photographs/move/", **form, to="?").text
    assert "No model goes stale" in maria.send("photographs/move/", **form, to="kowa").text
    confirm(maria, "photographs/move/", **form, to="kowa")
    assert cameras_of(mixture.ungraded) == {"kowa"}
    assert not mixture.round.version.stale
    names = Camera.objects.get(slug="kowa").file_names
    assert set(names.values_list("photograph", flat=True)) == set(mixture.ungraded)


def test_a_move_does_not_scatter_vectors_over_many_small_shards(mixture, maria, monkeypatch):
    monkeypatch.setattr("learning.sources.moving.CHUNK", 10)
    ids, shards = mixture.wide + mixture.square, mixture.round.camera.shards.count()
    maria.post("photographs/move/", {"ids": ids, "to": "kowa"})
    assert shards <= Camera.objects.get(slug="kowa").shards.count() <= shards + len(ids) // 10


@pytest.mark.slow
def test_vectors_that_were_made_through_another_mask_are_not_carried(mixture, maria):
    other = mixture.study.add(speckles(1), camera="kowa").camera
    set_camera_mask(actor=None, camera=other, mask=FieldMask(Shape.WHOLE_FRAME))
    reply = maria.post("photographs/move/", {"ids": mixture.ungraded, "to": "kowa"}).json()
    assert (reply["remasked"], other.photographs.exclude(embeddings=None).count()) == (2, 0)


def test_monochrome_pictures_come_back_in_a_camera_of_their_own(mixture, maria):
    for seed in 1, 2:
        grey = mixture.study.add(speckles(seed).convert("L"))
        assert grey.set_aside_reason == "monochrome"
        maria.post("photographs/move/", {"ids": [grey.pk], "to": "red-free"})
        grey.refresh_from_db()
        assert (grey.state, grey.camera.monochrome) == ("pool", True)


def test_nothing_moves_while_a_round_is_under_way(mixture, maria):
    start_round(actor=None, camera=mixture.round.camera)
    assert maria.post("photographs/move/", {"ids": mixture.wide, "to": "kowa"}).status_code == 409
    assert Camera.objects.count() == 1


def test_a_manager_who_grades_learns_nothing_of_photographs_that_they_may_read(mixture, maria):
    gina = mixture.study.join("gina", Role.MANAGER, Role.GRADER)
    Photograph.objects.filter(pk__in=mixture.ungraded).update(draw=0)
    assert set(mixture.ungraded) < set(survey(maria)["sources"][0]["samples"])
    assert not set(mixture.ungraded) & set(survey(gina)["sources"][0]["samples"])
    reply = gina.post("photographs/move/", {"ids": mixture.ungraded, "to": "x", "dry_run": True})
    assert (reply.json()["graded"], reply.json()["stale_versions"]) == (None, None)


@pytest.mark.slow
def test_the_commands_find_split_and_move(mixture, maria, monkeypatch):
    with pytest.raises(CommandError, match="Run find_sources first"):
        said("split_camera", "study", "1=kowa", "--camera=eidon")
    finish = "learning.management.commands.find_sources.finish"
    monkeypatch.setattr(finish, lambda job, label: run_jobs() or job)
    found = said("find_sources", "study", "--camera=eidon")
    assert (
        f"Source 1: 51 photographs of 51 patients\n  frame size: {WIDE} (tells it apart)" in found
    )
    assert "the source predicts the label" in found
    assert "Would move 51" in said("split_camera", "study", "1=k", "--camera=eidon", "--dry-run")
    assert cameras_of(mixture.wide) == {"eidon"}
    said("split_camera", "study", "1=kowa", "--camera=eidon")
    assert cameras_of(mixture.wide) == {"kowa"}
    said("move_photographs", "study", "--camera=kowa", "--to=eidon")
    assert cameras_of(mixture.wide) == {"eidon"}


@pytest.mark.slow
def test_photographs_from_before_traits_were_measured_get_them_from_a_job(
    mixture, maria, monkeypatch
):
    monkeypatch.setattr(traits, "CHUNK", 1)
    measured = MeasuredTraits.objects.filter(photograph__in=mixture.ungraded)
    expected = dict(measured.values_list("pk", "traits"))
    measured.delete()
    assert survey(maria)["sources"][0]["photographs"] == 51
    enqueue(traits.TASK, project_id=mixture.study.project.pk)
    run_jobs()
    assert dict(measured.values_list("pk", "traits")) == expected
