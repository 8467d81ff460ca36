"""Stored thumbnails are what would be drawn now, and go when their original does."""

import io

import pytest
from django.core.management import call_command

from annotation.models import Photograph
from annotation.photographs import thumbnails
from annotation.photographs.originals import open_original
from imaging.field.override import FieldMask
from imaging.render import as_jpeg, render
from tests.support.cast import run_jobs
from tests.support.damage import DAMAGES, lose, path_of

LEFT_HALF = {"shape": "box", "left": 0, "top": 0, "right": 50, "bottom": 100}


@pytest.fixture
def drawn(monkeypatch):
    """The outline of each thumbnail that has been drawn from its original."""
    outlines = []

    def noting(file, size, *, outline):
        outlines.append(outline)
        return render(file, size, outline=outline)

    monkeypatch.setattr(thumbnails, "render", noting)
    return outlines


def shown(study, photograph):
    reply = study.maria.open(f"photographs/{photograph.pk}/picture/", size="thumbnail")
    assert (reply.status_code, reply["Cache-Control"][:8]) == (200, "no-store")
    return reply.content


def afresh(photograph):
    photograph = Photograph.objects.get(pk=photograph.pk)
    with open_original(photograph) as original:
        return as_jpeg(render(original, 320, outline=photograph.shown_outline))


def stored(photograph):
    return f"{thumbnails.FOLDER}{photograph.original}"


def erase(study, patient):
    assert study.maria.post("erasures/", {"patient": patient, "confirm": True}).json()["id"]
    run_jobs()


def test_the_first_view_decodes_no_original_and_is_in_the_audit_trail(study, drawn):
    photograph = study.add()
    assert (shown(study, photograph), drawn) == (afresh(photograph), [])
    assert study.project.audit_entries.get(action="photograph.viewed").actor == "maria"
    address = f"photographs/{photograph.pk}/picture/"
    assert study.alice.open(address, size="thumbnail").status_code == 403


def test_it_follows_a_new_outline_field_mask_or_preparation(study, drawn, monkeypatch):
    photograph = study.add()
    first = shown(study, photograph)
    Photograph.objects.update(outline=FieldMask(**LEFT_HALF | {"right": 80}).outline)
    assert first != (second := shown(study, photograph)) == afresh(photograph)
    study.maria.client.put("/api/v1/projects/study/cameras/eidon/field-mask/", LEFT_HALF)
    assert second != shown(study, photograph) == afresh(photograph)
    monkeypatch.setattr(thumbnails, "PREPARATION", "a later one")
    assert shown(study, photograph) == shown(study, photograph)
    assert len(drawn) == 3


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_one_is_drawn_again_once(study, drawn, damage):
    photograph = study.add()
    damage(stored(photograph))
    assert shown(study, photograph) == shown(study, photograph) == afresh(photograph)
    assert len(drawn) == 1


def test_it_is_shown_though_the_disk_is_too_full_to_keep_it(study, monkeypatch):
    photograph = study.add()
    lose(stored(photograph))
    monkeypatch.setattr("retiloop.storage.folder.RESERVE_BYTES", 10**18)
    assert shown(study, photograph) == afresh(photograph)
    assert not path_of(stored(photograph)).exists()


def test_an_erasure_takes_theirs_and_one_that_was_being_drawn_is_not_kept(study):
    theirs, another = study.add(patient="A"), study.add()
    jpeg = shown(study, theirs)
    erase(study, "A")
    assert [path_of(stored(each)).exists() for each in (theirs, another)] == [False, True]
    thumbnails.keep_thumbnail(str(theirs.original), theirs.outline, jpeg)
    assert not path_of(stored(theirs)).exists()


def test_the_command_draws_only_the_missing_ones_and_names_what_it_cannot(study, drawn):
    _, missing, hopeless = study.add_many(3)
    for name in stored(missing), stored(hopeless), hopeless.original:
        lose(name)
    call_command("draw_thumbnails", "study", stdout=(out := io.StringIO()), stderr=out)
    assert f"{hopeless} has none" in out.getvalue()
    assert "2 of 3" in out.getvalue()
    assert (shown(study, missing), len(drawn)) == (afresh(missing), 1)
