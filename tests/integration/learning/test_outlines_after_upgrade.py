import hashlib
import io
import json
import shutil

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image, ImageDraw

from annotation.grading.managing import queue_photographs
from annotation.models import Grade, Photograph
from annotation.photographs.field_masks import shown_marks
from imaging.field.aperture import find_largest_field
from jobs.dispatch import enqueue
from learning.embeddings import outlines
from tests.releases.test_releases import RELEASES
from tests.support.cast import run_jobs
from tests.support.site import Site


def both_eyes(green):
    image = Image.new("RGB", (400, 200))
    for centre, radius in [((100, 100), 90), ((300, 100), 85)]:
        ImageDraw.Draw(image).circle(centre, radius, (190, green, 40))
    ImageDraw.Draw(image).circle((100, 100), 4, "white")
    return image


def stored_with_one_field(study, green=90):
    photograph = study.add(both_eyes(green))
    Photograph.objects.filter(pk=photograph.pk).update(outline=find_largest_field(both_eyes(green)))
    return photograph


def upgrade(study):
    enqueue(outlines.TASK, project_id=study.project.pk, up_to=Photograph.objects.latest("pk").pk)
    run_jobs()


def shown(study, photograph):
    return study.maria.open(f"photographs/{photograph.pk}/picture/")


def shown_width(study, photograph):
    return Image.open(io.BytesIO(shown(study, photograph).content)).width


def test_hidden_fields_are_shown_after_the_upgrade_through_every_chunk(study, monkeypatch):
    monkeypatch.setattr(outlines, "CHUNK", 2)
    photographs = [stored_with_one_field(study, green) for green in (70, 90, 110)]
    assert shown_width(study, photographs[0]) == pytest.approx(180, abs=8)
    upgrade(study)
    assert [shown_width(study, each) for each in photographs] == pytest.approx([380] * 3, abs=12)


def test_a_mark_stays_on_its_lesion_however_often_the_job_runs(study):
    photograph = stored_with_one_field(study)
    queue_photographs(actor=None, project=study.project, ids=[photograph.pk])
    study.alice.grade(marks=[{"x": 0.5, "y": 0.5}])
    upgrade(study)
    upgrade(study)
    [mark] = shown_marks(Grade.objects.get())
    image = Image.open(io.BytesIO(shown(study, photograph).content))
    assert mark["x"] < 0.3
    assert min(image.getpixel((mark["x"] * image.width, mark["y"] * image.height))) > 200


def test_a_stored_half_of_a_jpeg_is_set_aside(study):
    photograph, sound = study.add(both_eyes(70)), study.add(both_eyes(110))
    whole = photograph.original.read()
    half = whole[: len(whole) // 2] + b"\xff\xd9"
    Photograph.objects.filter(pk=photograph.pk).update(
        original=default_storage.save("originals/half.jpg", ContentFile(half)),
        sha256=hashlib.sha256(half).hexdigest(),
    )
    assert "cut short" in shown(study, photograph).json()["detail"]
    upgrade(study)
    assert list(Photograph.objects.in_pool()) == [sound]
    study.maria.send("photographs/bring-back/", ticked=photograph.pk)
    assert "its file is cut short" in study.maria.open(f"photographs/{photograph.pk}/").text


@pytest.mark.slow
def test_the_first_release_gets_the_job_and_new_pixels_while_its_models_keep_theirs(tmp_path):
    site = Site(shutil.copytree(RELEASES[0] / "home", tmp_path / "home"))
    printed = site.python(f"""
        import json
        from jobs.models import Job
        from learning.models import ModelVersion, ProjectPlan
        rows = [ProjectPlan.objects.get(), *ModelVersion.objects.all()]
        jobs = Job.objects.filter(task="{outlines.TASK}").values_list("arguments", flat=True)
        print(json.dumps([[row.recipes[0].preparation for row in rows], list(jobs)]))
    """)
    preparations, jobs = json.loads(printed)
    assert preparations == ["field-2", "field-1", "field-1"]
    assert jobs == [{"project_id": 1, "up_to": 40}]
